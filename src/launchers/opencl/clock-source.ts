/** Which ways of reading a clock may work on an OpenCL device. */

import * as v from "valibot";
import { type ClockScope, ClockScopeSchema } from "../../clocks/clock.js";
import { type ClockSource, clockOrigins } from "../../languages/opencl-c/clock-text.js";
import { claimedScopes, hasExtension, type OpenclFacts } from "./facts.js";

export const ClockSourceSchema: v.GenericSchema<ClockSource> = v.object({
  from: v.picklist(clockOrigins),
  scopes: v.pipe(v.array(ClockScopeSchema), v.nonEmpty()),
  readsUnit: v.boolean(),
});

/** In the order in which they are tried. An extension string proves nothing, and a missing one little. */
export function candidatesFor(facts: OpenclFacts): ClockSource[] {
  const both: ClockScope[] = ["device", "sub_group"];
  const sources: Omit<ClockSource, "readsUnit">[] = [
    { from: "extension", scopes: claimedScopes(facts) },
    { from: "cpu", scopes: facts.isCpu ? ["device"] : [] },
    { from: "ptx", scopes: facts.isCpu ? [] : both },
    { from: "amd", scopes: facts.isCpu ? [] : both },
  ];
  return sources
    .filter(({ scopes }) => scopes.length > 0)
    .flatMap((source) => [true, false].map((readsUnit) => ({ ...source, readsUnit })));
}

/** How many consecutive work-items are sure to run as one. No GPU's sub-group is narrower than four. */
export function leastSubGroup(facts: OpenclFacts): number {
  const isWide = ["cl_nv_device_attribute_query", "cl_amd_device_attribute_query"].some((name) =>
    hasExtension(facts, name),
  );
  return isWide ? 32 : 4;
}
