/** What probes need to know about single instructions. */

import { Lexer } from "./lexer.js";
import type { Statement } from "./module.js";
import { skipGroup } from "./read-function.js";

export function isMbarrierWait(statement: Statement): boolean {
  return statement.role?.startsWith("mbarrier") ?? false;
}

/** What a loop may do between two tries and still be a wait: count, look at the time or a flag, sleep. */
export function isIdle(statement: Statement): boolean {
  const { kind, name } = statement;
  if (kind !== "instruction" || isMbarrierWait(statement)) return true;
  const bookkeeping =
    /^(bra|nanosleep|mov|cvta?|setp|selp|and|or|xor|not|sh[lr]|add|sub|mul|div|min|max|ld\.(param|volatile|relaxed|acquire))\b/;
  return bookkeeping.test(name) && !/\.b?f\d\d/.test(name);
}

const synchronisation =
  /^(m?bar(rier)?|fence|membar|elect|mapa|mad|rem|trap|griddepcontrol|(wgmma|tcgen05|cp\.async(\.bulk)?)\.(wait|commit|fence|alloc)\w*)\b/;

/** What a helper may do and still be only a way to wait: signal, order accesses, and work out its barrier's address. */
export function onlySynchronises(statement: Statement): boolean {
  const { name, role } = statement;
  return isIdle(statement) || role === "marker" || (synchronisation.test(name) && !/\.b?f\d\d/.test(name));
}

export const negated = (guard: string) => (guard.startsWith("!") ? guard.slice(1) : `!${guard}`);

/** The parts of `call (result), callee, (arguments), prototype`. */
export interface CallParts {
  /** With its comma, or empty. */
  readonly result: string;
  /** A function, or a register that points at one. */
  readonly callee: string;
  /** Without parentheses. */
  readonly args: readonly string[];
  readonly isIndirect: boolean;
}

export function callPartsOf({ operands }: Statement): CallParts {
  const lexer = new Lexer(operands);
  if (lexer.is("(")) skipGroup(lexer);
  lexer.accept(",");
  const result = operands.slice(0, lexer.start);
  const callee = lexer.text;
  lexer.advance();
  lexer.accept(",");
  const args = [];
  if (lexer.accept("(")) {
    while (!lexer.accept(")") && !lexer.isOf("end")) {
      const { start } = lexer;
      while (!lexer.is(",") && !lexer.is(")") && !lexer.isOf("end")) lexer.advance();
      args.push(operands.slice(start, lexer.previousEnd));
      lexer.accept(",");
    }
  }
  return { result, callee, args, isIndirect: !lexer.isOf("end") };
}
