/**
 * The device code that writes the records of a timeline.
 *
 * Each lane that is ever elected fills chunks of its own. One cursor for the sub-group would go stale in the lanes that
 * a branch leaves out, and a fixed share per stream would drop zones in a half-empty ring.
 */

import { detailOfPart, Part, RecordKind, tagOf, Zone } from "../../../records/layout.js";
import type { Code, Declarations, Operand, Value, Variable } from "../core/code.js";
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

/** The payload of a timer's latest begin, which may have had none. */
export interface HeldPayload {
  readonly value: Variable;
  readonly isGiven: Variable;
}

export interface ZoneRecord {
  readonly kind?: Operand;
  readonly part?: number;
  readonly node: Operand;
  readonly begin: Value;
  readonly end: Value;
  readonly payload?: HeldPayload | undefined;
}

/** A lane's first claim for zone records, in slots. Each further one doubles, up to the largest. */
const firstChunk = 2;
const largestChunk = 32;

export class ZoneRecords {
  /** How many records this lane could not write. */
  readonly dropped: Variable;
  private readonly chunk: { next: Variable; left: Variable; size: Variable };

  constructor(
    declare: Declarations,
    private readonly memory: DeviceMemory,
    private readonly stream: StreamState,
    private readonly kernel: number,
  ) {
    this.dropped = declare.variable(0);
    this.chunk = { next: declare.variable(0), left: declare.variable(0), size: declare.variable(firstChunk) };
  }

  /** In the lanes that are `isWriter`. */
  write(code: Code, isWriter: Value, record: ZoneRecord): void {
    const { kind = RecordKind.zone, node, begin, payload } = record;
    code.when(code.and(isWriter, code.load(this.stream.wanted)), () => {
      if (payload) {
        // An extension belongs to a visit that has its payload already.
        code.when(code.and(code.load(payload.isGiven), code.equal(kind, RecordKind.zone)), () =>
          this.writeSlot(code, { part: Part.payload, node, begin, end: code.load(payload.value) }),
        );
      }
      this.writeSlot(code, record);
    });
  }

  private writeSlot(code: Code, { kind = RecordKind.zone, part = Part.whole, node, begin, end }: ZoneRecord) {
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
      words[Zone.tag] = code.bitOr(code.bitOr(kind, nodeBits), tagOf(0, this.kernel, detailOfPart(part, 0)));
      words[Zone.stream] = code.load(this.stream.position);
      words[Zone.begin] = begin;
      words[Zone.end] = end;
      this.memory.writeRecord(code, code.load(next), words);
      code.increase(next, 1);
      code.increase(left, -1);
    };
    code.when(code.less(0, code.load(left)), write, () => code.increase(this.dropped, 1));
  }
}
