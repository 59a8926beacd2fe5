/**
 * Zone markers in PTX. A marker declares registers that nothing reads, so it becomes no machine code, and unlike a
 * comment it survives in fatbins and cubins:
 *
 *     { .reg .b32 kclock_at_LINE_FILE; .reg .b32 kclock_KIND_NAME; mov.b32 kclock_KIND_NAME, PAYLOAD; }
 *
 * The place and the payload may be missing. All of it is one piece of inline assembly, which no optimiser can take
 * apart, or merge with another marker.
 *
 * FILE and NAME are UTF-8, in hex. C++ can put only decimal numbers into assembly, so it writes them as `_N_N…`,
 * with seven bytes in each number, the first in its lowest bits.
 */

import type { Place } from "../../base/diagnostic.js";
import { limits } from "../../base/limits.js";
import type { Lexer } from "./lexer.js";

/**
 * `enter` and `leave` are the ends of a `KC_ZONE`'s scope. `KC_ZONE_ANY` begins with `loose`, beside code that
 * records it under a `KC_KERNEL`; and `recorder` says that a `KC_KERNEL` is compiled in.
 */
const kinds = ["begin", "end", "mark", "enter", "leave", "loose", "recorder"] as const;

export interface PtxMarker {
  readonly kind: (typeof kinds)[number];
  readonly name: string;
  /** As the compiler was given the file, and perhaps without the start of a long path. */
  readonly place: Required<Pick<Place, "file" | "line">> | undefined;
  /** An operand of 32 bits: a register or a number. */
  readonly payload: string | undefined;
}

const declaration = String.raw`\.reg\s*\.b32\s+`;
const pattern = new RegExp(
  String.raw`\{\s*(?:${declaration}kclock_at_(?<line>\d{1,10})_(?<file>\w*)\s*;\s*)?` +
    String.raw`${declaration}(?<register>kclock_(?<kind>${kinds.join("|")})_(?<name>\w*))\s*;\s*` +
    String.raw`(?:mov\.b32\s+\k<register>\s*,\s*(?<payload>[-%$.\w]+)\s*;\s*)?\}`,
  "y",
);

const wordBytes = 7;

/** Passes the marker that begins at the lexer's brace, if one does. */
export function readMarker(lexer: Lexer): PtxMarker | undefined {
  pattern.lastIndex = lexer.start;
  const match = pattern.exec(lexer.source);
  if (!match?.groups) return undefined;
  lexer.enforce(limits.operandBytes, match[0].length);
  const { line, file, kind, name, payload } = match.groups;
  const decode = (written: string) => {
    const bytes = bytesOf(written);
    if (!bytes) throw lexer.malformed(`a marker has ${JSON.stringify(written.slice(0, 40))} in place of hex`);
    return bytes.toString();
  };
  const place = line === undefined ? undefined : { file: decode(file), line: Number(line) };
  const marker = { kind: kind as PtxMarker["kind"], name: decode(name), place, payload };
  lexer.skip(pattern);
  return marker;
}

function bytesOf(written: string): Buffer | undefined {
  if (!written.startsWith("_")) {
    const bytes = Buffer.from(written, "hex");
    return 2 * bytes.length === written.length ? bytes : undefined;
  }
  const words = written.slice(1).split("_");
  if (!words.every((word) => /^\d{1,17}$/.test(word))) return undefined;
  const bytes = Buffer.alloc(wordBytes * words.length + 1);
  for (const [index, word] of words.entries()) bytes.writeBigUInt64LE(BigInt(word), wordBytes * index);
  return bytes.subarray(0, bytes.indexOf(0) >>> 0);
}
