/** Adds the twin of one kernel to the module: a new entry point, with the probes of a plan. */

import { grouped } from "../../../base/lists.js";
import type { Probe } from "../../../planner/timers.js";
import { NoRecord } from "../../../records/launch-buffer.js";
import { withCallers } from "../../common/callers.js";
import { targetsOf } from "../core/branches.js";
import type { Declarations, Value } from "../core/code.js";
import { executionModes } from "../core/entry-points.js";
import { ExecutionModel, Op, StorageClass } from "../core/grammar.generated.js";
import { readPayload } from "../core/markers.js";
import { encodeString, type Id, type Instruction, type SpirvFunction } from "../core/module.js";
import type { Addition, Changes, Copier } from "./copy.js";
import { wordPointer } from "./item-state.js";
import { callTree, functionOf, type Kernel, waitsForGroup } from "./kernels.js";
import { isGroupBarrier } from "./pauses.js";
import type { Runtime } from "./runtime.js";
import type { KernelPlan } from "./sites.js";
import { type Context, type LifeProbes, newVariable } from "./stream-probes.js";
import { ZoneProbes } from "./zone-probes.js";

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
    private readonly plan: KernelPlan,
  ) {
    this.declare = copier.declare;
    this.tree = callTree(this.declare.editor.module, kernel.body);
    this.zones = new ZoneProbes(this.declare, runtime, plan);
    this.probesAt = grouped(plan.probes, ({ at }) => at);
    for (const source of this.leadingToProbes()) this.copies.set(source, this.declare.editor.newId());
  }

  /**
   * The kernel's own code is in the entry point, and not called from it: PoCL gives each work-group its own
   * local variables only in a kernel's own function. A bare kernel has no `life`.
   */
  add(name: string, life: LifeProbes | undefined): void {
    const { copier, declare, kernel, runtime, plan, zones } = this;
    const { editor } = declare;
    for (const [source, id] of this.copies) {
      const context = this.newContext();
      copier.copy(source, {
        ...this.changesTo(context),
        id,
        name: `kclock_function_${id}`,
        parameters: valuesOf(context),
        variables: [],
        prologue() {},
      });
    }

    const id = editor.newId();
    const context = this.newContext();
    const own = life?.variables ?? [];
    const [turns, mayYield] = [newVariable(declare), plan.pauses.size > 0];
    copier.copy(kernel.body, {
      ...this.changesTo(context),
      id,
      name,
      parameters: [context.buffer],
      variables: plan.nodes.length > 0 ? [turns, ...zones.variables, ...own] : own,
      stub: functionOf(editor.module, kernel.functionId, kernel.instruction),
      prologue(code) {
        if (plan.nodes.length > 0) runtime.allowInnerBarriers(code, turns);
        context.words = zones.clear(code);
        context.position = life?.enter(code, context) ?? declare.value(NoRecord.idle);
      },
      epilogue:
        life &&
        ((code) => {
          zones.finish(code, context, mayYield);
          life.exit(code, context);
        }),
    });
    const interfaceIds = new Set([...kernel.interfaceIds, ...runtime.interfaceIds]);
    editor.addGlobal(Op.EntryPoint, ExecutionModel.Kernel, id, ...encodeString(name), ...interfaceIds);
    for (const mode of executionModes(editor.module, kernel.functionId))
      editor.addGlobal(mode.opcode, id, ...mode.words(2));
  }

  private leadingToProbes(): Set<SpirvFunction> {
    const { functions: reached, calls } = this.tree;
    const probed = [...reached].filter(({ instructions }) =>
      instructions.some((at) => this.probesAt.has(at) || this.plan.pauses.has(at)),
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
      words: this.zones.variables.map(() => parameter(wordPointer(declare))),
    };
  }

  private changesTo(context: Context): Pick<Changes, "before" | "between" | "redirect"> {
    const { module } = this.declare.editor;
    const probesWhere = (at: Instruction, isHere: (probe: Probe<Instruction>) => unknown) => {
      const probes = this.probesAt.get(at)?.filter(isHere);
      return probes?.length ? this.additionOf(probes, context) : undefined;
    };
    return {
      before: (at) => (code, renamed) => {
        probesWhere(at, ({ ways }) => !ways)?.(code, renamed);
        if (this.plan.pauses.has(at)) this.zones.pause(code, context, isGroupBarrier(module, at));
      },
      between: ({ merge, terminator }, to) =>
        probesWhere(merge ?? terminator, ({ ways }) => ways && targetsOf(module, terminator)[ways[0]] === to),
      redirect: (call) => {
        const callee = this.copies.get(functionOf(module, call.word(3), call));
        return callee === undefined ? undefined : { callee, values: valuesOf(context) };
      },
    };
  }

  private additionOf(probes: readonly Probe<Instruction>[], context: Context): Addition {
    return (code, renamed) => {
      const withPayloads = probes.map(({ at, timer, action }) => {
        const wants =
          this.runtime.settings.timeline && timer.hasPayload && action !== "end" && action !== "close";
        const marker = wants ? this.copier.markers.get(at) : undefined;
        return { timer, action, payload: marker && readPayload(code, marker, renamed) };
      });
      this.zones.run(code, context, withPayloads);
    };
  }
}

const valuesOf = ({ buffer, position, words }: Context) => [buffer, position, ...words];
