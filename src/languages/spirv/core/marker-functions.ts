/**
 * Markers for languages without strings or macros, such as WGSL: empty functions named `kc_begin_NAME`, `kc_end_NAME`
 * and `kc_mark_NAME`.
 *
 * Only what can be no part of an identifier is cut from a name. A suffix such as `_1` stays, since `kc_begin_pass_1`
 * and `kc_begin_pass_2` are different zones, and neither Tint nor naga adds one on the way to SPIR-V.
 */

import { demangle } from "../../common/demangle.js";
import { Op } from "./grammar.generated.js";
import { linkagesOf } from "./linkage.js";
import type { Id, SpirvFunction, SpirvModule } from "./module.js";

export interface MarkerFunction {
  readonly kind: "begin" | "end" | "mark";
  readonly name: string;
}

export function markerFunctionsOf(module: SpirvModule): Map<Id, MarkerFunction> {
  const symbols = [
    ...module.all(Op.Name).map((name) => [name, 2] as const),
    ...linkagesOf(module).map((linkage) => [linkage, 3] as const),
  ];
  const found = new Map<Id, MarkerFunction>();
  for (const [naming, word] of symbols) {
    const source = module.functions.get(naming.word(1));
    const marker = source && markerNamed(naming.string(word));
    if (marker && isEmpty(module, source)) found.set(source.id, marker);
  }
  return found;
}

/** A scope may come before the name. Template arguments or the number of a copy, as in `name.1`, may follow. */
const spelling = /^(?:[^<]*[ :.])?kc_(begin|end|mark)_([^ :.<]+)(?:<.*>|(?:\.\d+)*)$/;

function markerNamed(symbol: string): MarkerFunction | undefined {
  if (!symbol.includes("kc_")) return undefined;
  // glslang appends the parameters too, as in `kc_begin_tile(u1;`.
  const [qualified] = demangle(symbol).replaceAll("(anonymous namespace)", "").split("(");
  const [, kind, name] = spelling.exec(qualified) ?? [];
  return kind === "begin" || kind === "end" || kind === "mark" ? { kind, name } : undefined;
}

const framing: readonly number[] = [
  Op.Function,
  Op.FunctionParameter,
  Op.Label,
  Op.Variable,
  Op.Line,
  Op.NoLine,
  Op.Branch,
  Op.Return,
  Op.FunctionEnd,
];

/** Without optimisation, even an empty function copies its parameters, and has debug information. */
export function isEmpty(module: SpirvModule, { instructions }: SpirvFunction): boolean {
  const own = new Set<Id>();
  const isDebugSet = (id: Id) => /DebugInfo|^SPIRV\.debug/.test(module.definition(id)?.string(2) ?? "");
  return (
    instructions.some(({ opcode }) => opcode === Op.Return) &&
    instructions.every((at) => {
      if (at.opcode === Op.Variable) own.add(at.word(2));
      if (at.opcode === Op.Store) return own.has(at.word(1));
      if (at.opcode === Op.ExtInst) return isDebugSet(at.word(3));
      if (at.opcode !== Op.PtrCastToGeneric) return framing.includes(at.opcode);
      if (own.has(at.word(3))) own.add(at.word(2));
      return true;
    })
  );
}
