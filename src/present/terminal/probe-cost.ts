import type { Device, ProbeCost } from "../../clocks/clock.js";
import { type Colours, formatTime, table } from "./text.js";

/** What a visit to a zone adds to the kernel. The lines go under the device's clocks. */
export function formatProbeCost({ probeCost, clocks }: Device, colours: Colours): string[] {
  if (!probeCost) return [];
  const hertz = clocks.find(({ scope }) => scope === probeCost.scope)?.hertz;
  const row = (mode: string, { together, apart, untakenTicks }: ProbeCost) => [
    mode,
    ...[together.wholeTicks, apart.wholeTicks, untakenTicks].map((ticks) =>
      formatTime(hertz ? (ticks * 1e9) / hertz : null, ticks),
    ),
  ];
  const [heading, ...rows] = table("lrrr", [
    ["probes", "a visit", "with several exits", "in an untaken branch"],
    row("summary", probeCost.summary),
    row("timeline", probeCost.timeline),
  ]);
  return [colours.dim(heading), ...rows].map((line) => `  ${line}`);
}
