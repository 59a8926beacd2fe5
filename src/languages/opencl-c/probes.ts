/** The calls into `native/opencl-c/probes.cl`, and the definitions that it needs. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../files.js";
import { LaunchBuffer } from "../../probes/launch-buffer.js";
import { RecordKind, Stream, slotWords, streamWords, tagOf, Zone } from "../../probes/layout.js";
import type { Probe, Timer } from "../../probes/timers.js";
import { kernelNode, type ZoneNode } from "../../probes/tree.js";
import type { ProgramSettings } from "../program.js";

const buffer = "kclock_buffer";
const lastLabel = "kclock_last";

/** Every function with probes has this pointer to its work-item's state. */
export const state = "kclock_state";
export const stateParameter = `private kclock_stream* ${state}`;
export const bufferParameter = `global uint* ${buffer}`;
export const jumpToEnd = `goto ${lastLabel};`;
/** Only once all is inlined can the state live in registers. */
export const inlined = "static inline __attribute__((always_inline))";

/** The probes of one kernel. */
export class KernelProbes {
  private readonly timers = new Map<Timer, number>();

  constructor(
    readonly nodes: readonly ZoneNode[],
    probes: readonly Probe<unknown>[],
    private readonly hasOwnBarriers: boolean,
  ) {
    for (const { timer } of probes) this.timers.set(timer, this.timers.get(timer) ?? this.timers.size);
  }

  get timerCount(): number {
    return this.timers.size;
  }

  get opening(): string {
    const slots = streamWords(this.nodes.length) / slotWords;
    const steer = this.nodes.length > 0 || this.hasOwnBarriers ? "kclock_allow_inner_barriers(); " : "";
    return `kclock_stream ${state}[1] = {{0}}; ${steer}kclock_enter(${state}, ${buffer}, ${slots}, ${this.nodes.length});`;
  }

  /** Counters are named one by one: a loop that is not unrolled would move them all to memory. */
  get closing(): string {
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
    KERNEL_NODE: kernelNode,
    MAX_NODES: Math.max(1, ...kernels.map(({ nodes }) => nodes.length)),
    MAX_TIMERS: Math.max(1, ...kernels.map(({ timerCount }) => timerCount)),
    CYCLE_MASK: `${2 ** settings.cycleBits - 1}u`,
    EVERY_GROUP: `${settings.everyGroup}ul`,
    WHOLE_GROUP: Number(settings.stream === "work_group"),
    TIMELINE: Number(settings.timeline),
    HAS_STEADY: Number(clocks.steady !== null),
    ONE_CLOCK: Number(clocks.steady === clocks.cycle),
  };
  return [
    ...Object.entries(constants).map(([name, value]) => `#define KCLOCK_${name} (${value})`),
    readFileSync(join(packageRoot, "native/opencl-c/probes.cl"), "latin1"),
    ...Object.keys(constants).map((name) => `#undef KCLOCK_${name}`),
    "",
  ].join("\n");
}

function prefixed(prefix: string, offsets: Readonly<Record<string, number>>): Record<string, number> {
  const nameOf = (key: string) => `${prefix}_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
  return Object.fromEntries(Object.entries(offsets).map(([key, offset]) => [nameOf(key), offset]));
}
