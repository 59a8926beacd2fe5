/**
 * The probes of one function's loops, calls and barriers.
 *
 * A visit belongs to a warp, but registers belong to lanes, so one lane adds each visit up. A site that is visited
 * again and again has its count and total in registers until the lane ends. Any other adds to the record at once,
 * which costs the same and holds no register.
 */

import type { Timer } from "../../planner/timers.js";
import { RecordKind, tagOf } from "../../records/layout.js";
import { lineOf, snippet, wordBytes } from "./snippets.js";
import { countersOffset, type StreamSettings, scratchOffset } from "./stream-probes.js";

export interface Timing {
  readonly timer: Timer;
  /** Only for a timer with one node, in the kernel itself. */
  readonly isInRegisters: boolean;
}

/** A lane's first claim for zone records is one line. Each further one doubles, up to this many. */
const largestChunk = 16;

export class ZoneProbes {
  private readonly numbers: Map<Timer, number>;

  /** With `tracksNode`, `%kc_node` holds the innermost open node, for the timers that have several. */
  constructor(
    private readonly stream: StreamSettings,
    private readonly timings: readonly Timing[],
    private readonly tracksNode: boolean,
  ) {
    this.numbers = new Map(timings.map(({ timer }, number) => [timer, number]));
  }

  get registers(): string[] {
    return [
      ...this.timings.flatMap((_, number) => [`%kc_start${number}`, `%kc_lanes${number}`]),
      ...this.counters.map(({ counter }) => counter),
      ...(this.writesZones ? ["%kc_next", "%kc_left", "%kc_chunk"] : []),
    ];
  }

  /** For the function's entry. */
  open(): string {
    const cleared = this.counters.map(({ counter }) => lineOf(`mov.u32 ${counter}, 0;`)).join("");
    return cleared + (this.writesZones ? snippet("open-timeline") : "");
  }

  begin(timer: Timer): string {
    const { nodes } = this.stream;
    const inner = timer.nodes.map((node): Choice => [nodes[node].parent, node]);
    return (this.tracksNode ? choose("%kc_node", inner) : "") + snippet("begin", this.registersOf(timer));
  }

  end(timer: Timer): string {
    const { nodes } = this.stream;
    const { isInRegisters } = this.timings[this.numberOf(timer)];
    const isApart = nodes[timer.nodes[0]].endsApart ?? false;
    const registers = this.registersOf(timer);
    const findWord = (offsetOf: (node: number) => number) =>
      byNode("%word", timer, offsetOf) + snippet("find-word");
    const code = snippet("end", {
      ...registers,
      findShare: isApart
        ? snippet("share-apart", {
            ...registers,
            findScratch: findWord((node) => scratchOffset(nodes, node)),
          })
        : snippet("share-together"),
      add: isInRegisters
        ? snippet("add-in-registers", countersOf(timer.nodes[0]))
        : snippet("add-in-memory", { findCounters: findWord(countersOffset) }),
      write: this.writesZones ? this.writeZone(timer, isApart) : "",
    });
    return code + (this.tracksNode ? byNode("%kc_node", timer, (node) => nodes[node].parent) : "");
  }

  /** Hands over what the lane holds in registers. It may go on afterwards. */
  flush(): string {
    const counters = this.counters.map((values) => snippet("flush-counter", values)).join("");
    return (
      counters +
      (this.writesZones ? snippet("flush-dropped", { offset: this.stream.place * 2 * wordBytes }) : "")
    );
  }

  private get writesZones(): boolean {
    return this.stream.hasTimeline && this.timings.length > 0;
  }

  private get counters(): { counter: string; offset: number }[] {
    const nodes = new Set(
      this.timings.flatMap(({ timer, isInRegisters }) => (isInRegisters ? timer.nodes : [])),
    );
    return [...nodes].flatMap((node) => [
      { counter: countersOf(node).count, offset: countersOffset(node) },
      { counter: countersOf(node).total, offset: countersOffset(node) + wordBytes },
    ]);
  }

  private writeZone(timer: Timer, isApart: boolean): string {
    const extend = lineOf(`@%isLate add.u32 %tag, %tag, ${RecordKind.zoneExtension - RecordKind.zone};`);
    return snippet("write-zone", {
      ...this.registersOf(timer),
      findRing: snippet("find-ring"),
      hideRing: snippet("hide-ring"),
      largestChunk,
      findTag:
        byNode("%tag", timer, (node) => tagOf(RecordKind.zone, this.stream.place, node)) +
        (isApart ? extend : ""),
    });
  }

  private numberOf(timer: Timer): number {
    return this.numbers.get(timer) ?? 0;
  }

  private registersOf(timer: Timer) {
    return { start: `%kc_start${this.numberOf(timer)}`, lanes: `%kc_lanes${this.numberOf(timer)}` };
  }
}

const countersOf = (node: number) => ({ count: `%kc_count${node}`, total: `%kc_total${node}` });

type Choice = readonly [node: number, value: number];

/** Sets a register to the value for whichever of the timer's nodes is open. */
function byNode(register: string, { nodes }: Timer, valueAt: (node: number) => number): string {
  return choose(
    register,
    nodes.map((node) => [node, valueAt(node)]),
  );
}

/** Sets a register to the value that goes with `%kc_node`, which is known to be among the choices. */
function choose(register: string, [[, first], ...others]: readonly Choice[]): string {
  if (others.length === 0) return lineOf(`mov.b32 ${register}, ${first};`);
  const cases = others.map(([node, value]) => snippet("choose-case", { node, value })).join("");
  return snippet("choose", { register, first, cases });
}
