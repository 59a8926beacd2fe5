/**
 * glslang 12 packs the bytes of a string as signed numbers, so a non-ASCII byte overwrites the rest of its
 * word with 0xFF, and with it perhaps the terminator. Where the source is at hand, that can be undone.
 */

import { existsSync } from "node:fs";
import { readSource } from "../../languages/input.js";
import { Op } from "../../languages/spirv/core/grammar.generated.js";
import {
  encodeInstruction,
  encodeString,
  type Instruction,
  type SpirvModule,
} from "../../languages/spirv/core/module.js";
import { readSpirv } from "../../languages/spirv/core/read.js";
import { ModuleEditor } from "../../languages/spirv/core/write.js";

function garble(text: string): string {
  const spoil = (word: number) => {
    const shift = [0, 8, 16].find((bits) => (word >>> bits) & 0x80);
    return shift === undefined ? word : (word | (~0xff << shift)) >>> 0;
  };
  return encodeString(text).map(spoil).join();
}

/** An instruction has at most 65,535 words, and a character at most four bytes. */
const piece = /.{1,60000}/gsu;

function pathOf(module: SpirvModule, source: Instruction): string | undefined {
  const path = source.length > 3 ? module.expect(source.word(3), source, Op.String).string(2) : undefined;
  return path !== undefined && existsSync(path) ? path : undefined;
}

/** Puts the files' own text in place of what glslang embedded. */
function restoreTexts(editor: ModuleEditor): void {
  const { module } = editor;
  let isRestored = false;
  for (const instruction of module.globals) {
    if (instruction.opcode === Op.SourceContinued && isRestored) editor.remove(instruction);
    if (instruction.opcode !== Op.Source) continue;
    const path = pathOf(module, instruction);
    isRestored = path !== undefined;
    if (path === undefined) continue;
    const [first = "", ...rest] = readSource(path).toString().match(piece) ?? [];
    editor.remove(instruction);
    editor.insertBefore(
      instruction,
      encodeInstruction(Op.Source, [...instruction.words(1, 4), ...encodeString(first)]),
    );
    for (const text of rest)
      editor.insertBefore(instruction, encodeInstruction(Op.SourceContinued, encodeString(text)));
  }
}

/** Also gives `file` as the name of the `copy` that was compiled. */
export function repairStrings(code: Uint8Array, copy: string, file: string): Uint8Array {
  const module = readSpirv(code);
  const editor = new ModuleEditor(module);
  const names = module
    .all(Op.Source)
    .flatMap((source) => pathOf(module, source) ?? [])
    .flatMap((path) =>
      [
        ...readSource(path)
          .toString()
          .matchAll(/KC_(?:BEGIN|MARK)(?:_WITH)?\s*\(\s*"([^"\n]*)"/g),
      ].map((match) => match[1]),
    );

  const original = (string: Instruction) => {
    const text = string.string(2);
    if (text === copy) return file;
    if (!text.includes("\ufffd")) return undefined;
    // With two candidates there is no telling which is which, and a wrong name is worse than a garbled one.
    const matches = new Set(names.filter((name) => garble(name) === string.words(2).join()));
    return matches.size === 1 ? [...matches][0] : text;
  };
  for (const string of module.all(Op.String)) {
    const text = original(string);
    if (text !== undefined) editor.replace(string, [string.word(1), ...encodeString(text)]);
  }
  restoreTexts(editor);
  return editor.write();
}
