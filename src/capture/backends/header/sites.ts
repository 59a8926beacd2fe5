/** The texts by which the header names its sites. */

import { resolve } from "node:path";
import { sourceFileAt } from "../../../languages/common/source-file.js";
import type { Site } from "../../../planner/sites.js";
import type { Source } from "../../../planner/source.js";

/** The texts of one drain, by address. */
export type TextsByAddress = ReadonlyMap<number, SiteText | undefined>;

const macrosByLetter = { k: "kernel", z: "zone", b: "begin", e: "end", m: "mark" } as const;

export interface SiteText extends Omit<Site, "kind"> {
  readonly macro: (typeof macrosByLetter)[keyof typeof macrosByLetter];
}

/** Undefined if it could not be read, or if something else has come to its address. */
export function parseSiteText(text: string): SiteText | undefined {
  const [, letter, line, file, name] = /^([kzbem])(\d{1,10})\n([^\n]*)\n(.*)$/s.exec(text) ?? [];
  if (!letter) return undefined;
  return { macro: macrosByLetter[letter as keyof typeof macrosByLetter], name, file, line: Number(line) };
}

/** The address at `at`, as a number. The bits that a double cannot hold are only ever copies of a lower one. */
export function addressAt(words: Uint32Array, at: number): number {
  return (words[at + 1] & 0x1fffff) * 2 ** 32 + words[at];
}

export const addressOf = (address: bigint) => Number(BigInt.asUintN(53, address));

/** The file as it is now, if it still has the site's name on that line. It may have changed since the build. */
export function sourceOf({ file, line, name }: Omit<Site, "kind">, directory: string): Source | undefined {
  if (file === null || line === null) return undefined;
  const text = sourceFileAt(resolve(directory, file))?.bytes.toString();
  return text?.split(/\r\n?|\n/)[line - 1]?.includes(`"${name}"`) ? { file, text } : undefined;
}
