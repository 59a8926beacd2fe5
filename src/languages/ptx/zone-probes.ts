/**
 * The probes of one function's sites.
 *
 * A visit belongs to a warp, but registers belong to lanes, so one lane adds each visit up. A site that is visited
 * again and again has its count and total in registers until the lane ends. Any other adds to the record at once,
 * which costs the same and holds no register.
 */

import type { Timer } from "../../planner/timers.js";
import { lineBytes } from "../../records/cuda-buffer.js";
import { detailOfPart, Part, RecordKind, slotBytes, tagOf } from "../../records/layout.js";
import type { Placed } from "./placement.js";
import { lineOf, snippet, wordBytes } from "./snippets.js";
import { countersOffset, type StreamSettings, scratchOffset } from "./stream-probes.js";

/** The zones of a kernel that overlap others. Each lane counts the visits that it holds open. */
export interface Overlapping {
  readonly timers: readonly Timer[];
  /** Other functions than the kernel open or close them, so those counts are in local memory, at `%kc_held`. */
  readonly spansFunctions: boolean;
}

export interface Timed {
  /** Those that have a probe in the function. */
  readonly timers: readonly Timer[];
  /** Only in the kernel itself, where each has one node. */
  readonly inRegisters: ReadonlySet<Timer>;
  readonly isKernel: boolean;
  /** `%kc_node` holds the innermost open node, for the timers that have several. */
  readonly tracksNode: boolean;
  readonly overlapping: Overlapping;
}

/** In lines, a lane's first claim for zone records. Each further one doubles, up to the largest. */
const chunks = { firstChunk: 64 / lineBytes, largestChunk: 1024 / lineBytes };

/** What one record for the timeline says. */
interface Written {
  readonly part: number;
  /** The register that has its begin. */
  readonly start: string;
  readonly hasPayload: boolean;
}

export class ZoneProbes {
  private readonly numbers: Map<Timer, number>;

  constructor(
    private readonly stream: StreamSettings,
    private readonly timed: Timed,
  ) {
    const timers = new Set([...timed.timers, ...timed.overlapping.timers]);
    this.numbers = new Map([...timers].map((timer, number) => [timer, number]));
  }

  declarations(): string {
    const own = [...this.numbers.keys()].map((timer) => this.registersOf(timer));
    const { timers, spansFunctions } = this.timed.overlapping;
    const words = [
      ...own.flatMap(({ start, lanes, payload }) => [start, lanes, payload]),
      ...this.counters.map(({ counter }) => counter),
      ...(spansFunctions ? [] : timers.map((_, number) => heldRegister(number))),
      ...(this.writesZones ? ["%kc_next", "%kc_left", "%kc_chunk"] : []),
    ];
    return [
      ...words.map((name) => `.reg .b32 ${name};`),
      ...own.map(({ first, hasPayload }) => `.reg .pred ${first}, ${hasPayload};`),
      ...(spansFunctions && this.timed.isKernel ? [`.local .align 4 .b32 kc_held[${timers.length}];`] : []),
    ]
      .map(lineOf)
      .join("");
  }

  /** For the function's entry. */
  open(): string {
    const { timers, spansFunctions } = this.timed.overlapping;
    const held = spansFunctions
      ? [
          "mov.u64 %kc_held, kc_held;",
          ...timers.map((_, at) => `st.local.u32 [%kc_held+${at * wordBytes}], 0;`),
        ]
      : timers.map((_, number) => `mov.u32 ${heldRegister(number)}, 0;`);
    const cleared = [
      ...this.counters.map(({ counter }) => `mov.u32 ${counter}, 0;`),
      ...(this.timed.isKernel ? held : []),
    ];
    return cleared.map(lineOf).join("") + (this.writesZones ? snippet("open-timeline", chunks) : "");
  }

  codeOf({ timer, action, payload }: Placed): string {
    if (action === "end") return this.end(timer) + this.leaveNode(timer);
    if (action === "close") return this.close(timer, "close");
    const registers = this.registersOf(timer);
    const arrive = this.keepPayload(timer, payload) + snippet("elect", registers);
    const count = () => this.add(timer, { count: registers.first });
    const hasPayload = payload !== undefined;
    if (action === "open") {
      const add = this.add(timer, { count: registers.first, total: registers.first });
      const write = this.write(timer, { part: Part.opening, start: "%now", hasPayload });
      return arrive + this.changeHeld(timer, snippet("open", registers)) + add + write;
    }
    if (action !== "mark") return this.enterNode(timer) + arrive + snippet("begin", registers);
    const write = this.write(timer, { part: Part.whole, start: "%now", hasPayload });
    const read = write && snippet("mark", registers);
    return this.enterNode(timer) + arrive + read + count() + write + this.leaveNode(timer);
  }

  /** For where a thread ends. */
  closeAll(): string {
    return this.timed.overlapping.timers.map((timer) => this.close(timer, "close-all")).join("");
  }

  /** For a call of a function that has probes. */
  beforeCall(): string {
    return this.writesZones && this.timed.overlapping.spansFunctions ? snippet("leave-chunk", chunks) : "";
  }

  /** Hands over what the lane holds in registers. It may go on afterwards. */
  flush(): string {
    const forEach = (name: string) => this.counters.map((values) => snippet(name, values)).join("");
    const [gather, flush] = [forEach("gather-counter"), forEach("flush-counter")];
    return (
      (flush && snippet("flush-counters", { gather, flush })) +
      (this.writesZones ? snippet("flush-dropped", { offset: this.stream.place * 2 * wordBytes }) : "")
    );
  }

  private end(timer: Timer): string {
    const registers = this.registersOf(timer);
    return (
      snippet("end", registers) +
      (this.endsApart(timer) ? this.endApart(timer) : "") +
      this.add(timer, { count: registers.first, total: "%leads" }) +
      this.write(timer, { part: Part.whole, start: registers.start, hasPayload: timer.hasPayload })
    );
  }

  private endApart(timer: Timer): string {
    const { lanes } = this.registersOf(timer);
    return snippet("end-apart", {
      lanes,
      findScratch: findWord(timer, (node) => scratchOffset(this.stream.nodes, node)),
      findVisit: timer.outlastsLoop ? snippet("find-visit", { lanes }) : "",
      visit: timer.outlastsLoop ? "%word" : lanes,
    });
  }

  private close(timer: Timer, how: "close" | "close-all"): string {
    return (
      this.changeHeld(timer, snippet(how)) +
      this.add(timer, { total: "%writes" }) +
      this.write(timer, { part: Part.closing, start: "%now", hasPayload: false })
    );
  }

  private changeHeld(timer: Timer, change: string): string {
    const { timers, spansFunctions } = this.timed.overlapping;
    const number = timers.indexOf(timer);
    return spansFunctions
      ? snippet("held-in-memory", { change, offset: number * wordBytes })
      : snippet("held-in-register", { change, register: heldRegister(number) });
  }

  private keepPayload(timer: Timer, value: string | undefined): string {
    if (!timer.hasPayload || !this.writesZones) return "";
    const isGiven = Number(value !== undefined);
    return snippet("keep-payload", { ...this.registersOf(timer), value: value ?? 0, isGiven });
  }

  /** Adds one to the count and `%share` to the total, each in the lanes in which its predicate is set. */
  private add(timer: Timer, predicates: { count?: string; total?: string }): string {
    const { count, total } = countersOf(timer.nodes[0]);
    const additions = [
      { when: predicates.count, amount: 1, counter: count, offset: 0 },
      { when: predicates.total, amount: "%share", counter: total, offset: wordBytes },
    ];
    const isInRegisters = this.timed.inRegisters.has(timer);
    const code = additions.map(({ when, ...values }) =>
      when ? snippet(isInRegisters ? "add-in-register" : "add-in-memory", { when, ...values }) : "",
    );
    return (isInRegisters ? "" : findWord(timer, countersOffset)) + code.join("");
  }

  private write(timer: Timer, { part, start, hasPayload }: Written): string {
    if (!this.writesZones) return "";
    const registers = this.registersOf(timer);
    const toPart = (which: number) => tagOf(RecordKind.free, 0, detailOfPart(which, 0));
    // The lane that counts a visit writes its record. Those that leave it at another time lengthen it.
    const toExtension = `@!${registers.first} add.u32 %tag, %tag, ${RecordKind.zoneExtension - RecordKind.zone};`;
    return snippet("write-zone", {
      ...chunks,
      start,
      slots: hasPayload ? 2 : 1,
      recordAt: hasPayload ? slotBytes : 0,
      findRing: snippet("find-ring", { key: "%kc_id" }),
      hideRing: snippet("hide-ring"),
      findLine: snippet("find-line"),
      findTag: byNode("%tag", timer, (node) => tagOf(RecordKind.zone, this.stream.place, node)),
      findEnd: lineOf(part === Part.whole ? "sub.u32 %end, %now, %kc_entry;" : "mov.u32 %end, %laneid;"),
      writePayload: hasPayload
        ? snippet("write-payload", { ...registers, payloadPart: toPart(Part.payload) })
        : "",
      addPart: lineOf(this.endsApart(timer) ? toExtension : `add.u32 %tag, %tag, ${toPart(part)};`),
    });
  }

  private enterNode({ nodes }: Timer): string {
    const inner = nodes.map((node): Choice => [this.stream.nodes[node].parent, node]);
    return this.timed.tracksNode ? choose("%kc_node", inner) : "";
  }

  private leaveNode(timer: Timer): string {
    return this.timed.tracksNode ? byNode("%kc_node", timer, (node) => this.stream.nodes[node].parent) : "";
  }

  private endsApart({ nodes }: Timer): boolean {
    return this.stream.nodes[nodes[0]].endsApart ?? false;
  }

  private get writesZones(): boolean {
    return this.stream.hasTimeline && this.numbers.size > 0;
  }

  private get counters(): { counter: string; offset: number }[] {
    const nodes = new Set([...this.timed.inRegisters].flatMap((timer) => timer.nodes));
    return [...nodes].flatMap((node) => [
      { counter: countersOf(node).count, offset: countersOffset(node) },
      { counter: countersOf(node).total, offset: countersOffset(node) + wordBytes },
    ]);
  }

  /** `lanes` began the open visit together, and `first` is set in the lowest of them. */
  private registersOf(timer: Timer) {
    const named = (stem: string) => `%kc_${stem}${this.numbers.get(timer)}`;
    return {
      start: named("start"),
      lanes: named("lanes"),
      first: named("first"),
      payload: named("payload"),
      hasPayload: named("hasPayload"),
    };
  }
}

const countersOf = (node: number) => ({ count: `%kc_count${node}`, total: `%kc_total${node}` });
const heldRegister = (number: number) => `%kc_held${number}`;

/** Sets `%address` to a word of the record, for whichever of the timer's nodes is open. */
const findWord = (timer: Timer, offsetOf: (node: number) => number) =>
  byNode("%word", timer, offsetOf) + snippet("find-word");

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
