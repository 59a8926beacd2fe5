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

const isGarbled = (instruction: Instruction, position: number) =>
  instruction.string(position).includes("\ufffd");

export function repairStrings(code: Uint8Array, file: string, source: Buffer): Uint8Array {
  const module = readSpirv(code);
  const editor = new ModuleEditor(module);
  const strings = module.all(Op.String);
  const included = module
    .all(Op.Source)
    .map(
      (instruction) => module.definition(instruction.length > 3 ? instruction.word(3) : 0)?.string(2) ?? "",
    )
    .filter((path) => path !== file && existsSync(path));
  const texts = [source, ...included.map((path) => readFileSync(path))].map(String);
  const literals = texts.flatMap((text) =>
    [...text.matchAll(/KC_BEGIN\s*\(\s*"([^"\n]*)"/g)].map((match) => match[1]),
  );
  const originals = [...new Set([file, ...literals])];

  for (const string of strings.filter((found) => isGarbled(found, 2))) {
    // With two candidates there is no telling which is which, and a wrong name is worse than a garbled one.
    const matches = originals.filter((text) => garble(text) === string.words(2).join());
    editor.replace(string, [
      string.word(1),
      ...encodeString(matches.length === 1 ? matches[0] : string.string(2)),
    ]);
  }
  return editor.write();
}
