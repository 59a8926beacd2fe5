/** Traces in, a report out, in one pass. */

import { statSync } from "node:fs";
import type { Device } from "../clocks/clock.js";
import { formatCount } from "../quantities.js";
import { readTrace, type TraceEvent } from "../trace/reader.js";
import type { Kernel, Note, Skipped } from "../trace/schema.js";
import { GroupTable } from "./groups.js";
import { KernelStatistics } from "./kernel.js";
import type { Defects, Report } from "./report.js";

export interface AnalyseOptions {
  /** Split each kernel by the size of its launches. */
  readonly by?: "grid" | undefined;
  /** Called after each launch, with the fraction of the bytes that has been read. */
  readonly onProgress?: ((fraction: number) => void) | undefined;
}

/** A kernel that several traces recorded alike, on the same calibrated device, is reported once. */
export function analyse(traces: string | readonly string[], options: AnalyseOptions = {}): Report {
  const files = typeof traces === "string" ? [traces] : traces;
  const sizes = files.map(sizeOf);
  const allBytes = sizes.reduce((sum, size) => sum + size, 0);
  const analysis = new Analysis(options.by);
  let doneBytes = 0;
  for (const [index, file] of files.entries()) {
    for (const event of readTrace(file)) {
      analysis.add(event, file);
      if (event.type === "launch" && allBytes > 0)
        options.onProgress?.((doneBytes + event.endByte) / allBytes);
    }
    doneBytes += sizes[index];
  }
  return analysis.report();
}

/** The reader has the words for a file that cannot be read. */
function sizeOf(file: string): number {
  try {
    return statSync(file).size;
  } catch {
    return 0;
  }
}

/** One kernel, and its parts if it is split by grid. */
interface Family {
  readonly parts: Map<string, KernelStatistics>;
  readonly device: number;
  launches: number;
}

export class Analysis {
  private readonly devices = new Map<string, Device>();
  private readonly families = new Map<string, Family>();
  /** Spares a launch the work of finding its kernel by content. */
  private readonly familyOfChunk = new WeakMap<Kernel, Family>();
  private readonly skipped: Skipped[] = [];
  private readonly warnings: Note[] = [];
  private readonly defects: Defects = { dropped: 0, unmatched: 0, truncatedBytes: 0, backwards: 0 };
  private readonly groups = new GroupTable();

  constructor(private readonly by?: "grid") {}

  add(event: TraceEvent, file: string): void {
    if (event.type === "device") this.indexOf(event.device);
    else if (event.type === "launch") this.addLaunch(event);
    else if (event.type === "comparison") this.addComparison(event);
    else if (event.type === "skipped") this.skipped.push(event.skipped);
    else if (event.type === "note") this.warnings.push(event.note);
    else if (event.type === "end") this.addEnd(event, file);
  }

  report(): Report {
    const all = [...this.families.values()].flatMap(({ parts }) => [...parts.values()]);
    const ranked = all
      .filter(({ launches }) => launches > 0)
      .sort(({ weight: a }, { weight: b }) => (b.ns ?? 0) - (a.ns ?? 0) || b.ticks - a.ticks);
    const sum = (of: (kernel: KernelStatistics) => number) =>
      ranked.reduce((total, kernel) => total + of(kernel), 0);
    const allNs = sum(({ weight }) => weight.ns ?? 0);
    return {
      version: 1,
      devices: [...this.devices.values()],
      kernels: ranked.map((kernel) =>
        kernel.report(kernel.weight.ns !== null && allNs > 0 ? kernel.weight.ns / allNs : null),
      ),
      skipped: this.skipped,
      defects: {
        ...this.defects,
        dropped: sum(({ caveats }) => caveats.dropped),
        backwards: sum(({ caveats }) => caveats.backwards),
      },
      warnings: this.warnings,
    };
  }

  private indexOf(device: Device): number {
    const key = JSON.stringify(device);
    return [...this.devices.set(key, device).keys()].indexOf(key);
  }

  private addLaunch({ device, kernel, launch, records }: Extract<TraceEvent, { type: "launch" }>): void {
    const family = this.familyOfChunk.get(kernel) ?? this.findFamily(kernel, device);
    const partKey = this.partKeyOf(launch.grid);
    const part = family.parts.get(partKey) ?? new KernelStatistics(kernel, device, family.device);
    family.parts.set(partKey, part);
    part.add(launch, records, family.launches, this.groups);
    if (!launch.plain) family.launches++;
  }

  private addComparison({ kernel, comparison }: Extract<TraceEvent, { type: "comparison" }>): void {
    this.familyOfChunk.get(kernel)?.parts.get(this.partKeyOf(comparison.grid))?.compare(comparison);
  }

  private partKeyOf(grid: readonly number[]): string {
    return this.by === "grid" ? grid.join() : "";
  }

  private findFamily(kernel: Kernel, device: Device): Family {
    const index = this.indexOf(device);
    const key = JSON.stringify({ ...kernel, device: index });
    const known = this.families.get(key);
    if (!known) this.defects.unmatched += kernel.notes.filter(({ code }) => code.startsWith("zone-")).length;
    const family = known ?? { parts: new Map(), device: index, launches: 0 };
    this.families.set(key, family);
    this.familyOfChunk.set(kernel, family);
    return family;
  }

  private addEnd(
    { isComplete, unmatched, truncatedBytes }: Extract<TraceEvent, { type: "end" }>,
    file: string,
  ): void {
    this.defects.unmatched += unmatched;
    this.defects.truncatedBytes += truncatedBytes;
    if (unmatched > 0) {
      this.warnings.push({
        code: "unmatched",
        message: `${formatCount(unmatched)} records belong to no launch and are left out`,
      });
    }
    if (truncatedBytes > 0) {
      const message = `${file} is cut off; it is reported without its last ${formatCount(truncatedBytes)} bytes`;
      this.warnings.push({ code: "truncated", message });
    } else if (!isComplete) {
      const message = `${file} is cut off or still being recorded; later launches may be missing`;
      this.warnings.push({ code: "truncated", message });
    }
  }
}
