/**
 * The rounding that PTX leaves open.
 *
 * A `mul` and an `add` that name no rounding mode may become one fused instruction, which rounds once and not twice.
 * ptxas fuses them if its options allow it and they end up in one basic block, so options and probes can both change
 * a result. With a rounding mode, they are never fused.
 */

import { listAt } from "../../base/lists.js";
import type { CallGraph } from "./kernels.js";
import { type PtxFunction, type PtxModule, type Statement, wordsIn } from "./module.js";
import { readPtx } from "./read.js";
import { writeFunction, writePtx } from "./write.js";

/** A floating-point `mul`, `add` or `sub`. */
export const isArithmetic = ({ name }: Statement) => /^(mul|add|sub)\..*f(16|32|64)/.test(name);

const isOpen = (statement: Statement) => isArithmetic(statement) && !/\.r[nzmp]\b/.test(statement.name);
const isOpenSum = (statement: Statement) => isOpen(statement) && !statement.name.startsWith("mul");

/** An approximate quotient is the product with a reciprocal. */
const isOpenProduct = (statement: Statement) =>
  /^div\.(approx|full)/.test(statement.name) || (isOpen(statement) && statement.name.startsWith("mul"));

/** ptxas sees through these. */
const passesOn = /^(mov|neg|abs|selp|prmt|cvt\.(ftz\.)?(f\d\d)\.\3$)/;
/** And through these, when it inlines a call or keeps an array in registers. */
const hides = /^(st\.(param|local)|call)\b/;

/**
 * Whether a kernel has products that may be fused into sums. Those that are `adjacent` come before their sums in one
 * run of statements, where no probe goes.
 */
export type Fusable = "none" | "adjacent" | "apart";

export function fusableIn(calls: CallGraph, entry: PtxFunction): Fusable {
  const functions = calls.mayRun(entry);
  if (!functions.some(({ body }) => body.some(isOpenSum))) return "none";
  const found = functions.map(followProducts);
  return found.includes("apart") ? "apart" : found.includes("adjacent") ? "adjacent" : "none";
}

/** PTX is not in SSA form, so a register is taken to hold every value that is ever written to it. */
function followProducts({ body }: PtxFunction): Fusable {
  const values = body.flatMap((statement, index) => (isOpenProduct(statement) ? index : []));
  if (values.length === 0) return "none";
  const readers = new Map<string, number[]>();
  let run = 0;
  const runs = body.map((statement, index) => {
    const { kind, name, role } = statement;
    if (isOpenSum(statement) || passesOn.test(name) || hides.test(name))
      for (const word of operandsOf(statement).sources) listAt(readers, word).push(index);
    return kind === "label" || role ? ++run : run;
  });

  let fusable: Fusable = "none";
  const carriers = new Set(values);
  /** Those that are not adjacent to the products which they carry. */
  const far = new Set<number>();
  for (const from of values) {
    for (const to of operandsOf(body[from]).results.flatMap((word) => readers.get(word) ?? [])) {
      const isFar = far.has(from) || to <= from || runs[to] !== runs[from];
      if (hides.test(body[to].name) || (isFar && isOpenSum(body[to]))) return "apart";
      if (isOpenSum(body[to])) fusable = "adjacent";
      else if (!carriers.has(to) || (isFar && !far.has(to))) {
        carriers.add(to);
        if (isFar) far.add(to);
        values.push(to);
      }
    }
  }
  return fusable;
}

function operandsOf({ name, operands }: Statement): { results: string[]; sources: string[] } {
  const [first = ""] = hides.test(name) ? [] : (/^\s*(\{[^}]*\}|[^,]*)/.exec(operands) ?? []);
  return { results: wordsIn(first), sources: wordsIn(operands.slice(first.length)) };
}

/** The module in which no assembler may fuse anything, whatever its options. */
export function unfused(module: PtxModule): PtxModule {
  const rounded = (statement: Statement) => {
    const { text, operands } = statement;
    if (!isOpen(statement)) return text;
    const opening = text.slice(0, -operands.length - 1);
    return `${opening.replace(/(mul|add|sub)(?=(\s*\.\w+)+\s*$)/, "$1.rn")}${operands};`;
  };
  return readPtx(
    writePtx(module, (piece) => ("body" in piece ? writeFunction(piece, { statement: rounded }) : undefined)),
  );
}
