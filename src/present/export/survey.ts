/** The first of an export's two passes over a trace: its devices, their time bases, and what it lacks. */

import type { Unit } from "../../analysis/report.js";
import { BaseFinder } from "../../analysis/timeline/base.js";
import { LaunchPlacer } from "../../analysis/timeline/launches.js";
import { plural } from "../../base/quantities.js";
import type { Device } from "../../clocks/clock.js";
import { listSites, type Site } from "../../planner/sites.js";
import { noteOf } from "../../trace/notes.js";
import { type LaunchEvent, readTrace } from "../../trace/reader.js";
import { checkRereadable } from "../../trace/recognise.js";
import type { Launch, Note, Program } from "../../trace/schema.js";

/** One device in one trace. */
export interface Source {
  readonly file: string;
  readonly program: Program | undefined;
  readonly device: Device;
  /** Among the trace's devices. */
  readonly index: number;
  readonly unit: Unit;
  readonly finder: BaseFinder;
}

export interface Survey {
  readonly file: string;
  readonly program: Program | undefined;
  /** Those with launches. */
  readonly sources: readonly Source[];
  /** Where the last launch ends. A trace that is being recorded has more by the second pass. */
  readonly endByte: number;
  /** Its times tell this recording from any other that takes the file's name. */
  readonly firstLaunch: Launch | undefined;
  readonly warnings: readonly Note[];
}

export function survey(file: string, onRead?: (endByte: number) => void): Survey {
  checkRereadable(file, "an export reads its trace twice, and this is a pipe");
  const placer = new LaunchPlacer();
  const sources = new Map<number, Source>();
  const warnings: Note[] = [];
  const warn = (code: string, message: string) => warnings.push({ code, message: `${file}: ${message}` });
  const wrapped = new Map<string, Site>();
  let program: Program | undefined;
  let firstLaunch: Launch | undefined;
  let [endByte, dropped, cutShort, ambiguous, overlong, hasOnlyTotals] = [0, 0, 0, 0, 0, false];
  const addLaunch = (event: LaunchEvent) => {
    const { device, kernel, launch } = event;
    firstLaunch ??= launch;
    endByte = event.endByte;
    onRead?.(endByte);
    dropped += launch.dropped;
    hasOnlyTotals ||= kernel.nodes.length > 0 && !kernel.timeline;
    const placed = placer.placeOutline(event);
    if (placed.timeline.isCutShort) cutShort++;
    if (placed.timeline.isAmbiguous) ambiguous++;
    if (placed.timeline.isWrapped) overlong++;
    if (placed.timeline.isEmpty) return;
    for (const node of placed.timeline.wrappedZones) {
      const site = kernel.sites[kernel.nodes[node].site];
      wrapped.set(site.name, site);
    }
    const about = { file, program, device, index: kernel.device, unit: placed.timeline.unit };
    const source = sources.get(kernel.device) ?? { ...about, finder: new BaseFinder() };
    sources.set(kernel.device, source);
    source.finder.observe(event, placed);
  };
  for (const event of readTrace(file)) {
    if (event.type === "program") program = event;
    else if (event.type === "launch" && !event.launch.plain) addLaunch(event);
    else if (event.type === "end") dropped += event.dropped;
    const note = noteOf(event);
    if (note) warn(note.code, note.message);
  }
  if (sources.size === 0) warn("no-launches", "it has no recorded launch, so there is nothing to show");
  if (dropped > 0)
    warn("dropped", `${plural(dropped, "record")} found no room; record with a larger --buffer`);
  const launchesThat = (count: number, code: string, words: string) => {
    if (count > 0) warn(code, `${plural(count, "launch", "launches")} ${words}`);
  };
  launchesThat(
    cutShort,
    "span-unknown",
    "lost work-groups; such a launch has no duration, and is left out if it lost all",
  );
  launchesThat(
    ambiguous,
    "launches-ambiguous",
    "ran beside another of the same kernel; such a launch has no duration, and may show the other's work-groups",
  );
  launchesThat(overlong, "launch-wraps", "outlasted the clock's wrap; such a launch is left out");
  if (wrapped.size > 0) {
    const names = listSites([...wrapped.values()]);
    warn("zone-wraps", `the counters of ${names} wrapped, so their totals and visits have no duration`);
  }
  if (hasOnlyTotals)
    warn("no-timeline", "it has only the totals of zones; record with --timeline for each visit");
  for (const { device, unit, finder } of sources.values()) {
    if (unit === "ticks")
      warn("no-rate", `the clock of ${device.name} has no known rate, so its times are ticks`);
    if (finder.base.kind === "none")
      warn(
        "no-shared-clock",
        `the work-groups of ${device.name} share no clock, so only durations are known`,
      );
  }
  return { file, program, sources: [...sources.values()], endByte, firstLaunch, warnings };
}
