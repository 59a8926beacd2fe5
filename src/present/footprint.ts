import type { Footprint, Usage } from "../probes/footprint.js";
import { formatCount } from "../quantities.js";

/** `registers 27 → 31, spills 0 → 0 bytes, instructions 76 → 123` */
export function formatFootprint({ before, after }: Footprint): string {
  const change = (field: keyof Usage) => `${formatCount(before[field])} → ${formatCount(after[field])}`;
  return `registers ${change("registers")}, spills ${change("spillBytes")} bytes, instructions ${change("instructions")}`;
}
