/** The second pass over a trace: its launches, each on the time base that the survey found. */

import { isDeepStrictEqual } from "node:util";
import { LaunchPlacer } from "../../analysis/timeline/launches.js";
import { KclockError } from "../../base/diagnostic.js";
import { readTrace } from "../../trace/reader.js";
import type { ExportedLaunch } from "./format.js";
import type { Survey } from "./survey.js";

/** Each is valid until the next is asked for. `onOrphans` hears of zones whose stream has no record. */
export function* placedLaunches(
  { file, sources, endByte, firstLaunch }: Survey,
  onOrphans?: (count: number) => void,
): Generator<ExportedLaunch, void, undefined> {
  const placer = new LaunchPlacer();
  const launchCounts = new Map<string, number>();
  for (const event of readTrace(file)) {
    if (event.type !== "launch" || event.launch.plain) continue;
    if (launchCounts.size === 0 && !isDeepStrictEqual(event.launch, firstLaunch)) break;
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
  if (!firstLaunch) return;
  throw new KclockError({
    code: "file",
    message: "another recording has replaced the trace since it was opened",
    place: { file },
    help: "give each recording a file of its own",
  });
}
