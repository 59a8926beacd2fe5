/**
 * How each work-item times its own pieces of parted sites on a CPU. `../../common/parted.ts` explains it, and
 * `device/opencl/probes/each-item.cl` is the same in OpenCL C.
 *
 * One thread runs the group, but Intel's runtime takes many work-items through each instruction, even in a function that
 * is not inlined. So a shared word changes atomically, unless all would write the same.
 */

import { kernelNode } from "../../../planner/tree.js";
import {
  Chunk,
  highTotalAt,
  latestReading,
  NoRecord,
  Sum,
  SumFlag,
  Tally,
  talliesAt,
} from "../../../records/launch-buffer.js";
import { RecordKind, Stream, tagOf } from "../../../records/layout.js";
import type { OpenclPlan } from "../../common/parted.js";
import type { Code, Operand, Value, Variable } from "../core/code.js";
import { MemoryAccess, Op } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";
import { BufferAccess } from "./buffer.js";
import { wordAt } from "./item-state.js";
import { addProbeFunction, Inlining, whileLoop } from "./probe-function.js";
import type { Runtime } from "./runtime.js";
import { elapsed, negated, sumOf, type Wide } from "./wide.js";

/** Offsets in a work-item's words for this. Their address leaves the kernel, so they stand apart from its state. */
const Item = {
  clock: 0,
  /** How many it has passed, and whether it has begun or ended a piece since the last. */
  barriers: 2,
  hasMoved: 3,
  /** The search for a visit's `Sum`: the chunk that it is at, and the first visit in that. Then its result. */
  chunk: 4,
  firstVisit: 5,
  sum: 6,
  /** By node, the visit after the last that it has begun a piece of. */
  begun: 7,
} as const;

export const itemWords = (nodeCount: number) => Item.begun + nodeCount;

/** The first parameters of every procedure. */
export interface Owner {
  readonly buffer: Value;
  readonly position: Value;
  readonly item: Value;
}

type Name = "begin" | "end" | "takeTime" | "findSum";

/** The procedures of one kernel. */
export class Pieces {
  private readonly procedures = new Map<Name, Id>();

  constructor(
    readonly runtime: Runtime,
    readonly plan: OpenclPlan<unknown>,
  ) {}

  /** `flags` are `SumFlag`s. */
  begin(code: Code, owner: Owner, node: Operand, parent: Operand, flags: number, payload?: Value): void {
    this.call(code, "begin", owner, node, parent, flags | (payload ? SumFlag.hasPayload : 0), payload ?? 0);
  }

  /** Ends the oldest of the node's last `open` pieces. */
  end(code: Code, owner: Owner, node: Operand, open: Operand): void {
    this.call(code, "end", owner, node, open);
  }

  pause(code: Code, owner: Owner, isBarrier: boolean): void {
    const hasMoved = wordAt(code, owner.item, Item.hasMoved);
    code.when(code.equal(code.load(hasMoved), 1), () => this.call(code, "takeTime", owner));
    if (!isBarrier) return;
    code.store(hasMoved, 0);
    code.increase(wordAt(code, owner.item, Item.barriers), 1);
  }

  call(code: Code, name: Name, { buffer, position, item }: Owner, ...operands: Operand[]): void {
    const values = [buffer, position, item, ...operands.map((operand) => code.declare.value(operand))];
    const procedure = this.procedures.get(name) ?? this.addProcedure(code, name, values);
    this.procedures.set(name, procedure);
    code.apply(Op.FunctionCall, code.declare.void, { id: procedure, type: 0 }, ...values);
  }

  private addProcedure({ declare }: Code, name: Name, values: readonly Value[]): Id {
    const types = values.map(({ type }) => type);
    return addProbeFunction(declare, types, Inlining.never, (code, [buffer, position, item, ...rest]) => {
      const piece = new Piece(this, code, { buffer, position, item });
      code.when(code.less(position, NoRecord.wanted), () => piece[name](rest));
    });
  }
}

/** The body of one procedure. */
class Piece {
  private readonly buffer: BufferAccess;
  private readonly hasSums: boolean;

  constructor(
    private readonly pieces: Pieces,
    private readonly code: Code,
    private readonly owner: Owner,
  ) {
    this.buffer = new BufferAccess(code, pieces.runtime, owner.buffer);
    this.hasSums = pieces.runtime.settings.timeline;
  }

  begin([node, parent, flags, payload]: Value[]): void {
    const { code } = this;
    const lacks = (flag: number) => code.equal(code.bitAnd(flags, flag), 0);
    const counter = this.inRecord(this.counterOf(node));
    const count = this.load(counter);
    const least = code.select(lacks(SumFlag.overlaps), this.firstOpenVisit(node, count), 0);
    const visit = code.max(code.load(this.begun(node)), least);
    code.store(this.begun(node), code.add(visit, 1));
    code.when(code.equal(visit, count), () => {
      const isFirst = code.equal(this.buffer.raise(counter, code.add(visit, 1)), visit);
      if (this.hasSums) code.when(isFirst, () => this.startSum(node, visit, parent, flags, payload));
    });
    if (!this.hasSums) {
      code.when(lacks(SumFlag.isMark), () => this.addToTotal(node, negated(code, this.move())));
      return;
    }
    const sum = this.sumOf(node, visit);
    const clock = this.move();
    code.when(lacks(SumFlag.isMark), () => this.addToTotal(node, negated(code, clock)));
    this.addToSum(sum, Sum.begins, clock);
  }

  end([node, open]: Value[]): void {
    const { code } = this;
    const clock = this.move();
    this.addToTotal(node, clock);
    if (!this.hasSums) return;
    this.addToSum(this.sumOf(node, code.subtract(code.load(this.begun(node)), open)), Sum.ends, clock);
  }

  /**
   * Puts all the time that no other work-item has taken on this one's clock. Of several in one vector, only the first
   * finds the word unchanged, and the others are spared a reading.
   */
  takeTime(): void {
    const { code } = this;
    const [latestLow, latestHigh] = [this.inRecord(latestReading), this.inRecord(latestReading + 1)];
    const low = this.load(latestLow);
    code.when(this.buffer.replace(latestLow, low, code.add(low, 1)), () => {
      const now = this.now();
      const clock = sumOf(code, this.clock(), this.elapsed({ low, high: this.load(latestHigh) }, now));
      code.store(this.own(Item.clock), clock.low);
      code.store(this.own(Item.clock + 1), clock.high);
      this.store(latestLow, now.low);
      this.store(latestHigh, now.high);
    });
  }

  /** The chunk whose first visit is N has N + 1 of them. */
  findSum([node, visit]: Value[]): void {
    const { code } = this;
    const [chunk, firstVisit] = [this.own(Item.chunk), this.own(Item.firstVisit)];
    const nextFirst = () => code.add(code.multiply(code.load(firstVisit), 2), 1);
    const hasRoom = () => code.less(code.load(chunk), NoRecord.wanted);
    code.store(firstVisit, 0);
    this.follow(this.tally(node, Tally.link));
    whileLoop(
      code,
      () => code.and(hasRoom(), code.not(code.less(visit, nextFirst()))),
      () => {
        code.store(firstVisit, nextFirst());
        this.follow(this.buffer.field(code.load(chunk), Chunk.link));
      },
    );
    const offset = code.add(
      code.multiply(code.subtract(visit, code.load(firstVisit)), Sum.slots),
      Chunk.slots,
    );
    code.store(
      this.own(Item.sum),
      code.select(hasRoom(), code.add(code.load(chunk), offset), NoRecord.wanted),
    );
  }

  private follow(link: Variable): void {
    const { code } = this;
    code.when(code.equal(this.load(link), 0), () => {
      const sums = code.add(code.load(this.own(Item.firstVisit)), 1);
      this.buffer.claim(
        code.add(code.multiply(sums, Sum.slots), Chunk.slots),
        (position) => this.buffer.replace(link, 0, position),
        () => this.buffer.replace(link, 0, NoRecord.wanted),
      );
    });
    code.store(this.own(Item.chunk), this.load(link));
  }

  private sumOf(node: Value, visit: Value): Value {
    this.pieces.call(this.code, "findSum", this.owner, node, visit);
    return this.code.load(this.own(Item.sum));
  }

  private startSum(node: Value, visit: Value, parent: Value, flags: Value, payload: Value): void {
    const sum = this.sumOf(node, visit);
    this.code.when(
      this.code.less(sum, NoRecord.wanted),
      () => this.nameSum(sum, node, parent, flags, payload),
      () => this.buffer.countDropped(),
    );
  }

  private nameSum(sum: Value, node: Value, parent: Value, flags: Value, payload: Value): void {
    const { code, buffer } = this;
    const tag = code.bitOr(code.multiply(node, tagOf(0, 0, 1)), RecordKind.zone | SumFlag.isSum);
    const first = this.elapsed(buffer.read(this.owner.position, Stream.cycles), this.now());
    buffer.write(sum, Sum.tag, code.bitOr(tag, flags));
    buffer.write(sum, Sum.stream, this.owner.position);
    buffer.write(sum, Sum.first, first.low, first.high);
    buffer.write(sum, Sum.payload, payload);
    code.when(code.not(code.equal(parent, kernelNode)), () => {
      const outer = code.load(this.begun(parent));
      code.when(code.less(0, outer), () =>
        buffer.write(sum, Sum.enclosing, this.sumOf(parent, code.subtract(outer, 1))),
      );
    });
  }

  /** No piece joins a visit from before the latest barrier. */
  private firstOpenVisit(node: Value, count: Value): Value {
    const { code } = this;
    const barriers = code.load(this.own(Item.barriers));
    const [seen, earlier] = [this.tally(node, Tally.barriers), this.tally(node, Tally.earlier)];
    code.when(code.not(code.equal(this.load(seen), barriers)), () => {
      this.store(seen, barriers);
      this.store(earlier, count);
    });
    return this.load(earlier);
  }

  private move(): Wide {
    this.code.store(this.own(Item.hasMoved), 1);
    this.takeTime();
    return this.clock();
  }

  private clock(): Wide {
    return { low: this.code.load(this.own(Item.clock)), high: this.code.load(this.own(Item.clock + 1)) };
  }

  /** As for zones that overlap, a total is the sum of the ends less that of the begins. */
  private addToTotal(node: Value, amount: Wide): void {
    const { code } = this;
    const high = code.subtract(highTotalAt(this.pieces.plan.slots, 0), node);
    this.add(this.inRecord(code.add(this.counterOf(node), 1)), this.inRecord(high), amount);
  }

  private addToSum(sum: Value, field: number, amount: Wide): void {
    const { code, buffer } = this;
    code.when(code.less(sum, NoRecord.wanted), () =>
      this.add(buffer.field(sum, field), buffer.field(sum, field + 1), amount),
    );
  }

  /** Most work-items of a vector have no time on their clocks. */
  private add(low: Variable, high: Variable, amount: Wide): void {
    const { code } = this;
    code.when(code.less(0, code.bitOr(amount.low, amount.high)), () =>
      this.buffer.addWide(low, high, amount),
    );
  }

  private now(): Wide {
    const { runtime } = this.pieces;
    return runtime.readClock(this.code, runtime.settings.clocks.cycle);
  }

  private elapsed(from: Wide, to: Wide): Wide {
    return elapsed(this.code, from, to, this.pieces.runtime.settings.cycleBits);
  }

  private counterOf(node: Value): Value {
    return this.code.add(this.code.multiply(node, 2), Stream.counters);
  }

  private tally(node: Value, field: number): Variable {
    const first = talliesAt(this.pieces.plan.nodes.length);
    return this.inRecord(this.code.add(this.code.multiply(node, Tally.words), first + field));
  }

  private begun(node: Value): Variable {
    return this.own(this.code.add(node, Item.begun));
  }

  private own(offset: Operand): Variable {
    return wordAt(this.code, this.owner.item, offset);
  }

  private inRecord(offset: Operand): Variable {
    return this.buffer.field(this.owner.position, offset);
  }

  /** Work-items share the record without a barrier, which a compiler need not expect. */
  private load({ id, holds }: Variable): Value {
    return this.code.result(Op.Load, holds, id, MemoryAccess.Volatile);
  }

  private store({ id }: Variable, value: Operand): void {
    this.code.emit(Op.Store, id, this.code.declare.value(value).id, MemoryAccess.Volatile);
  }
}
