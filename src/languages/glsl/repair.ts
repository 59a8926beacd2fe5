/**
 * glslang 12 packs the bytes of a string as signed numbers, so a non-ASCII byte overwrites the rest of its
 * word with 0xFF, and with it perhaps the terminator. Where the source is at hand, that can be undone.
 */

import { existsSync, readFileSync } from "node:fs";
import { Op } from "../spirv/grammar.generated.js";
import { encodeString, type Instruction } from "../spirv/module.js";
import { readSpirv } from "../spirv/read.js";
import { ModuleEditor } from "../spirv/write.js";

function garble(text: string): string {
  const spoil = (word: number) => {
    const shift = [0, 8, 16].find((bits) => (word >>> bits) & 0x80);
    return shift === undefined ? word : (word | (~0xff << shift)) >>> 0;
  };
  return encodeString(text).map(spoil).join();
}

/** Also gives `file` as the name of the `copy` that was compiled. */
export function repairStrings(code: Uint8Array, copy: string, file: string): Uint8Array {
  const module = readSpirv(code);
  const editor = new ModuleEditor(module);
  const names = module
    .all(Op.Source)
    .flatMap((source) =>
      source.length > 3 ? module.expect(source.word(3), source, Op.String).string(2) : [],
    )
    .filter((path) => existsSync(path))
    .flatMap((path) =>
      [...readFileSync(path, "utf8").matchAll(/KC_BEGIN\s*\(\s*"([^"\n]*)"/g)].map((match) => match[1]),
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
  return editor.write();
}
