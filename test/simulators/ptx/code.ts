/** Decodes a routine's instructions as they are reached, so that code which never runs need not be known. */

import { accesses } from "./accesses.ts";
import { arithmetic } from "./arithmetic.ts";
import { asynchronous } from "./asynchronous.ts";
import { collectives } from "./collectives.ts";
import { control } from "./control.ts";
import { conversions } from "./conversions.ts";
import { Decoder, type Semantics } from "./decoder.ts";
import type { Module } from "./module.ts";
import { pred } from "./numbers.ts";
import { rankingOf } from "./order.ts";
import type { Instruction, Routine, Variable } from "./syntax.ts";
import { fail } from "./tokens.ts";
import type { Code } from "./warp.ts";

type Costs = Record<string, number>;

const semantics: Semantics = {
  ...arithmetic,
  ...conversions,
  ...accesses,
  ...control,
  ...collectives,
  ...asynchronous,
};

function costOf(opcode: string, costs: Costs): number {
  if (!opcode) return costs.default ?? 0;
  return costs[opcode] ?? costOf(opcode.replace(/\.?[^.]*$/, ""), costs);
}

function decode(instruction: Instruction, code: Code, costs: Costs) {
  const decoder = new Decoder(instruction, code);
  const step = (semantics[decoder.name] ?? decoder.unknown())(decoder);
  decoder.finish();
  const guard = instruction.guard && decoder.read(instruction.guard, pred);
  return { guard, step, cycles: costOf(instruction.opcode, costs) };
}

const known = new WeakMap<Routine, Code>();

export function codeOf(module: Module, routine: Routine, costs: Costs) {
  const old = known.get(routine);
  if (old) return old;
  const body = routine.body ?? fail(`${routine.name} is declared but not defined`);
  const decoded = body.map((): ReturnType<Code["at"]> | undefined => undefined);
  const indices = new Map<Variable | undefined, Map<string, number>>();
  let registerCount = 0;
  const code: Code = {
    module,
    routine,
    rank: rankingOf(body),
    callee: (other) => codeOf(module, other, costs),
    registerIndex(variable, name) {
      const family = indices.get(variable) ?? new Map();
      if (!family.has(name)) indices.set(variable, family.set(name, registerCount++));
      return family.get(name);
    },
    at(pc) {
      decoded[pc] ??= decode(body[pc], code, costs);
      return decoded[pc];
    },
  };
  known.set(routine, code);
  return code;
}
