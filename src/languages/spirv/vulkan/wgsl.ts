/** WGSL's compilers add calls that the source does not have. Those are no sites. */

import { extend } from "../../../base/lists.js";
import { calleesOf, type FlowFunction, reachableFunctions } from "../../../planner/graph.js";

/**
 * WGSL defines division by zero and overflowing conversions, so each such operator is a function, as in
 * `tint_div_u32`, `tint_v2f32_to_v2i32` and `naga_mod`.
 */
const operatorName = /^(tint_(div|mod|(v\d)?f\d\d_to)_(v\d)?[iu]32|naga_(div|mod))(#\d+)?$/;

export function hideOperatorCalls<At>(entries: readonly FlowFunction<At>[]): void {
  for (const { steps } of reachableFunctions(entries).flatMap(({ blocks }) => blocks)) {
    const kept = steps.filter((step) => step.kind !== "call" || !operatorName.test(step.callee.name));
    steps.length = 0;
    extend(steps, kept);
  }
}

/** Tint's entry point only loads the built-ins, and passes them to the source's function, renamed `NAME_inner`. */
export function unwrapped<At>(entry: FlowFunction<At>): FlowFunction<At> {
  const { name, blocks } = entry;
  const [inner] = calleesOf(entry);
  const isWrapper = blocks.length === 1 && blocks[0].steps.length === 1 && inner?.name === `${name}_inner`;
  return isWrapper ? { ...inner, name } : entry;
}
