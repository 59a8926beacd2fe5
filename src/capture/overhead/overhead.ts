/** `--measure-overhead`: pairs the launches of a recording with those of a second run without probes. */

import { plural } from "../../base/quantities.js";
import type { Device } from "../../clocks/clock.js";
import { elapsedTicks } from "../../clocks/counter.js";
import type { Comparison, Launch } from "../../trace/schema.js";

interface Timing {
  readonly grid: Launch["grid"];
  /** Between the API's timestamps, or 0 without them. */
  readonly ticks: number;
}

interface Probed extends Timing {
  /** In the trace. */
  readonly kernel: number;
  readonly isFirst: boolean;
  readonly serialised: boolean;
}

/** The size that a shim gives for an indirect launch, which only probes could have told it. */
const unknownGrid = "0,0,0";

function timingOf({ grid, anchors }: Pick<Launch, "grid" | "anchors">): Timing {
  return {
    grid,
    ticks: anchors ? elapsedTicks(BigInt(anchors.start), BigInt(anchors.end), anchors.bits) : 0,
  };
}

/** One kernel's launches in both runs. */
export class LaunchLog {
  private readonly probed: Probed[] = [];
  /** By grid, because threads need not submit in the same order twice. */
  private readonly plain = new Map<string, number[]>();

  constructor(readonly name: string) {}

  /** `isFirst` marks a kernel's first launch since it was loaded, in which a driver may still compile it. */
  addProbed(launch: Pick<Launch, "kernel" | "grid" | "anchors" | "serialised">, isFirst: boolean): void {
    this.probed.push({ ...timingOf(launch), kernel: launch.kernel, serialised: launch.serialised, isFirst });
  }

  addPlain(launch: Pick<Launch, "grid" | "anchors">): void {
    const { grid, ticks } = timingOf(launch);
    const alike = this.plain.get(String(grid)) ?? [];
    alike.push(ticks);
    this.plain.set(String(grid), alike);
  }

  /**
   * Launches that could overlap make one pair together. A timestamp waits for the work before it, so how their
   * time divides among them means little, and the sum is right.
   */
  compare(): { comparisons: Comparison[]; unpaired: number } {
    const waiting = new Map([...this.plain].map(([grid, ticks]) => [grid, ticks.toReversed()]));
    const comparisons = new Map<string, Comparison>();
    let unpaired = 0;
    for (const { kernel, grid, ticks, isFirst, serialised } of this.probed) {
      const plainTicks = waiting.get(String(grid))?.pop() ?? waiting.get(unknownGrid)?.pop();
      if (plainTicks === undefined || ticks === 0) {
        unpaired++;
        continue;
      }
      const key = `${kernel} ${grid} ${isFirst}`;
      const comparison = comparisons.get(key) ?? { kernel, grid, first: isFirst, pairs: [] };
      const [earlier, earlierPlain] = (serialised && comparison.pairs.pop()) || [0, 0];
      comparison.pairs.push([earlier + ticks, earlierPlain + plainTicks]);
      comparisons.set(key, comparison);
    }
    return { comparisons: [...comparisons.values()], unpaired };
  }
}

export class Overhead {
  private readonly logs = new Map<string, LaunchLog>();

  /** For the recording. */
  openLog(device: Device, id: string, name: string): LaunchLog {
    const log = this.findLog(device, id, name) ?? new LaunchLog(name);
    this.logs.set(keyOf(device, id, name), log);
    return log;
  }

  findLog(device: Device, id: string, name: string): LaunchLog | undefined {
    return this.logs.get(keyOf(device, id, name));
  }

  /** `gaps` says in words what could not be compared. */
  compare(): { comparisons: Comparison[]; gaps: string[] } {
    const results = [...this.logs.values()].map((log) => ({ name: log.name, ...log.compare() }));
    return {
      comparisons: results.flatMap(({ comparisons }) => comparisons),
      gaps: results
        .filter(({ unpaired }) => unpaired > 0)
        .map(
          ({ name, unpaired }) =>
            `the slowdown of ${name} leaves out ${plural(unpaired, "launch", "launches")}, ` +
            "which the second run did not repeat, or which had no timestamps",
        ),
    };
  }
}

function keyOf(device: Device, id: string, name: string): string {
  return JSON.stringify([device.name, device.driver, id, name]);
}
