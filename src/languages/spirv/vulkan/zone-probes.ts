/**
 * The device code of zones.
 *
 * A visit belongs to a sub-group, but variables belong to lanes, and a lane misses whatever happens while
 * it is inactive. So each visit is added up by one elected lane, and the lanes' sums meet at exit.
 */

import type { ProbeSettings } from "../../../planner/settings.js";
import type { Probe, Timer } from "../../../planner/timers.js";
import { kernelNode, type ZoneNode } from "../../../planner/tree.js";
import { RecordKind, Stream, tagOf, Zone } from "../../../records/layout.js";
import { spirvScopes } from "../core/clock-scopes.js";
import type { Code, Declarations, Operand, Value, Variable } from "../core/code.js";
import type { Id } from "../core/module.js";
import type { DeviceMemory } from "./device-memory.js";

/** What a stream's zones need to know about it. The entry probe sets these. */
export interface StreamState {
  /** The host wants this stream. */
  readonly wanted: Variable;
  /** It is wanted, and has room for its record at `position`. */
  readonly recorded: Variable;
  readonly position: Variable;
  readonly entryCycles: Variable;
}

/** One timer's variables, in every lane. */
interface Running {
  readonly start: Variable;
  /** This lane adds the visit up. */
  readonly owner: Variable;
  readonly isOpen: Variable;
}

/** A lane's first claim for zone records, in slots. Each further one doubles, up to the largest. */
const firstChunk = 2;
const largestChunk = 32;

export class ZoneProbes {
  /** The node whose zone is innermost. Drivers inline every call, and this folds to constants. */
  private readonly current: Variable;
  private readonly counters: { count: Variable; total: Variable }[];
  private readonly chunk: { next: Variable; left: Variable; size: Variable };
  private readonly dropped: Variable;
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
    private readonly settings: ProbeSettings & { readonly kernel: number },
  ) {
    const zero = () => declare.variable(0);
    this.current = declare.variable(kernelNode);
    this.counters = nodes.map(() => ({ count: zero(), total: zero() }));
    this.chunk = { next: zero(), left: zero(), size: declare.variable(firstChunk) };
    this.dropped = zero();
    this.share = zero();
    this.recordKind = zero();
    this.isMeant = declare.variable(declare.boolean(false));
  }

  /** Emits a call of the probe, for the lanes in which `condition` holds. The caller gains no branch. */
  call(code: Code, { timer, action }: Pick<Probe<unknown>, "timer" | "action">, condition?: Value): void {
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
  sumUp(code: Code): { counters: Value[]; dropped: Value | undefined } {
    const sum = (variable: Variable) => code.sumOverLanes(code.load(variable));
    return {
      counters: this.counters.flatMap(({ count, total }) => [sum(count), sum(total)]),
      dropped: this.settings.timeline ? sum(this.dropped) : undefined,
    };
  }

  private addTimer(timer: Timer) {
    const flag = () => this.declare.variable(this.declare.boolean(false));
    const added = { start: this.declare.variable(0), owner: flag(), isOpen: flag(), procedures: new Map() };
    this.timers.set(timer, added);
    return added;
  }

  private run(code: Code, timer: Timer, action: Probe<unknown>["action"], running: Running): void {
    const { isOpen } = running;
    if (action === "mark") this.mark(code, timer);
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

  private mark(code: Code, timer: Timer): void {
    const [node, elected] = [this.innerNode(code, timer), code.elect()];
    this.addTo(code, "count", timer, node, code.select(elected, 1, 0));
    if (!this.settings.timeline) return;
    const now = this.now(code);
    code.store(this.recordKind, RecordKind.zone);
    code.when(code.and(elected, code.load(this.stream.wanted)), () => this.record(code, node, now, now));
  }

  private begin(code: Code, timer: Timer, { start, owner }: Running): void {
    const [node, elected] = [this.innerNode(code, timer), code.elect()];
    code.store(this.current, node);
    code.store(owner, elected);
    this.addTo(code, "count", timer, node, code.select(elected, 1, 0));
    code.store(start, this.now(code));
  }

  private end(code: Code, timer: Timer, { start, owner }: Running): void {
    const now = this.now(code);
    const node = timer.nodes.length === 1 ? timer.nodes[0] : code.load(this.current);
    const begun = code.load(start);
    const elected = timer.endsTogether ? code.load(owner) : code.elect();
    code.store(this.share, code.select(elected, this.elapsed(code, begun, now), 0));
    code.store(this.recordKind, RecordKind.zone);
    if (!timer.endsTogether) this.discountEarlierLeavers(code, elected, node, now);
    this.addTo(code, "total", timer, node, code.load(this.share));
    if (this.settings.timeline) {
      code.when(code.and(elected, code.load(this.stream.wanted)), () => this.record(code, node, begun, now));
    }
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
      const leftAt = this.sinceEntry(code, now);
      const before = this.memory.raiseRecordWord(code, code.load(this.stream.position), word, leftAt);
      const fresh = code.subtract(leftAt, code.min(before, leftAt));
      code.when(code.less(fresh, code.load(this.share)), () => {
        code.store(this.share, fresh);
        code.store(this.recordKind, RecordKind.zoneExtension);
      });
    });
  }

  /**
   * Each lane that is ever elected fills chunks of its own. One cursor for the sub-group would go stale in
   * the lanes that a branch leaves out, and a fixed share per stream would drop zones in a half-empty ring.
   */
  private record(code: Code, node: Operand, begun: Value, now: Value): void {
    const { next, left, size } = this.chunk;
    code.when(code.and(code.equal(code.load(left), 0), code.load(this.stream.recorded)), () => {
      const slots = code.load(size);
      const { position, fits } = this.memory.claim(code, slots);
      code.store(next, position);
      code.store(left, code.select(fits, slots, 0));
      code.store(size, code.min(code.multiply(slots, 2), largestChunk));
    });
    const write = () => {
      const nodeBits = code.multiply(node, tagOf(0, 0, 1));
      const words = [];
      words[Zone.tag] = code.bitOr(code.bitOr(code.load(this.recordKind), nodeBits), this.kernelBits);
      words[Zone.stream] = code.load(this.stream.position);
      words[Zone.begin] = this.sinceEntry(code, begun);
      words[Zone.end] = this.sinceEntry(code, now);
      this.memory.writeRecord(code, code.load(next), words);
      code.increase(next, 1);
      code.increase(left, -1);
    };
    code.when(code.less(0, code.load(left)), write, () => code.increase(this.dropped, 1));
  }

  private get kernelBits(): number {
    return tagOf(0, this.settings.kernel, 0);
  }

  /** Separate scalars and selects, because drivers move an indexed array to memory. */
  private addTo(code: Code, field: "count" | "total", timer: Timer, node: Operand, amount: Value) {
    for (const candidate of timer.nodes) {
      const part = timer.nodes.length === 1 ? amount : code.select(code.equal(node, candidate), amount, 0);
      code.increase(this.counters[candidate][field], part);
    }
  }

  private now(code: Code): Value {
    return code.readClock(spirvScopes[this.settings.clocks.cycle]).low;
  }

  private sinceEntry(code: Code, reading: Value): Value {
    return this.elapsed(code, code.load(this.stream.entryCycles), reading);
  }

  private elapsed(code: Code, from: Value, to: Value): Value {
    const difference = code.subtract(to, from);
    const { cycleBits } = this.settings;
    return cycleBits < 32 ? code.bitAnd(difference, 2 ** cycleBits - 1) : difference;
  }
}

/** The value that `table` gives for `key`, which is known to be in it. */
function lookUp(code: Code, key: Operand, [first, ...rest]: readonly [number, number][]): Operand {
  return rest.reduce<Operand>((found, [from, to]) => code.select(code.equal(key, from), to, found), first[1]);
}
