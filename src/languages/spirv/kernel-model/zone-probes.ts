/**
 * The device code of zones. A stream's leader times what it runs itself.
 *
 * Counts and totals add up in the stream's record, not in variables: across a barrier, a CPU runtime keeps
 * every variable once for each work-item, on a stack that a large work-group would overflow.
 */

import { RecordKind, Stream, tagOf, Zone } from "../../../probes/layout.js";
import type { Probe, Timer } from "../../../probes/timers.js";
import { kernelNode, type ZoneNode } from "../../../probes/tree.js";
import { Code, type Declarations, type Operand, type Value, type Variable } from "../code.js";
import { Op, StorageClass } from "../grammar.generated.js";
import { encodeString, type Id } from "../module.js";
import { BufferAccess } from "./buffer.js";
import type { Runtime } from "./runtime.js";
import type { KernelModelSettings } from "./settings.js";
import { type Context, NoRecord } from "./stream-probes.js";

/** One timer's variables, in the function that it times. */
export interface Running {
  readonly start: Variable;
  /** For `begin-once`. A single work-item passes one end for each begin, so an end need not look. */
  readonly isOpen: Variable;
}

/** No marker reaches these modules, so none is a `mark`. */
type Action = Probe<unknown>["action"];

/** From the specification's section 3, "Function Control". */
const inline = 0x1;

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
  call(code: Code, { timer, action }: Probe<unknown>, context: Context, { start, isOpen }: Running): void {
    const known = this.procedures.get(timer) ?? new Map<Action, Id>();
    const procedure = known.get(action) ?? this.addProcedure(timer, action, context.buffer.type);
    this.procedures.set(timer, known.set(action, procedure));
    const values = [context.buffer, context.position, start, isOpen].map(({ id }) => id);
    code.result(Op.FunctionCall, this.declare.void, procedure, ...values);
  }

  private addProcedure(timer: Timer, action: Action, bufferType: Id): Id {
    const { declare } = this;
    const { editor, uint } = declare;
    const id = editor.newId();
    const variableType = declare.pointer(StorageClass.Function, uint);
    const types = [bufferType, uint, variableType, variableType];
    const code = new Code(declare);
    editor.addGlobal(Op.Name, id, ...encodeString(`kclock_probe_${id}`));
    code.emit(Op.Function, declare.void, id, inline, editor.type(Op.TypeFunction, declare.void, ...types));
    const [pointer, position, ...variables] = types.map((type) => code.result(Op.FunctionParameter, type));
    const [start, isOpen] = variables.map(({ id }) => ({ id, holds: uint }));
    const buffer = new BufferAccess(code, this.runtime, pointer);
    code.emit(Op.Label, editor.newId());
    // Only the leader touches the variables: PoCL shares one that all work-items write alike, and loses writes.
    code.when(code.less(position, NoRecord.wanted), () => {
      const begin = () => this.begin(code, buffer, position, timer, start);
      if (action === "end") this.end(code, buffer, position, timer, start);
      else if (action === "begin") begin();
      else code.when(code.equal(code.load(isOpen), 0), begin);
      code.store(isOpen, Number(action !== "end"));
    });
    if (action === "end" && this.settings.timeline) {
      code.when(code.equal(position, NoRecord.wanted), () => buffer.countDropped());
    }
    code.emit(Op.Return);
    code.emit(Op.FunctionEnd);
    editor.appendFunction(code.words);
    return id;
  }

  private begin(code: Code, buffer: BufferAccess, position: Value, timer: Timer, start: Variable): void {
    const entered = timer.nodes.map((node): Move => [this.nodes[node].parent, node]);
    this.moveCurrent(code, buffer, position, entered);
    code.store(start, this.now(code));
  }

  private end(code: Code, buffer: BufferAccess, position: Value, timer: Timer, start: Variable): void {
    const now = this.now(code);
    const begun = code.load(start);
    const left = timer.nodes.map((node): Move => [node, this.nodes[node].parent]);
    const node = this.moveCurrent(code, buffer, position, left);
    const count = code.add(code.multiply(node, 2), Stream.counters);
    buffer.add(buffer.field(position, count), 1);
    buffer.add(buffer.field(position, code.add(count, 1)), this.elapsed(code, begun, now));
    if (!this.settings.timeline) return;
    const entry = code.load(buffer.field(position, Stream.cycles));
    buffer.claim(1, (slot) => {
      buffer.write(slot, Zone.stream, position);
      buffer.write(slot, Zone.begin, this.elapsed(code, entry, begun));
      buffer.write(slot, Zone.end, this.elapsed(code, entry, now));
      buffer.write(slot, Zone.tag, code.bitOr(RecordKind.zone, code.multiply(node, tagOf(0, 0, 1))));
    });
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

  private now(code: Code): Value {
    return this.runtime.readClock(code, this.settings.clocks.cycle).low;
  }

  private elapsed(code: Code, from: Value, to: Value): Value {
    return code.bitAnd(code.subtract(to, from), 2 ** this.settings.cycleBits - 1);
  }
}

type Move = [from: number, to: number];
