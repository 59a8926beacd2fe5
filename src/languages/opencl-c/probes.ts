/** The calls into the probes of `device/opencl/probes`, and the definitions that those need. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../base/files.js";
import type { Probe, Timer } from "../../planner/timers.js";
import { kernelNode } from "../../planner/tree.js";
import {
  bareEntry,
  Chunk,
  LaunchBuffer,
  latestReading,
  NoRecord,
  Sum,
  SumFlag,
  shiftUnit,
  Tally,
  talliesAt,
  wideStreamSlots,
} from "../../records/launch-buffer.js";
import { detailOfPart, Part, RecordKind, Stream, slotWords, tagOf, Zone } from "../../records/layout.js";
import { hasLeader, hasPieces, isParted } from "../common/parted.js";
import { isBare, needsNoLeader, type ProgramSettings } from "../common/program.js";
import type { KernelPlan } from "./plan.js";
import type { Spot } from "./spots.js";

const buffer = "kclock_buffer";
const lastLabel = "kclock_last";

/** Every function with probes has this pointer to its work-item's state. */
export const state = "kclock_state";
export const stateParameter = `private kclock_stream* ${state}`;
export const bufferParameter = `global uint* ${buffer}`;
export const jumpToEnd = `goto ${lastLabel};`;
/** Only once all is inlined can the state live in registers. */
export const inlined = "static inline __attribute__((always_inline))";

export const givenPayload = `${state}->given_payload`;
export const pause = `kclock_pause(${state})`;
export const pauseAtBarrier = `kclock_pause_at_barrier(${state})`;

const byItem = (item: "first" | "last", probe: string, slots: number) =>
  `if (kclock_is_${item}_item()) ${probe}(${buffer}, ${slots}, kclock_group(), kclock_grid());`;

/** The probes of one kernel. */
export class KernelProbes {
  private readonly timers = new Map<Timer, number>();
  /** Each work-item times the parted sites itself. */
  private readonly hasPieces: boolean;

  constructor(
    readonly plan: KernelPlan,
    private readonly settings: ProgramSettings,
  ) {
    for (const { timer } of plan.probes) this.timers.set(timer, this.timers.get(timer) ?? this.timers.size);
    this.hasPieces = hasPieces(settings, plan);
  }

  get timerCount(): number {
    return this.timers.size;
  }

  get isBare(): boolean {
    return isBare(this.settings, this.plan.nodes.length);
  }

  /** The name of the kernel's copy, which ends in `suffix`. */
  entry(suffix: string, parameterCount: number): string {
    return this.isBare ? bareEntry(parameterCount, this.settings.everyGroup, suffix) : `kclock_${suffix}`;
  }

  get opening(): string {
    const { plan } = this;
    const { nodes, slots, parted } = plan;
    if (this.isBare) return "";
    if (needsNoLeader(this.settings, nodes.length)) return byItem("first", "kclock_group_begins", slots);
    const shape = `${state}, ${buffer}, ${slots}`;
    const statements = this.hasPieces
      ? [
          "kclock_pieces kclock_own = {0}",
          `uint kclock_begun[${nodes.length}] = {0}`,
          "kclock_allow_inner_barriers()",
          `kclock_item_enter(${shape}, ${talliesAt(nodes.length)}, &kclock_own, kclock_begun)`,
          hasLeader(plan) && "kclock_gather()",
        ]
      : [`kclock_enter(${shape}, ${nodes.length})`, parted.size > 0 && `kclock_share_stream(${state})`];
    return joined([`kclock_stream ${state}[1] = {{0}}`, ...statements]);
  }

  get closing(): string {
    const { nodes, slots } = this.plan;
    if (this.isBare) return "";
    if (needsNoLeader(this.settings, nodes.length))
      return `${lastLabel}: ${byItem("last", "kclock_group_ends", slots)}`;
    return `${lastLabel}: ${this.hasPieces ? this.itemExit : this.leaderExit}`;
  }

  /** An expression without a value. */
  call({ timer, action, at }: Probe<Spot>): string {
    const { plan } = this;
    const choose = (pairOf: (node: number, parent: number) => [current: number, value: number]) =>
      timer.nodes
        .map((node) => pairOf(node, plan.nodes[node].parent))
        .map(([current, value], at) =>
          at < timer.nodes.length - 1 ? `${state}->node == ${current} ? ${value} : ` : value,
        )
        .join("");
    const index = this.timers.get(timer);
    const entered = choose((node, parent) => [parent, node]);
    const payload = at.kind === "statement" && at.payload ? `kclock_payload(${state})` : 0;
    const [name, ...args] = {
      begin: ["begin", index, entered, payload],
      "begin-once": ["begin", index, entered, payload],
      end: ["end", index, choose((node) => [node, node]), choose((node, parent) => [node, parent])],
      mark: ["mark", entered, payload],
      open: ["open", index, entered, payload],
      close: ["close", index, entered],
    }[action];
    const parted = isParted(plan, timer);
    if (this.hasPieces && parted) return `kclock_item_${name}(${state}, ${args.join(", ")})`;
    const call = `kclock_${name}(${state}, ${args.join(", ")}, ${parted})`;
    if (!this.hasPieces) return call;
    // A mark may have no barrier of its own.
    return `(${[pauseAtBarrier, ...(action === "mark" ? ["kclock_gather()"] : []), call].join(", ")})`;
  }

  private get itemExit(): string {
    const { plan } = this;
    // Otherwise the next work-item is in no site when it takes this one's time, and nothing shows whose that was.
    const pauses = hasLeader(plan) || plan.hasOwnBarriers || this.settings.timeline;
    return joined([
      ...this.closeAll(true, "item_close_all"),
      pauses && pause,
      hasLeader(plan) && "kclock_gather()",
      ...this.closeAll(false),
      `kclock_item_leave(${state})`,
    ]);
  }

  /** Counters are named one by one: a loop that is not unrolled would move them all to memory. */
  private get leaderExit(): string {
    const { nodes, parted } = this.plan;
    const closings = [...this.closeAll(true), ...this.closeAll(false)];
    const added = [...parted].map((node) => `kclock_add_node(${state}, ${node})`);
    const written = nodes.map((_, node) => !parted.has(node) && `kclock_write_node(${state}, ${node})`);
    const first = [closings.length > 0 && "kclock_gather()", ...closings, ...added];
    return `${joined(first)} if (kclock_leave(${state})) { ${joined(written)} }`;
  }

  /** What ends the overlapping zones that are parted, or those that are not. */
  private closeAll(parted: boolean, name = "close_all"): string[] {
    const { plan } = this;
    return [...this.timers]
      .filter(([timer]) => plan.nodes[timer.nodes[0]].overlaps && isParted(plan, timer) === parted)
      .map(([{ nodes }, index]) => `kclock_${name}(${state}, ${index}, ${nodes[0]})`);
  }
}

const joined = (statements: readonly (string | false)[]) =>
  statements.flatMap((statement) => (statement ? `${statement};` : [])).join(" ");

/** What must stand before the first function with probes. It leaves no macro of its own behind but the markers. */
export function probeLibrary(settings: ProgramSettings, kernels: readonly KernelProbes[]): string {
  const { clocks } = settings;
  const constants = {
    ...prefixed("BUFFER", LaunchBuffer),
    ...prefixed("STREAM", Stream),
    ...prefixed("ZONE", Zone),
    ...prefixed("PART", Part),
    ...prefixed("SUM", { ...Sum, ...SumFlag }),
    ...prefixed("TALLY", Tally),
    ...prefixed("CHUNK", Chunk),
    DROPPED: `${NoRecord.wanted}u`,
    UNWANTED: `${NoRecord.idle}u`,
    LATEST_READING: latestReading,
    PART_UNIT: tagOf(0, 0, detailOfPart(1, 0)),
    SLOT_WORDS: slotWords,
    STREAM_KIND: tagOf(RecordKind.stream, 0, 0),
    ZONE_KIND: tagOf(RecordKind.zone, 0, 0),
    DETAIL_UNIT: tagOf(0, 0, 1),
    SHIFT_UNIT: shiftUnit,
    LIFE_SLOTS: wideStreamSlots(0),
    KERNEL_NODE: kernelNode,
    MAX_NODES: Math.max(1, ...kernels.map(({ plan }) => plan.nodes.length)),
    MAX_TIMERS: Math.max(1, ...kernels.map(({ timerCount }) => timerCount)),
    CYCLE_MASK: `${2n ** BigInt(settings.cycleBits) - 1n}ul`,
    EVERY_GROUP: `${settings.everyGroup}ul`,
    WHOLE_GROUP: Number(settings.stream === "work_group"),
    ELECTS_LANES: Number(settings.stream === "sub_group" && kernels.some(({ plan }) => plan.parted.size > 0)),
    TIMELINE: Number(settings.timeline),
    HAS_STEADY: Number(clocks.steady !== null),
    ONE_CLOCK: Number(clocks.steady === clocks.cycle),
  };
  return [
    ...Object.entries(constants).map(([name, value]) => `#define KCLOCK_${name} (${value})`),
    ...["common.cl", "group-life.cl", "stream.cl", "leader.cl", "each-item.cl"].map((name) =>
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
