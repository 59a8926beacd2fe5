/** Adds the twin of one kernel to the module: a new entry point, with the probes of a plan. */

import { grouped } from "../../../base/lists.js";
import type { Plan } from "../../../planner/plan.js";
import type { Probe, Timer } from "../../../planner/timers.js";
import { withCallers } from "../../common/callers.js";
import { targetsOf } from "../core/branches.js";
import type { Declarations, Value } from "../core/code.js";
import { executionModes } from "../core/entry-points.js";
import { ExecutionModel, Op, StorageClass } from "../core/grammar.generated.js";
import { encodeString, type Id, type Instruction, type SpirvFunction } from "../core/module.js";
import type { Addition, Changes, Copier } from "./copy.js";
import { callTree, functionOf, type Kernel, waitsForGroup } from "./kernels.js";
import type { Runtime } from "./runtime.js";
import { type Context, type LifeProbes, NoRecord, newVariable } from "./stream-probes.js";
import { type Running, ZoneProbes } from "./zone-probes.js";

export class ProbedKernel {
  private readonly declare: Declarations;
  private readonly zones: ZoneProbes;
  private readonly probesAt: Map<Instruction, Probe<Instruction>[]>;
  private readonly tree: ReturnType<typeof callTree>;
  /** The functions that have probes or barriers or lead to some, each with the id of its copy. */
  private readonly copies = new Map<SpirvFunction, Id>();

  constructor(
    private readonly copier: Copier,
    private readonly runtime: Runtime,
    private readonly kernel: Kernel,
    plan: Plan<Instruction>,
  ) {
    this.declare = copier.declare;
    this.tree = callTree(this.declare.editor.module, kernel.body);
    this.zones = new ZoneProbes(this.declare, runtime, runtime.settings, plan.nodes, plan.probes);
    this.probesAt = grouped(plan.probes, ({ at }) => at);
    for (const source of this.leadingToProbes()) this.copies.set(source, this.declare.editor.newId());
  }

  /**
   * The kernel's own code is in the entry point, and not called from it: PoCL gives each work-group its own
   * local variables only in a kernel's own function. A bare kernel has no `life`.
   */
  add(name: string, life: LifeProbes | undefined): void {
    const { copier, declare, kernel, runtime } = this;
    const { editor } = declare;
    for (const [source, id] of this.copies) {
      const context = this.newContext();
      const parameters = [context.buffer, context.position];
      copier.copy(source, {
        ...this.changesTo(source, context),
        id,
        name: `kclock_function_${id}`,
        parameters,
      });
    }

    const id = editor.newId();
    const context = this.newContext();
    const changes = this.changesTo(kernel.body, context);
    copier.copy(kernel.body, {
      ...changes,
      id,
      name,
      parameters: [context.buffer],
      variables: [...changes.variables, ...(life?.variables ?? [])],
      stub: functionOf(editor.module, kernel.functionId, kernel.instruction),
      prologue(code) {
        changes.prologue(code);
        context.position = life?.enter(code, context.buffer) ?? declare.value(NoRecord.idle);
      },
      epilogue: life && ((code) => life.exit(code, context)),
    });
    const interfaceIds = new Set([...kernel.interfaceIds, ...runtime.interfaceIds]);
    editor.addGlobal(Op.EntryPoint, ExecutionModel.Kernel, id, ...encodeString(name), ...interfaceIds);
    for (const mode of executionModes(editor.module, kernel.functionId))
      editor.addGlobal(mode.opcode, id, ...mode.words(2));
  }

  private leadingToProbes(): Set<SpirvFunction> {
    const { functions: reached, calls } = this.tree;
    const probed = [...reached].filter(({ instructions }) =>
      instructions.some((at) => this.probesAt.has(at)),
    );
    // Intel's CPU runtime adds up the private memory of all functions that share one with a barrier, and that
    // would lower the largest size of a work-group.
    const canCopyAll = ![...reached].some((source) => this.copier.refusalIn(source));
    const leading = withCallers(
      [...probed, ...(canCopyAll ? [...reached].filter(waitsForGroup) : [])],
      calls,
    );
    leading.delete(this.kernel.body);
    return leading;
  }

  private newContext(): Context {
    const { declare } = this;
    const parameter = (type: Id): Value => ({ id: declare.editor.newId(), type });
    return {
      buffer: parameter(declare.pointer(StorageClass.CrossWorkgroup, declare.uint)),
      position: parameter(declare.uint),
    };
  }

  private changesTo(source: SpirvFunction, context: Context): Omit<Changes, "id" | "name" | "parameters"> {
    const { declare, runtime } = this;
    const { module } = declare.editor;
    const timers = new Map<Timer, Running>();
    const runningOf = (timer: Timer) => {
      const running = timers.get(timer) ?? {
        low: newVariable(declare),
        high: newVariable(declare),
        isOpen: newVariable(declare),
      };
      timers.set(timer, running);
      return running;
    };
    for (const at of source.instructions)
      for (const { timer } of this.probesAt.get(at) ?? []) runningOf(timer);

    const probesWhere = (
      at: Instruction,
      isHere: (probe: Probe<Instruction>) => unknown,
    ): Addition | undefined => {
      const probes = this.probesAt.get(at)?.filter(isHere);
      if (!probes?.length) return undefined;
      return (code) => {
        runtime.gather(code);
        for (const probe of probes) this.zones.call(code, probe, context, runningOf(probe.timer));
        runtime.gather(code);
      };
    };
    return {
      variables: [...timers.values()].flatMap(({ low, high, isOpen }) => [low, high, isOpen]),
      prologue(code) {
        for (const { isOpen } of timers.values()) code.store(isOpen, 0);
      },
      before: (at) => probesWhere(at, ({ ways }) => !ways),
      between: ({ merge, terminator }, to) =>
        probesWhere(merge ?? terminator, ({ ways }) => ways && targetsOf(module, terminator)[ways[0]] === to),
      redirect: (call) => {
        const callee = this.copies.get(functionOf(module, call.word(3), call));
        return callee === undefined ? undefined : { callee, values: [context.buffer, context.position] };
      },
    };
  }
}
