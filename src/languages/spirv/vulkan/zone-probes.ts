/**
 * The device code of zones.
 *
 * A visit belongs to a sub-group, but variables belong to lanes, and a lane misses whatever happens while
 * it is inactive. So each visit is added up by one elected lane, and the lanes' sums meet at exit.
 */

import type { ProbeSettings } from "../../../planner/settings.js";
import type { Probe, Timer } from "../../../planner/timers.js";
import { kernelNode, type ZoneNode } from "../../../planner/tree.js";
import { RecordKind, Stream } from "../../../records/layout.js";
import type { Code, Declarations, Operand, Value, Variable } from "../core/code.js";
import { BuiltIn } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";
import type { BuiltIns } from "./built-ins.js";
import type { DeviceMemory } from "./device-memory.js";
import { type Counters, OverlapProbes, type Timeline } from "./overlap-probes.js";
import { ZoneClock } from "./zone-clock.js";
import { type HeldPayload, type StreamState, ZoneRecords } from "./zone-records.js";

/** One timer's variables, in every lane. */
interface Running {
  readonly start: Variable;
  /** This lane adds the visit up. */
  readonly owner: Variable;
  readonly isOpen: Variable;
  /** Only a timeline keeps payloads. */
  readonly payload: HeldPayload | undefined;
}

/** What differs between the places of one probe. */
interface Arguments {
  /** The probe is only for the lanes in which this holds. */
  readonly condition?: Value | undefined;
  readonly payload?: Value | undefined;
}

export class ZoneProbes {
  /** The node whose zone is innermost. Drivers inline every call, and this folds to constants. */
  private readonly current: Variable;
  private readonly counters: Counters[];
  private readonly clock: ZoneClock;
  private readonly timeline: Timeline | undefined;
  /** By node. */
  private readonly overlaps = new Map<number, OverlapProbes>();
  private readonly share: Variable;
  private readonly recordKind: Variable;
  /** The argument of a procedure that only some lanes are to run. */
  private readonly isMeant: Variable;
  /** The procedure of `KC_KEEP` and its argument, in a kernel that has one. */
  private keeper: Id | undefined;
  private kept: Variable | undefined;
  private readonly timers = new Map<Timer, Running & { procedures: Map<string, Id> }>();

  constructor(
    private readonly declare: Declarations,
    private readonly memory: DeviceMemory,
    private readonly stream: StreamState,
    private readonly nodes: readonly ZoneNode[],
    settings: ProbeSettings & { readonly kernel: number },
  ) {
    const zero = () => declare.variable(0);
    this.current = declare.variable(kernelNode);
    this.counters = nodes.map(() => ({ count: zero(), total: zero() }));
    this.clock = new ZoneClock(settings, stream.entryCycles);
    if (settings.timeline)
      this.timeline = { records: new ZoneRecords(declare, memory, stream, settings.kernel), lane: zero() };
    for (const [node, { overlaps }] of nodes.entries()) {
      if (overlaps)
        this.overlaps.set(
          node,
          new OverlapProbes(declare, node, this.counters[node], this.clock, this.timeline),
        );
    }
    this.share = zero();
    this.recordKind = zero();
    this.isMeant = declare.variable(declare.boolean(false));
  }

  /** What the zones need at the kernel's entry. */
  enter(code: Code, builtIns: BuiltIns): void {
    if (this.timeline && this.overlaps.size > 0)
      code.store(this.timeline.lane, builtIns.scalar(code, BuiltIn.SubgroupLocalInvocationId));
  }

  /** Emits a call of the probe. The caller gains no branch. */
  call(
    code: Code,
    { timer, action }: Pick<Probe<unknown>, "timer" | "action">,
    { condition, payload }: Arguments = {},
  ): void {
    const running = this.timers.get(timer) ?? this.addTimer(timer);
    const run = (inner: Code) => this.run(inner, timer, action, running);
    const key = `${action} ${Boolean(condition)}`;
    const procedure =
      running.procedures.get(key) ??
      this.declare.procedure(
        condition ? (inner) => inner.when(inner.load(this.isMeant), () => run(inner)) : run,
      );
    running.procedures.set(key, procedure);
    if (condition) code.store(this.isMeant, condition);
    if (running.payload && action !== "end" && action !== "close") {
      code.store(running.payload.value, payload ?? 0);
      code.store(running.payload.isGiven, this.declare.boolean(payload !== undefined));
    }
    code.call(procedure);
  }

  /**
   * Makes the compiler have `bits` ready here. It cannot know that they differ from a clock's reading, so it must
   * compare them before it goes on. Where they happen to be equal, a count rises by zero.
   */
  keep(code: Code, bits: Value): void {
    const { entryCycles, recorded } = this.stream;
    this.kept ??= this.declare.variable(0);
    const { kept } = this;
    this.keeper ??= this.declare.procedure((inner) => {
      const isEqual = inner.equal(inner.load(kept), inner.load(entryCycles));
      inner.when(inner.and(isEqual, inner.load(recorded)), () => this.memory.countDropped(inner, 0));
    });
    code.store(kept, bits);
    code.call(this.keeper);
  }

  /** The sub-group's counters as its record holds them, and the zone records that it could not write. */
  sumUp(code: Code, exitCycles: Value): { counters: Value[]; dropped: Value | undefined } {
    const sum = (variable: Variable) => code.sumOverLanes(code.load(variable));
    const counters = this.counters.flatMap(({ count, total }, node) => [
      sum(count),
      this.overlaps.get(node)?.leave(code, this.clock.sinceEntry(code, exitCycles)) ?? sum(total),
    ]);
    return { counters, dropped: this.timeline && sum(this.timeline.records.dropped) };
  }

  private addTimer(timer: Timer) {
    const word = () => this.declare.variable(0);
    const flag = () => this.declare.variable(this.declare.boolean(false));
    const payload = timer.hasPayload && this.timeline ? { value: word(), isGiven: flag() } : undefined;
    const added = { start: word(), owner: flag(), isOpen: flag(), payload, procedures: new Map() };
    this.timers.set(timer, added);
    return added;
  }

  private run(code: Code, timer: Timer, action: Probe<unknown>["action"], running: Running): void {
    const { isOpen } = running;
    const overlap = this.overlaps.get(timer.nodes[0]);
    if (action === "open") overlap?.open(code, running.payload);
    else if (action === "close") overlap?.close(code);
    else if (action === "mark") this.mark(code, timer, running);
    else if (action === "begin") this.begin(code, timer, running);
    else if (action === "begin-once")
      code.when(code.not(code.load(isOpen)), () => this.begin(code, timer, running));
    else if (timer.endsTogether) this.end(code, timer, running);
    else code.when(code.load(isOpen), () => this.end(code, timer, running));
    if (!timer.endsTogether) code.store(isOpen, this.declare.boolean(action !== "end"));
  }

  /** The timer's node inside the current one. */
  private innerNode(code: Code, { nodes }: Timer): Operand {
    const byParent = nodes.map((inner): [number, number] => [this.nodes[inner].parent, inner]);
    return lookUp(code, code.load(this.current), byParent);
  }

  private mark(code: Code, timer: Timer, { payload }: Running): void {
    const [node, elected] = [this.innerNode(code, timer), code.elect()];
    this.addTo(code, "count", timer, node, code.select(elected, 1, 0));
    if (!this.timeline) return;
    const time = this.clock.sinceEntry(code, this.clock.now(code));
    this.timeline.records.write(code, elected, { node, begin: time, end: time, payload });
  }

  private begin(code: Code, timer: Timer, { start, owner, payload }: Running): void {
    const [node, elected] = [this.innerNode(code, timer), code.elect()];
    code.store(this.current, node);
    code.store(owner, elected);
    this.addTo(code, "count", timer, node, code.select(elected, 1, 0));
    // Whichever lane leaves first writes the visit's record.
    if (payload && !timer.endsTogether)
      code.store(payload.value, code.sumOverLanes(code.select(elected, code.load(payload.value), 0)));
    code.store(start, this.clock.now(code));
  }

  private end(code: Code, timer: Timer, { start, owner, payload }: Running): void {
    const now = this.clock.now(code);
    const node = timer.nodes.length === 1 ? timer.nodes[0] : code.load(this.current);
    const begun = code.load(start);
    const elected = timer.endsTogether ? code.load(owner) : code.elect();
    code.store(this.share, code.select(elected, this.clock.elapsed(code, begun, now), 0));
    code.store(this.recordKind, RecordKind.zone);
    if (!timer.endsTogether) this.discountEarlierLeavers(code, elected, node, now);
    this.addTo(code, "total", timer, node, code.load(this.share));
    this.timeline?.records.write(code, elected, {
      kind: code.load(this.recordKind),
      node,
      begin: this.clock.sinceEntry(code, begun),
      end: this.clock.sinceEntry(code, now),
      payload,
    });
    const parents = timer.nodes.map((inner): [number, number] => [inner, this.nodes[inner].parent]);
    code.store(this.current, lookUp(code, node, parents));
  }

  /**
   * A visit lasts until its last lane leaves, and no lane knows whether it is the last. So each one that
   * leaves adds only the time since the one before, which it finds in the record's still unused total.
   */
  private discountEarlierLeavers(code: Code, elected: Value, node: Operand, now: Value): void {
    code.when(code.and(elected, code.load(this.stream.recorded)), () => {
      const word = code.add(code.multiply(node, 2), Stream.counters + 1);
      const leftAt = this.clock.sinceEntry(code, now);
      const before = this.memory.raiseRecordWord(code, code.load(this.stream.position), word, leftAt);
      const fresh = code.subtract(leftAt, code.min(before, leftAt));
      code.when(code.less(fresh, code.load(this.share)), () => {
        code.store(this.share, fresh);
        code.store(this.recordKind, RecordKind.zoneExtension);
      });
    });
  }

  /** Separate scalars and selects, because drivers move an indexed array to memory. */
  private addTo(code: Code, field: "count" | "total", timer: Timer, node: Operand, amount: Value) {
    for (const candidate of timer.nodes) {
      const part = timer.nodes.length === 1 ? amount : code.select(code.equal(node, candidate), amount, 0);
      code.increase(this.counters[candidate][field], part);
    }
  }
}

/** The value that `table` gives for `key`, which is known to be in it. */
function lookUp(code: Code, key: Operand, [first, ...rest]: readonly [number, number][]): Operand {
  return rest.reduce<Operand>((found, [from, to]) => code.select(code.equal(key, from), to, found), first[1]);
}
