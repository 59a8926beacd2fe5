/** The pieces of `device/ptx/probes.ptx`, with their values filled in. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../base/files.js";
import {
  lineBytes,
  lineSlots,
  lineWords,
  maxRings,
  Ring,
  Switchboard,
  switchboardSymbol,
} from "../../records/cuda-buffer.js";
import { slotBytes } from "../../records/layout.js";

export type Values = Readonly<Record<string, string | number>>;

export const wordBytes = 4;

export const probesFile = join(packageRoot, "device/ptx/probes.ptx");

/** The address of a word of the switchboard. */
export const switchboardWord = (word: number) => `${switchboardSymbol}+${word * wordBytes}`;

/** What every snippet may use. */
const constants: Values = {
  ...Object.fromEntries(Object.entries(Switchboard).map(([name, word]) => [name, switchboardWord(word)])),
  switchboard: switchboardSymbol,
  bufferAt: Switchboard.buffer * wordBytes,
  cursor: Ring.cursor * wordBytes,
  limit: Ring.limit * wordBytes,
  ringHeadLines: Ring.lines / lineWords,
  ringHeadBytes: Ring.lines * wordBytes,
  lineShift: Math.log2(lineBytes),
  lineBytes,
  lineSlots,
  slotBytes,
  maxRings,
};

/** Each is text and the names of values in turn. */
let snippets: Map<string, string[]> | undefined;

function load(): Map<string, string[]> {
  const sections = readFileSync(probesFile, "latin1").split(/^\/\/ == /m);
  return new Map(
    sections.slice(1).map((section) => {
      const [name, ...lines] = section.split("\n").map((line) => line.trim());
      const code = lines.filter((line) => line !== "" && !line.startsWith("//"));
      const text = code.map((line) => (/^<\w+>$/.test(line) ? line : lineOf(line))).join("");
      return [name, text.split(/<(\w+)>/)];
    }),
  );
}

/** New code begins with its line break, so it can follow any statement. */
export const lineOf = (code: string) => `\n\t${code}`;

export function snippet(name: string, values: Values = {}): string {
  snippets ??= load();
  const parts = snippets.get(name);
  if (!parts) throw new Error(`probes.ptx has no ${name}`);
  let text = parts[0];
  for (let at = 1; at < parts.length; at += 2) {
    const value = values[parts[at]] ?? constants[parts[at]];
    if (value === undefined) throw new Error(`${name} needs ${parts[at]}`);
    text += value + parts[at + 1];
  }
  return text;
}
