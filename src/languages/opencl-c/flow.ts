/** The functions of a program as the planner's control-flow graph. */

import type { Diagnostic } from "../../base/diagnostic.js";
import { includeDirectory } from "../../base/files.js";
import { FlowBuilder } from "./flow-builder.js";
import { decodeBytes } from "./literals.js";
import type { Program, Routine } from "./read.js";
import type { Flow } from "./spots.js";

export class ProgramFlow {
  /** The markers that are no statement of their own, or whose name is no literal. */
  readonly problems = new Map<Routine, Diagnostic[]>();
  private readonly flows = new Map<Routine, Flow>();
  private readonly unbuilt: Flow[] = [];

  constructor(readonly program: Program) {}

  /** Undefined if the routine could not be read. */
  of(routine: Routine): Flow | undefined {
    const flow = this.promised(routine);
    // Building one promises those of its callees. Recursion would go as deep as the calls.
    for (const next of this.unbuilt) this.problems.set(next.routine, new FlowBuilder(this, next).problems);
    this.unbuilt.length = 0;
    return flow;
  }

  private promised(routine: Routine): Flow | undefined {
    const { reading } = routine;
    if ("fault" in reading) return undefined;
    if (!this.flows.has(routine)) {
      const flow = { name: decodeBytes(routine.name), routine, reading, blocks: [], calls: new Map() };
      this.flows.set(routine, flow);
      this.unbuilt.push(flow);
    }
    return this.flows.get(routine);
  }

  /** Undefined where only a compiler can tell what is called, and for kclock's own header. */
  calleeNamed(name: string): Flow | undefined {
    const { listing } = this.program;
    const [routine, ...overloads] = this.program.named(name);
    if (!routine || overloads.length > 0) return undefined;
    if (listing.placeOf(routine.start).file.startsWith(includeDirectory)) return undefined;
    const { own, inherited } = this.program.attributesOf(routine);
    const isOverloaded = [...own, ...inherited].some((range) => /overloadable/.test(listing.codeOf(range)));
    return isOverloaded ? undefined : this.promised(routine);
  }
}
