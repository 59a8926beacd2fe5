import { formatCount, plural } from "../../base/quantities.js";
import type { Footprint, Usage } from "../../planner/footprint.js";

/** `registers 27 → 31, spills 0 → 0 bytes, instructions 76 → 123`, and whatever else the kernel uses. */
export function formatFootprint({ before, after, blockWarps }: Footprint): string {
  const change = (label: string, field: keyof Usage, unit = "") => {
    const [from, to] = [before[field], after[field]];
    return from === undefined || to === undefined
      ? []
      : [`${label} ${formatCount(from)} → ${formatCount(to)}${unit}`];
  };
  const memory = (label: string, field: keyof Usage) =>
    before[field] || after[field] ? change(label, field, " bytes") : [];
  const warps = before.residentWarps === after.residentWarps ? [] : change("resident warps", "residentWarps");
  return [
    ...change("registers", "registers"),
    ...change("after setmaxnreg", "registerLimit"),
    ...change("spills", "spillBytes", " bytes"),
    ...change("instructions", "instructions"),
    ...memory("stack", "stackBytes"),
    ...memory("shared memory", "sharedBytes"),
    ...(blockWarps ? change(`resident blocks of ${plural(blockWarps, "warp")}`, "residentBlocks") : warps),
  ].join(", ");
}
