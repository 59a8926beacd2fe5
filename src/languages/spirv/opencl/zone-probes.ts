/**
 * The device code of zones. A stream's leader times what it runs itself.
 *
 * Counts and totals add up in the stream's record, not in variables: across a barrier, a CPU runtime keeps
 * every variable once for each work-item, on a stack that a large work-group would overflow.
 */

import type { Probe, Timer } from "../../../planner/timers.js";
import { kernelNode, type ZoneNode } from "../../../planner/tree.js";
import { highTotalAt, shiftUnit, wideStreamSlots } from "../../../records/launch-buffer.js";
import { RecordKind, Stream, tagOf, Zone } from "../../../records/layout.js";
import type { Code, Declarations, Operand, Value, Variable } from "../core/code.js";
import { Op, StorageClass } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";
import { BufferAccess } from "./buffer.js";
import { addProbeFunction, Inlining } from "./probe-function.js";
import type { Runtime } from "./runtime.js";
import type { KernelModelSettings } from "./settings.js";
import { type Context, NoRecord } from "./stream-probes.js";
import { elapsed, excessBits, shiftedRight, type Wide } from "./wide.js";

/** One timer's variables, in the function that it times. */
export interface Running {
  /** The reading at which it began. */
  readonly low: Variable;
  readonly high: Variable;
  /** For `begin-once`. A single work-item passes one end for each begin, so an end need not look. */
  readonly isOpen: Variable;
}

/** No marker reaches these modules, so none is a `mark`. */
type Action = Probe<unknown>["action"];

/** Until the stream ends, this word of its record holds the innermost open node, counted from `kernelNode`. */
const currentNode = Stream.unit;

export class ZoneProbes {
  private readonly procedures = new Map<Timer, Map<Action, Id>>();
  /** Only a timer with several nodes needs to know which node is open around it. */
  private readonly tracksNodes: boolean;

  constructor(
    private readonly declare: Declarations,
    private readonly runtime: Runtime,
    private readonly settings: KernelModelSettings,
    private readonly nodes: readonly ZoneNode[],
    probes: readonly Probe<unknown>[],
  ) {
    this.tracksNodes = probes.some(({ timer }) => timer.nodes.length > 1);
  }

  /** Emits a call, so the caller gains no branch. */
  call(
    code: Code,
    { timer, action }: Probe<unknown>,
    context: Context,
    { low, high, isOpen }: Running,
  ): void {
    const known = this.procedures.get(timer) ?? new Map<Action, Id>();
    const procedure = known.get(action) ?? this.addProcedure(timer, action, context.buffer.type);
    this.procedures.set(timer, known.set(action, procedure));
    const values = [context.buffer, context.position, low, high, isOpen].map(({ id }) => id);
    code.result(Op.FunctionCall, this.declare.void, procedure, ...values);
  }

  private addProcedure(timer: Timer, action: Action, bufferType: Id): Id {
    const { declare } = this;
    const { uint } = declare;
    const variableType = declare.pointer(StorageClass.Function, uint);
    const types = [bufferType, uint, variableType, variableType, variableType];
    return addProbeFunction(declare, types, Inlining.always, (code, [pointer, position, ...variables]) => {
      const [low, high, isOpen] = variables.map(({ id }) => ({ id, holds: uint }));
      const running = { low, high, isOpen };
      const buffer = new BufferAccess(code, this.runtime, pointer);
      // Only the leader touches the variables: PoCL shares one that all work-items write alike, and loses writes.
      code.when(code.less(position, NoRecord.wanted), () => {
        const begin = () => this.begin(code, buffer, position, timer, running);
        if (action === "end") this.end(code, buffer, position, timer, running);
        else if (action === "begin") begin();
        else code.when(code.equal(code.load(isOpen), 0), begin);
        code.store(isOpen, Number(action !== "end"));
      });
      if (action === "end" && this.settings.timeline) {
        code.when(code.equal(position, NoRecord.wanted), () => buffer.countDropped());
      }
    });
  }

  private begin(code: Code, buffer: BufferAccess, position: Value, timer: Timer, running: Running): void {
    const entered = timer.nodes.map((node): Move => [this.nodes[node].parent, node]);
    this.moveCurrent(code, buffer, position, entered);
    const { low, high } = this.now(code);
    code.store(running.low, low);
    code.store(running.high, high);
  }

  private end(code: Code, buffer: BufferAccess, position: Value, timer: Timer, running: Running): void {
    const now = this.now(code);
    const begun = { low: code.load(running.low), high: code.load(running.high) };
    const left = timer.nodes.map((node): Move => [node, this.nodes[node].parent]);
    const node = this.moveCurrent(code, buffer, position, left);
    this.addVisit(buffer, position, node, this.elapsed(code, begun, now));
    if (!this.settings.timeline) return;
    const entry = buffer.read(position, Stream.cycles);
    const [first, last] = [begun, now].map((reading) => this.elapsed(code, entry, reading));
    const shift = excessBits(code, last);
    const details = code.bitOr(code.multiply(node, tagOf(0, 0, 1)), code.multiply(shift, shiftUnit));
    buffer.claim(1, (slot) => {
      buffer.write(slot, Zone.stream, position);
      buffer.write(slot, Zone.begin, shiftedRight(code, first, shift));
      buffer.write(slot, Zone.end, shiftedRight(code, last, shift));
      buffer.write(slot, Zone.tag, code.bitOr(RecordKind.zone, details));
    });
  }

  private addVisit(buffer: BufferAccess, position: Value, node: Operand, cycles: Wide): void {
    const { code } = buffer;
    const count = code.add(code.multiply(node, 2), Stream.counters);
    buffer.add(buffer.field(position, count), 1);
    const before = buffer.add(buffer.field(position, code.add(count, 1)), cycles.low);
    const carry = code.select(code.less(code.add(before, cycles.low), before), 1, 0);
    const high = code.subtract(highTotalAt(wideStreamSlots(this.nodes.length), 0), node);
    buffer.add(buffer.field(position, high), code.add(cycles.high, carry));
  }

  /** Makes the one of `moves` that starts at the current node, and gives that node. */
  private moveCurrent(code: Code, buffer: BufferAccess, position: Value, [first, ...rest]: Move[]): Operand {
    if (!this.tracksNodes) return first[0];
    const current = buffer.field(position, currentNode);
    const node = rest.length > 0 ? code.add(code.load(current), kernelNode) : first[0];
    const next = rest.reduce<Operand>(
      (found, [from, to]) => code.select(code.equal(node, from), to, found),
      first[1],
    );
    code.store(current, code.subtract(next, kernelNode));
    return node;
  }

  private now(code: Code): Wide {
    return this.runtime.readClock(code, this.settings.clocks.cycle);
  }

  private elapsed(code: Code, from: Wide, to: Wide): Wide {
    return elapsed(code, from, to, this.settings.cycleBits);
  }
}

type Move = [from: number, to: number];
