/**
 * What kclock cannot understand in PTX that is newer than itself.
 *
 * Nearly all that a new version brings are instructions which compute or copy, and those pass through. But probes
 * must know every way to branch, to call and to end a thread, and a directive may change what the special registers
 * mean, or end without a semicolon and so hide the next statement.
 */

import { KclockError } from "../../base/diagnostic.js";
import type { CallGraph } from "./kernels.js";
import {
  findLabel,
  type PtxFunction,
  type PtxModule,
  type Statement,
  withoutComments,
  wordsIn,
} from "./module.js";

/** The lists below are complete up to this version. */
const newestKnown = 92;

const directives = new Set(
  `version target address_size file section alias pragma loc visible extern weak common entry func
  reg local param shared global const tex branchtargets calltargets callprototype
  maxnreg maxntid reqntid minnctapersm maxnctapersm noreturn abi_preserve abi_preserve_control
  explicitcluster reqnctapercluster maxclusterrank blocksareclusters`.split(/\s+/),
);

/** The instructions that have no operands, and go on to the next one. */
const bare = /^(bar(rier)?|brkpt|cp|fence|griddepcontrol|membar|tcgen05|wgmma)\b/;
const plainJump = /^((bra|brx\.idx|call|ret)(\.uni)?|exit|trap)$/;

/** Throws if probes could be wrong in this kernel. */
export function refuseNovelties(calls: CallGraph, entry: PtxFunction): void {
  const { module } = calls;
  if (module.version <= newestKnown) return;
  const functions = calls.mayRun(entry);
  const novelty = [
    ...module.pieces.map((piece) =>
      "body" in piece ? undefined : unknownDirective(piece.text, /^\s*\.\w+/g),
    ),
    ...functions.map(({ head }) => unknownDirective(head.directives, /\.\w+/g)),
    ...functions.map(({ body }) => body.find((statement) => isNovel(statement, module))?.name),
  ].find(Boolean);
  if (!novelty) return;
  throw new KclockError({
    code: "unsupported-ptx",
    message: `it has ${novelty}, which is newer than kclock and may change where probes belong; update kclock`,
  });
}

function unknownDirective(text: string, pattern: RegExp): string | undefined {
  const found = withoutComments(text).match(pattern) ?? [];
  return found.map((name) => name.trim()).find((name) => !directives.has(name.slice(1)));
}

function isNovel({ kind, name, role, operands, scope }: Statement, { bySymbol }: PtxModule): boolean {
  if (kind === "directive") return name !== "" && !directives.has(name.slice(1));
  if (kind !== "instruction") return false;
  if (/^(bra|brx|call|ret|exit|trap)\b/.test(name)) return !plainJump.test(name);
  if (role || /^(mov|cvta)\b/.test(name)) return false;
  const words = wordsIn(operands);
  if (words.length === 0) return !bare.test(name);
  return words.some((word) => bySymbol.has(word) || findLabel(word, scope) !== undefined);
}
