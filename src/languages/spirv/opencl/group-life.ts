/**
 * The probes of a kernel that has no sites, on a CPU. `records/launch-buffer.ts` says why they need no barrier, and
 * how two work-items find one record.
 */

import { wideStreamSlots } from "../../../records/launch-buffer.js";
import { Stream } from "../../../records/layout.js";
import type { Code, Declarations, Operand, Value } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import type { Id } from "../core/module.js";
import { BufferAccess } from "./buffer.js";
import { addProbeFunction, Inlining } from "./probe-function.js";
import { isOrigin, type Runtime } from "./runtime.js";
import { type Context, type LifeProbes, NoRecord } from "./stream-probes.js";
import { writeEntry, writeExit } from "./stream-record.js";

const slots = wideStreamSlots(0);

interface Ids {
  readonly group: readonly Value[];
  readonly grid: readonly Value[];
}

type Action = "begin" | "end";

/** One serves all the kernels of a module. */
export class GroupLife implements LifeProbes {
  readonly variables = [];
  private readonly procedures = new Map<Action, Id>();

  constructor(
    private readonly declare: Declarations,
    private readonly runtime: Runtime,
  ) {}

  enter(code: Code, buffer: Value): Value {
    code.when(this.runtime.isLeader(code), () => this.call(code, "begin", buffer));
    return this.declare.value(NoRecord.idle);
  }

  exit(code: Code, { buffer }: Context): void {
    code.when(this.runtime.isLastOfGroup(code), () => this.call(code, "end", buffer));
  }

  /** Intel's CPU runtime vectorises across work-items, and would run inlined code, masked, for all of them. */
  private call(code: Code, action: Action, buffer: Value): void {
    const { runtime } = this;
    const values = [buffer, ...runtime.triple(code, "WorkgroupId"), ...runtime.triple(code, "NumWorkgroups")];
    const procedure =
      this.procedures.get(action) ??
      this.addProcedure(
        action,
        values.map(({ type }) => type),
      );
    this.procedures.set(action, procedure);
    code.result(Op.FunctionCall, this.declare.void, procedure, ...values.map(({ id }) => id));
  }

  private addProcedure(action: Action, types: readonly Id[]): Id {
    return addProbeFunction(this.declare, types, Inlining.never, (code, [pointer, ...ids]) => {
      const buffer = new BufferAccess(code, this.runtime, pointer);
      code.when(buffer.exists(), () => this[action](buffer, { group: ids.slice(0, 3), grid: ids.slice(3) }));
    });
  }

  private begin(buffer: BufferAccess, ids: Ids): void {
    const { code } = buffer;
    code.when(isOrigin(code, ids.group), () => this.claimForAll(buffer, ids));
    this.withRecord(buffer, ids, (position) => {
      // The first write to a page may fault, which is not the work-group's time.
      for (const word of [Stream.tag, Stream.cycles + 1]) buffer.add(buffer.field(position, word), 1);
      writeEntry(buffer, position, this.runtime.readClocks(code));
    });
  }

  private end(buffer: BufferAccess, ids: Ids): void {
    const readings = this.runtime.readClocks(buffer.code);
    this.withRecord(buffer, ids, (position) => writeExit(buffer, position, readings, 0, ids.group));
  }

  private claimForAll(buffer: BufferAccess, { grid }: Ids): void {
    const { code, runtime } = buffer;
    const groups = grid.reduce((product, size) => this.long(code, Op.IMul, product, size));
    const wanted = this.long(code, Op.IAdd, this.placeOf(code, this.long(code, Op.ISub, groups, 1)), 1);
    const room = this.roomIn(buffer);
    const kept = code.select(code.less(wanted, room), wanted, room);
    const used = code.multiply(runtime.convert(code, kept, this.declare.uint), slots);
    buffer.settle(used, runtime.halves(code, this.long(code, Op.ISub, wanted, kept)));
    buffer.reportGrid(grid);
  }

  /** Runs `use` if the work-group is wanted and has room. */
  private withRecord(buffer: BufferAccess, ids: Ids, use: (position: Value) => void): void {
    const { code, runtime } = buffer;
    const [[x, y, z], [width, height]] = [ids.group, ids.grid];
    const row = this.long(code, Op.IAdd, y, this.long(code, Op.IMul, height, z));
    const group = this.long(code, Op.IAdd, x, this.long(code, Op.IMul, width, row));
    const place = this.placeOf(code, group);
    const isWanted = code.equal(this.long(code, Op.IMul, place, runtime.settings.everyGroup), group);
    code.when(code.and(isWanted, code.less(place, this.roomIn(buffer))), () =>
      use(code.multiply(runtime.convert(code, place, this.declare.uint), slots)),
    );
  }

  /** How many wanted work-groups come before this one's, if it is wanted itself. */
  private placeOf(code: Code, group: Value): Value {
    return this.long(code, Op.UDiv, group, this.runtime.settings.everyGroup);
  }

  private roomIn(buffer: BufferAccess): Value {
    return this.long(buffer.code, Op.UDiv, buffer.limit(), slots);
  }

  /** Arithmetic in 64 bits, which every CPU runtime has. */
  private long(code: Code, opcode: number, ...operands: Operand[]): Value {
    const { runtime } = this;
    const widened = operands.map((operand) =>
      runtime.convert(code, this.declare.value(operand), runtime.ulong),
    );
    return code.apply(opcode, runtime.ulong, ...widened);
  }
}
