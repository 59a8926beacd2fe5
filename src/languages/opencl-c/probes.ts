/** The calls into the probes of `device/opencl/probes`, and the definitions that those need. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../base/files.js";
import type { Probe, Timer } from "../../planner/timers.js";
import { kernelNode, type ZoneNode } from "../../planner/tree.js";
import { bareEntry, LaunchBuffer, shiftUnit, wideStreamSlots } from "../../records/launch-buffer.js";
import { RecordKind, Stream, slotWords, tagOf, Zone } from "../../records/layout.js";
import { isBare, needsNoLeader, type ProgramSettings } from "../common/program.js";

const buffer = "kclock_buffer";
const lastLabel = "kclock_last";

/** Every function with probes has this pointer to its work-item's state. */
export const state = "kclock_state";
export const stateParameter = `private kclock_stream* ${state}`;
export const bufferParameter = `global uint* ${buffer}`;
export const jumpToEnd = `goto ${lastLabel};`;
/** Only once all is inlined can the state live in registers. */
export const inlined = "static inline __attribute__((always_inline))";

const byItem = (item: "first" | "last", probe: string) =>
  `if (kclock_is_${item}_item()) ${probe}(${buffer}, kclock_group(), kclock_grid());`;

/** The probes of one kernel. */
export class KernelProbes {
  private readonly timers = new Map<Timer, number>();

  constructor(
    readonly nodes: readonly ZoneNode[],
    probes: readonly Probe<unknown>[],
    private readonly settings: ProgramSettings,
  ) {
    for (const { timer } of probes) this.timers.set(timer, this.timers.get(timer) ?? this.timers.size);
  }

  get timerCount(): number {
    return this.timers.size;
  }

  get isBare(): boolean {
    return isBare(this.settings, this.nodes.length);
  }

  /** The name of the kernel's copy, which ends in `suffix`. */
  entry(suffix: string, parameterCount: number): string {
    return this.isBare ? bareEntry(parameterCount, this.settings.everyGroup, suffix) : `kclock_${suffix}`;
  }

  get opening(): string {
    const { length } = this.nodes;
    if (this.isBare) return "";
    if (needsNoLeader(this.settings, length)) return byItem("first", "kclock_group_begins");
    return `kclock_stream ${state}[1] = {{0}}; kclock_enter(${state}, ${buffer}, ${wideStreamSlots(length)}, ${length});`;
  }

  /** Counters are named one by one: a loop that is not unrolled would move them all to memory. */
  get closing(): string {
    if (this.isBare) return "";
    if (needsNoLeader(this.settings, this.nodes.length))
      return `${lastLabel}: ${byItem("last", "kclock_group_ends")}`;
    const counters = this.nodes.map((_, node) => `kclock_write_node(${state}, ${node}); `).join("");
    return `${lastLabel}: if (kclock_leave(${state})) { ${counters}}`;
  }

  /** An expression without a value. */
  call({ timer, action }: Probe<unknown>): string {
    const index = this.timers.get(timer);
    const { nodes } = this;
    const choose = (pairs: [current: number, value: number][]) =>
      pairs
        .map(([current, value], at) =>
          at < pairs.length - 1 ? `${state}->node == ${current} ? ${value} : ` : value,
        )
        .join("");
    if (action !== "end") {
      const node = choose(timer.nodes.map((inner) => [nodes[inner].parent, inner]));
      return action === "mark"
        ? `kclock_mark(${state}, ${node})`
        : `kclock_begin(${state}, ${index}, ${node})`;
    }
    const node = choose(timer.nodes.map((inner) => [inner, inner]));
    const parent = choose(timer.nodes.map((inner) => [inner, nodes[inner].parent]));
    return `kclock_end(${state}, ${index}, ${node}, ${parent})`;
  }
}

/** What must stand before the first function with probes. It leaves no macro of its own behind but the markers. */
export function probeLibrary(settings: ProgramSettings, kernels: readonly KernelProbes[]): string {
  const { clocks } = settings;
  const constants = {
    ...prefixed("BUFFER", LaunchBuffer),
    ...prefixed("STREAM", Stream),
    ...prefixed("ZONE", Zone),
    SLOT_WORDS: slotWords,
    STREAM_KIND: tagOf(RecordKind.stream, 0, 0),
    ZONE_KIND: tagOf(RecordKind.zone, 0, 0),
    DETAIL_UNIT: tagOf(0, 0, 1),
    SHIFT_UNIT: shiftUnit,
    LIFE_SLOTS: wideStreamSlots(0),
    KERNEL_NODE: kernelNode,
    MAX_NODES: Math.max(1, ...kernels.map(({ nodes }) => nodes.length)),
    MAX_TIMERS: Math.max(1, ...kernels.map(({ timerCount }) => timerCount)),
    CYCLE_MASK: `${2n ** BigInt(settings.cycleBits) - 1n}ul`,
    EVERY_GROUP: `${settings.everyGroup}ul`,
    WHOLE_GROUP: Number(settings.stream === "work_group"),
    TIMELINE: Number(settings.timeline),
    HAS_STEADY: Number(clocks.steady !== null),
    ONE_CLOCK: Number(clocks.steady === clocks.cycle),
  };
  return [
    ...Object.entries(constants).map(([name, value]) => `#define KCLOCK_${name} (${value})`),
    ...["common.cl", "group-life.cl", "leader.cl"].map((name) =>
      readFileSync(join(packageRoot, "device/opencl/probes", name), "latin1"),
    ),
    ...[...Object.keys(constants), "FUNCTION", "RARE_FUNCTION"].map((name) => `#undef KCLOCK_${name}`),
    "",
  ].join("\n");
}

function prefixed(prefix: string, offsets: Readonly<Record<string, number>>): Record<string, number> {
  const nameOf = (key: string) => `${prefix}_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
  return Object.fromEntries(Object.entries(offsets).map(([key, offset]) => [nameOf(key), offset]));
}
