/** The second pass over a trace: its launches, each on the time base that the survey found. */

import { LaunchPlacer } from "../../analysis/timeline/launches.js";
import { readTrace } from "../../trace/reader.js";
import type { ExportedLaunch } from "./format.js";
import type { Survey } from "./survey.js";

/** Each is valid until the next is asked for. `onOrphans` hears of zones whose stream has no record. */
export function* placedLaunches(
  { file, sources, endByte }: Survey,
  onOrphans?: (count: number) => void,
): Generator<ExportedLaunch, void, undefined> {
  const placer = new LaunchPlacer();
  const launchCounts = new Map<string, number>();
  for (const event of readTrace(file)) {
    if (event.type !== "launch" || event.launch.plain) continue;
    const { device, id, name } = event.kernel;
    const key = `${device} ${id} ${name}`;
    const number = launchCounts.get(key) ?? 0;
    launchCounts.set(key, number + 1);
    const placed = placer.place(event);
    const { timeline } = placed;
    const source = sources.find(({ index }) => index === device);
    onOrphans?.(timeline.orphanZones);
    if (source && !timeline.isEmpty)
      yield { ...event, source, timeline, number, start: source.finder.startOf(event, placed) };
    if (event.endByte >= endByte) return;
  }
}
