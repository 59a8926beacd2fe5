/** The source text that a module holds, as its author wrote it. */

import { readFileSync, statSync } from "node:fs";

/** What glslang puts first in a module for SPIR-V 1.0. */
const preamble = /^(\/\/ OpModuleProcessed .*\n)+#line 1\n/;

/** glslang 12 writes this over the rest of a word, after a byte that is not ASCII. UTF-8 never has it. */
const lost = 0xff;

/**
 * A lost byte may have been a line break, and every later line would then have the wrong number. So garbled text
 * ends before its first loss, unless the file is at hand and has every byte that is left.
 */
export function embeddedText(file: string, embedded: Buffer): string {
  const bytes = embedded.subarray(preamble.exec(embedded.toString("latin1"))?.[0].length ?? 0);
  const firstLoss = bytes.indexOf(lost);
  if (firstLoss < 0) return bytes.toString();
  return (originalOf(file, bytes) ?? bytes.subarray(0, bytes.lastIndexOf("\n", firstLoss) + 1)).toString();
}

function originalOf(file: string, garbled: Buffer): Buffer | undefined {
  try {
    const found = statSync(file);
    if (!found.isFile() || found.size > garbled.length) return undefined;
    const original = readFileSync(file);
    return garbled.every((byte, index) => byte === lost || byte === original[index]) ? original : undefined;
  } catch {
    return undefined;
  }
}
