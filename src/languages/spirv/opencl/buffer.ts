/** The probes' view of a launch's buffer (see `records/launch-buffer.ts`). */

import { LaunchBuffer } from "../../../records/launch-buffer.js";
import { slotWords } from "../../../records/layout.js";
import type { Code, Operand, Value, Variable } from "../core/code.js";
import { Op, Scope } from "../core/grammar.generated.js";
import type { Runtime } from "./runtime.js";
import type { Wide } from "./wide.js";

const relaxed = 0;

/** Emits into one run of code, in which `pointer` is the buffer. */
export class BufferAccess {
  constructor(
    readonly code: Code,
    readonly runtime: Runtime,
    private readonly pointer: Value,
  ) {}

  exists(): Value {
    const { code, runtime } = this;
    const zero = { id: code.declare.editor.constant(Op.ConstantNull, runtime.size), type: runtime.size };
    return code.less(zero, code.apply(Op.ConvertPtrToU, runtime.size, this.pointer));
  }

  reportGrid(grid: readonly Value[]): void {
    for (const [axis, size] of grid.entries()) this.code.store(this.word(LaunchBuffer.grid + axis), size);
  }

  /** How many slots it has. */
  limit(): Value {
    return this.code.load(this.word(LaunchBuffer.limit));
  }

  /** For a launch whose records have fixed places, in place of all claims. */
  settle(usedSlots: Value, dropped: Wide): void {
    this.code.store(this.word(LaunchBuffer.cursor), usedSlots);
    this.code.store(this.word(LaunchBuffer.droppedLow), dropped.low);
    this.code.store(this.word(LaunchBuffer.droppedHigh), dropped.high);
  }

  /** Runs `use` with the position of `slots` in a row, or counts one record as dropped. */
  claim(slots: number, use: (position: Value) => void): void {
    const { code } = this;
    const cursor = this.word(LaunchBuffer.cursor);
    const limit = this.limit();
    const hasRoom = code.less(this.atomic(Op.AtomicLoad, cursor), limit);
    const position = this.add(cursor, code.select(hasRoom, slots, 0));
    const isPastLimit = code.less(limit, code.add(position, slots));
    code.when(
      code.and(hasRoom, code.not(isPastLimit)),
      () => use(position),
      () => this.countDropped(),
    );
  }

  countDropped(): void {
    const before = this.add(this.word(LaunchBuffer.droppedLow), 1);
    this.code.when(this.code.equal(before, -1), () => this.add(this.word(LaunchBuffer.droppedHigh), 1));
  }

  /** A word of the record at a claimed position. */
  field(position: Value, offset: Operand): Variable {
    const { code } = this;
    return this.word(code.add(code.add(code.multiply(position, slotWords), LaunchBuffer.records), offset));
  }

  write(position: Value, offset: number, ...values: Operand[]): void {
    for (const [index, value] of values.entries())
      this.code.store(this.field(position, offset + index), value);
  }

  read(position: Value, offset: number): Wide {
    const [low, high] = [0, 1].map((half) => this.code.load(this.field(position, offset + half)));
    return { low, high };
  }

  /** Gives what the word held. Where that is not used, a GPU does not wait for the memory. */
  add(target: Variable, amount: Operand): Value {
    return this.atomic(Op.AtomicIAdd, target, amount);
  }

  private word(index: Operand): Variable {
    const { code, runtime, pointer } = this;
    const offset = runtime.convert(code, code.declare.value(index), runtime.size);
    const { id } = code.apply(Op.InBoundsPtrAccessChain, pointer.type, pointer, offset);
    return { id, holds: code.declare.uint };
  }

  private atomic(opcode: number, { id, holds }: Variable, ...value: Operand[]): Value {
    return this.code.apply(opcode, holds, { id, type: this.pointer.type }, Scope.Device, relaxed, ...value);
  }
}
