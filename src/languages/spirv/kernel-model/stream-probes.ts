/** The device code that times a stream's life and writes its record. One work-item, the leader, does both. */

import { RecordKind, Stream, slotWords, streamWords, tagOf } from "../../../probes/layout.js";
import type { Code, Declarations, Value, Variable } from "../code.js";
import { BufferAccess } from "./buffer.js";
import type { Reading, Runtime } from "./runtime.js";
import type { KernelModelSettings } from "./settings.js";

/** What a work-item has instead of its record's position. No buffer has so many slots. */
export const NoRecord = {
  /** It leads a stream that is wanted, but not yet claimed or without room. */
  wanted: 0xfffffffe,
  idle: 0xffffffff,
} as const;

/** All that a probe needs to know. A function with probes takes it as its last two parameters. */
export interface Context {
  readonly buffer: Value;
  position: Value;
}

export const newVariable = ({ editor, uint }: Declarations): Variable => ({
  id: editor.newId(),
  holds: uint,
});

interface Readings {
  readonly steady: Reading | null;
  readonly cycle: Reading;
}

export class StreamProbes {
  private readonly position: Variable;
  /** The cycle clock's two words, and then the steady clock's if that is another. */
  private readonly entry: Variable[];
  private readonly slots: number;

  constructor(
    declare: Declarations,
    private readonly runtime: Runtime,
    private readonly settings: KernelModelSettings,
    private readonly nodeCount: number,
  ) {
    this.position = newVariable(declare);
    this.entry = Array.from({ length: 4 }, () => newVariable(declare));
    this.slots = streamWords(nodeCount) / slotWords;
  }

  get variables(): Variable[] {
    return [this.position, ...this.entry];
  }

  /** Gives the context's `position`. */
  enter(code: Code, pointer: Value): Value {
    const { runtime } = this;
    const buffer = new BufferAccess(code, runtime, pointer);
    code.store(this.position, NoRecord.idle);
    runtime.gather(code);
    code.when(code.and(runtime.isLeader(code), buffer.exists()), () => {
      code.when(this.isWanted(code), () => {
        code.store(this.position, NoRecord.wanted);
        // Zones add up in their stream's record, so it is claimed first. Without them, nothing waits on memory.
        if (this.nodeCount === 0) this.keep(code, this.readClocks(code));
        else this.claim(code, buffer, (position) => this.open(code, buffer, position));
      });
    });
    runtime.gather(code);
    return code.load(this.position);
  }

  /** No barrier follows: the work-group has nothing left to run. */
  exit(code: Code, context: Context): void {
    const buffer = new BufferAccess(code, this.runtime, context.buffer);
    this.runtime.gather(code);
    const hasWork = code.less(context.position, this.nodeCount > 0 ? NoRecord.wanted : NoRecord.idle);
    code.when(hasWork, () => {
      const exit = this.readClocks(code);
      if (this.nodeCount > 0) {
        this.close(code, buffer, context.position, exit);
        return;
      }
      this.claim(code, buffer, (position) => {
        this.writeEntry(buffer, position, this.kept(code));
        this.close(code, buffer, position, exit);
      });
    });
  }

  private isWanted(code: Code): Value {
    const { everyGroup } = this.settings;
    if (everyGroup === 1) return code.declare.boolean(true);
    const [x, y, z] = this.runtime.triple(code, "WorkgroupId");
    const [width, height] = this.runtime.triple(code, "NumWorkgroups");
    const index = code.add(x, code.multiply(width, code.add(y, code.multiply(height, z))));
    return code.equal(code.modulo(index, everyGroup), 0);
  }

  /** Work-group 0 is always wanted, and reports the grid even if the buffer is full. */
  private claim(code: Code, buffer: BufferAccess, use: (position: Value) => void): void {
    const [x, y, z] = this.runtime.triple(code, "WorkgroupId");
    code.when(code.equal(code.bitOr(x, code.bitOr(y, z)), 0), () => {
      buffer.reportGrid(this.runtime.triple(code, "NumWorkgroups"));
    });
    buffer.claim(this.slots, use);
  }

  private open(code: Code, buffer: BufferAccess, position: Value): void {
    code.store(this.position, position);
    buffer.write(position, Stream.id, position);
    this.writeEntry(buffer, position, this.readClocks(code));
  }

  /** Until the exit, `Stream.cycles` holds the entry's reading. */
  private writeEntry(buffer: BufferAccess, position: Value, { steady, cycle }: Readings): void {
    if (steady) buffer.write(position, Stream.steadyEntry, steady.low, steady.high);
    buffer.write(position, Stream.cycles, cycle.low, cycle.high);
  }

  private close(code: Code, buffer: BufferAccess, position: Value, { steady, cycle }: Readings): void {
    const [low, high] = [0, 1].map((half) => code.load(buffer.field(position, Stream.cycles + half)));
    const borrow = code.select(code.less(cycle.low, low), 1, 0);
    const elapsed = [code.subtract(cycle.low, low), code.subtract(code.subtract(cycle.high, high), borrow)];
    buffer.write(position, Stream.cycles, ...elapsed);
    if (steady) buffer.write(position, Stream.steadyExit, steady.low, steady.high);
    buffer.write(position, Stream.group, ...this.runtime.triple(code, "WorkgroupId"));
    buffer.write(position, Stream.subGroup, this.runtime.subGroup(code));
    buffer.write(position, Stream.unit, this.runtime.unit(code));
    buffer.write(position, Stream.tag, tagOf(RecordKind.stream, 0, this.slots));
  }

  /** The same order at entry and exit, so that both clocks measure equally long intervals. */
  private readClocks(code: Code): Readings {
    const { clocks } = this.settings;
    const steady = clocks.steady && this.runtime.readClock(code, clocks.steady);
    return {
      steady,
      cycle: (clocks.cycle === clocks.steady && steady) || this.runtime.readClock(code, clocks.cycle),
    };
  }

  private keep(code: Code, { steady, cycle }: Readings): void {
    const words = [cycle, ...(steady && steady !== cycle ? [steady] : [])].flatMap(({ low, high }) => [
      low,
      high,
    ]);
    for (const [index, word] of words.entries()) code.store(this.entry[index], word);
  }

  private kept(code: Code): Readings {
    const { clocks } = this.settings;
    const readingAt = (index: number) => ({
      low: code.load(this.entry[index]),
      high: code.load(this.entry[index + 1]),
    });
    const cycle = readingAt(0);
    return { cycle, steady: clocks.steady && (clocks.steady === clocks.cycle ? cycle : readingAt(2)) };
  }
}
