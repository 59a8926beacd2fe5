/**
 * The schedules of a few of a kernel's launches, kept for comparing and replaying.
 *
 * A work-group is the same from launch to launch only in grids of one size, so each size has a sample of its own.
 * Memory and the work of a replay are bounded by keeping few launches of few sizes, in a room of fixed size.
 */

import { formatCount, plural } from "../../base/quantities.js";
import type { Launch } from "../../trace/schema.js";
import { type GroupTable, idInGrid } from "../launch/groups.js";
import { greatest } from "../numbers.js";
import type { Finding, SlowGroup } from "../report.js";
import { caveat } from "./finding.js";
import type { SampleRoom } from "./sample-room.js";

/** One row for each work-group, in the order of their ids. Times are ticks from any origin. */
export interface Schedule {
  readonly starts: Float64Array;
  readonly ends: Float64Array;
}

export interface KeptLaunch extends Schedule {
  readonly launch: number;
  readonly idOf: (row: number) => SlowGroup["id"];
  /** The site in which its slow work-groups spent most of their extra time. */
  readonly slowSite: number | undefined;
}

/** A launch in which every work-group that was wanted was recorded whole. */
export interface WholeLaunch {
  readonly launch: Launch;
  readonly index: number;
  readonly groups: GroupTable;
  readonly groupCount: number;
  /** Null without a shared clock. */
  readonly span: number | null;
  readonly findSlowSite: () => number | undefined;
}

const mostSizes = 16;
const [fewestLaunches, mostLaunches] = [5, 15];
const groupsKept = 1 << 16;

/** Multiples of the golden ratio spread evenly, and keep step with no pattern that a program's launches may have. */
const priorityOf = (launch: number) => (launch * 0.6180339887498949) % 1;

/** The launches of one size. */
export class Sample {
  launches = 0;
  /** The spans of all of them, kept or not. */
  time = 0;
  isSerialised = false;
  /** Empty if none found room. */
  readonly kept: KeptLaunch[] = [];
  private readonly capacity: number;

  constructor(readonly groupCount: number) {
    this.capacity = Math.min(Math.max(Math.floor(groupsKept / groupCount), fewestLaunches), mostLaunches);
  }

  add(whole: WholeLaunch, room: SampleRoom): void {
    const { kept } = this;
    this.launches++;
    this.time += whole.span ?? 0;
    this.isSerialised ||= whole.launch.serialised;
    if (kept.length < this.capacity && room.take(this)) {
      kept.push(keep(whole));
    } else {
      const last = kept.at(-1);
      if (!last || priorityOf(whole.index) >= priorityOf(last.launch)) return;
      kept[kept.length - 1] = keep(whole, last);
    }
    kept.sort((a, b) => priorityOf(a.launch) - priorityOf(b.launch));
  }
}

export class Samples {
  private readonly bySize = new Map<string, Sample>();
  /** Launches whose size gave way to another. */
  private displaced = 0;

  constructor(private readonly room: SampleRoom) {}

  add(whole: WholeLaunch): void {
    const { bySize } = this;
    const size = `${whole.launch.grid} ${whole.groupCount}`;
    const isFull = !bySize.has(size) && bySize.size === mostSizes;
    const least = isFull ? greatest([...bySize], ([, { time }]) => -time) : undefined;
    if (least) {
      bySize.delete(least[0]);
      this.displaced += least[1].launches;
      this.room.release(least[1]);
    }
    const sample = bySize.get(size) ?? new Sample(whole.groupCount);
    bySize.set(size, sample);
    sample.add(whole, this.room);
  }

  caveats(launches: number): Finding[] {
    if (this.displaced === 0) return [];
    const message =
      `${formatCount(this.displaced)} of ${plural(launches, "launch", "launches")} could not be judged, ` +
      `since only ${mostSizes} sizes of a kernel's grid are compared`;
    return [caveat({ code: "many-sizes", message, advice: "report each size apart with --by grid" })];
  }

  /** Gives all, and forgets them. */
  take(): Sample[] {
    const samples = [...this.bySize.values()];
    this.bySize.clear();
    for (const sample of samples) this.room.release(sample);
    return samples;
  }
}

// Closures made in `keep` would hold on to all that it can see.
const idsOfGrid = (grid: Launch["grid"]) => (row: number) => idInGrid(row, grid);
const idsIn =
  (ids: Uint32Array) =>
  (row: number): SlowGroup["id"] => [ids[3 * row], ids[3 * row + 1], ids[3 * row + 2]];

/** `spare` lends its columns. */
function keep(
  { launch, index, groups, groupCount, span, findSlowSite }: WholeLaunch,
  spare?: Schedule,
): KeptLaunch {
  const { starts, ends } = spare ?? {
    starts: new Float64Array(groupCount),
    ends: new Float64Array(groupCount),
  };
  const rows = groups.rowsById(groupCount);
  const copy = (from: Float64Array, to: Float64Array) => {
    if (!rows) to.set(from.subarray(0, groupCount));
    else for (let row = 0; row < groupCount; row++) to[row] = from[rows[row]];
  };
  if (span !== null) copy(groups.startTicks, starts);
  copy(span === null ? groups.longestCycles : groups.endTicks, ends);
  if (span === null && launch.cycleShift)
    ends.set(ends.map((cycles) => cycles * 2 ** (launch.cycleShift ?? 0)));
  return {
    launch: index,
    starts,
    ends,
    idOf: rows ? idsIn(groups.idsOf(rows)) : idsOfGrid(launch.grid),
    slowSite: findSlowSite(),
  };
}
