/**
 * The probes in which one work-item reads the clock for its stream. That is the first, the leader. At a parted site on
 * a GPU, it is the lowest lane that is there.
 */

import type { Timer } from "../../../planner/timers.js";
import { highTotalAt, NoRecord, shiftUnit } from "../../../records/launch-buffer.js";
import { detailOfPart, Part, RecordKind, Stream, tagOf, Zone } from "../../../records/layout.js";
import { isParted, type OpenclPlan } from "../../common/parted.js";
import type { Code, Operand, Value, Variable } from "../core/code.js";
import type { BufferAccess } from "./buffer.js";
import { type ItemState, Running, Shared, wordAt } from "./item-state.js";
import { whileLoop } from "./probe-function.js";
import { elapsed, excessBits, negated, shiftedRight, type Wide } from "./wide.js";

/** What the code of one probe works with. */
export interface Scene {
  readonly buffer: BufferAccess;
  readonly position: Value;
  readonly state: Value;
  readonly timer: Timer;
  readonly payload: Value | undefined;
}

/** What `Running.open` holds for a site that nests. For one that overlaps, it counts the visits that are held. */
const Open = { no: 0, passing: 1, timing: 2 } as const;

interface Visit {
  readonly part: number;
  readonly node: Operand;
  /** Since the stream's entry. */
  readonly first: Wide;
  readonly last: Wide;
  readonly payload?: { readonly isGiven: Value; readonly value: Value } | undefined;
}

export class LeaderProbes {
  constructor(
    private readonly plan: OpenclPlan<unknown>,
    private readonly layout: ItemState,
    private readonly scene: Scene,
    private readonly code: Code = scene.buffer.code,
    private readonly settings = scene.buffer.runtime.settings,
  ) {}

  begin(): void {
    const { code, scene } = this;
    this.layout.enter(code, scene.state, scene.timer);
    const times = this.isChosen();
    code.store(this.field(Running.open), code.select(times, Open.timing, Open.passing));
    code.when(times, () => {
      if (this.keepsPayload) {
        code.store(this.field(Running.hasPayload), Number(scene.payload !== undefined));
        code.store(this.field(Running.payload), scene.payload ?? 0);
      }
      const { low, high } = this.now();
      code.store(this.field(Running.start), low);
      code.store(this.field(Running.start + 1), high);
    });
  }

  end(): void {
    const { code, scene } = this;
    const times = code.equal(code.load(this.field(Running.open)), Open.timing);
    code.store(this.field(Running.open), Open.no);
    const node = this.layout.leave(code, scene.state, scene.timer);
    this.withRecord(times, () => {
      const now = this.now();
      const [low, high] = [0, 1].map((half) => code.load(this.field(Running.start + half)));
      this.count(node);
      this.addToTotal(node, this.elapsed({ low, high }, now));
      if (!this.settings.timeline) return;
      const [first, last] = [{ low, high }, now].map((reading) => this.sinceEntry(reading));
      this.write({ part: Part.whole, node, first, last, payload: this.keptPayload() });
    });
  }

  mark(): void {
    const { node } = this.layout.next(this.code, this.scene.state, this.scene.timer);
    this.withRecord(this.isChosen(), () => {
      this.count(node);
      if (this.settings.timeline) this.writeInstant(Part.whole, node, this.sinceEntry(this.now()));
    });
  }

  /** `planner/overlaps.ts` explains this and the next. */
  open(): void {
    const [node] = this.scene.timer.nodes;
    this.withRecord(this.isChosen(), () => {
      this.code.increase(this.field(Running.open), 1);
      this.count(node);
      const time = this.sinceEntry(this.now());
      this.addToTotal(node, negated(this.code, time));
      if (this.settings.timeline) this.writeInstant(Part.opening, node, time);
    });
  }

  close(): void {
    this.code.when(this.holdsAny(), () => this.closeOldest());
  }

  closeAll(): void {
    whileLoop(
      this.code,
      () => this.holdsAny(),
      () => this.closeOldest(),
    );
  }

  private holdsAny(): Value {
    return this.code.less(0, this.code.load(this.field(Running.open)));
  }

  private closeOldest(): void {
    const [node] = this.scene.timer.nodes;
    const time = this.sinceEntry(this.now());
    this.code.increase(this.field(Running.open), -1);
    this.addToTotal(node, time);
    if (this.settings.timeline) this.writeInstant(Part.closing, node, time);
  }

  /** Without parted sites, all but the leader are idle. */
  private isChosen(): Value {
    const { code, scene, plan } = this;
    const isWanted = code.less(scene.position, NoRecord.idle);
    if (plan.parted.size === 0) return isWanted;
    const { runtime } = scene.buffer;
    return code.and(isWanted, isParted(plan, scene.timer) ? runtime.elect(code) : runtime.isLeader(code));
  }

  /** In a stream that found no room, the visit counts as dropped. */
  private withRecord(times: Value, use: () => void): void {
    const { code, scene } = this;
    const drop = this.settings.timeline ? () => scene.buffer.countDropped() : undefined;
    code.when(times, () => code.when(code.less(scene.position, NoRecord.wanted), use, drop));
  }

  private count(node: Operand): void {
    const { buffer, position } = this.scene;
    buffer.add(buffer.field(position, this.counterOf(node)), 1);
  }

  private addToTotal(node: Operand, cycles: Wide): void {
    const { code } = this;
    const { buffer, position } = this.scene;
    const [low, high] = [
      code.add(this.counterOf(node), 1),
      code.subtract(highTotalAt(this.plan.slots, 0), node),
    ];
    buffer.addWide(buffer.field(position, low), buffer.field(position, high), cycles);
  }

  private counterOf(node: Operand): Value {
    return this.code.add(this.code.multiply(node, 2), Stream.counters);
  }

  private writeInstant(part: number, node: Operand, time: Wide): void {
    const { payload: value } = this.scene;
    const payload = value && { isGiven: this.code.declare.boolean(true), value };
    this.write({ part, node, first: time, last: time, payload });
  }

  private write({ part, node, first, last, payload }: Visit): void {
    const { code } = this;
    const { buffer, position } = this.scene;
    const shift = excessBits(code, last);
    const details = code.bitOr(code.multiply(node, tagOf(0, 0, 1)), code.multiply(shift, shiftUnit));
    const begin = shiftedRight(code, first, shift);
    const fill = (slot: Value, kind: number, lastWord: Operand) => {
      buffer.write(slot, Zone.stream, position);
      buffer.write(slot, Zone.begin, begin);
      buffer.write(slot, Zone.end, lastWord);
      buffer.write(slot, Zone.tag, code.bitOr(tagOf(RecordKind.zone, 0, detailOfPart(kind, 0)), details));
    };
    const end = part === Part.whole ? shiftedRight(code, last, shift) : buffer.runtime.lane(code);
    const extra = payload ? code.select(payload.isGiven, 1, 0) : 0;
    buffer.claim(code.add(extra, 1), (slot) => {
      if (payload) code.when(payload.isGiven, () => fill(slot, Part.payload, payload.value));
      fill(code.add(slot, extra), part, end);
    });
  }

  private get keepsPayload(): boolean {
    return this.settings.timeline && this.scene.timer.hasPayload;
  }

  private keptPayload(): Visit["payload"] {
    if (!this.keepsPayload) return undefined;
    const [isGiven, value] = [Running.hasPayload, Running.payload].map((at) =>
      this.code.load(this.field(at)),
    );
    return { isGiven: this.code.equal(isGiven, 1), value };
  }

  /** A lane cannot count on what another has written to the record. */
  private sinceEntry(reading: Wide): Wide {
    const { code } = this;
    const { buffer, position, state } = this.scene;
    if (this.settings.stream === "work_group" || this.plan.parted.size === 0)
      return this.elapsed(buffer.read(position, Stream.cycles), reading);
    const [low, high] = [0, 1].map((half) => code.load(wordAt(code, state, Shared.entry + half)));
    return this.elapsed({ low, high }, reading);
  }

  private field(offset: number): Variable {
    return this.layout.field(this.code, this.scene.state, this.scene.timer, offset);
  }

  private now(): Wide {
    return this.scene.buffer.runtime.readClock(this.code, this.settings.clocks.cycle);
  }

  private elapsed(from: Wide, to: Wide): Wide {
    return elapsed(this.code, from, to, this.settings.cycleBits);
  }
}
