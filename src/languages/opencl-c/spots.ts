/** The places in OpenCL C at which a probe can stand, and the blocks of the graph that they belong to. */

import type { Place } from "../../base/diagnostic.js";
import type { FlowBlock, FlowFunction, Step } from "../../planner/graph.js";
import type { Range } from "./listing.js";
import type { Mention, Program, Reading, Routine } from "./read.js";
import type { Syntax } from "./syntax.js";

/** Between two tokens. Several gaps may share an offset, and `order` is then their order in the text. */
export interface Gap {
  readonly offset: number;
  readonly order: number;
}

/** Around the body of an `if` or a loop. They are written only if a probe stands directly inside. */
export interface Braces {
  readonly opening: Gap;
  closing?: Gap;
}

export type Position =
  /** Where a statement can stand. If that is right after a marker with a `payload`, this is its expression. */
  | (Gap & {
      readonly kind: "statement";
      readonly braces: Braces | undefined;
      readonly payload?: Range | undefined;
    })
  /** After a condition is known, and before its branch. The first way is that of `true`. */
  | { readonly kind: "condition"; readonly range: Range }
  /** After the value is known, and before the function is left. */
  | { readonly kind: "return"; readonly statement: Syntax }
  /** After the arguments are known, or before the result is used. `?:`, `&&` or `||` may guard it. */
  | { readonly kind: "call"; readonly call: Syntax; readonly isGuarded: boolean }
  /** C has no room for code here, as between a `switch` and its case. */
  | { readonly kind: "nowhere" };

export type Spot = Position & { readonly block: Block };

export class Block implements FlowBlock<Spot> {
  readonly steps: Step<Spot>[] = [];
  readonly successors: Block[] = [];
  readonly destinations = this.successors;
  rejoinsAt?: Block;
  entry = this.spot({ kind: "nowhere" });
  exit = this.entry;
  place: Place = {};
  /** The expressions and declarations that it runs. */
  readonly work: Syntax[] = [];
  /** What chooses among its successors, or what it returns. */
  outcome: Syntax | undefined;
  /** It ends in the condition of a `for`, `while` or `do`. */
  isLoopTest = false;

  constructor(readonly flow: Flow) {}

  spot(position: Position): Spot {
    return { ...position, block: this };
  }

  /** Its own calls, and those in all that they lead to. */
  callsFrom(program: Program): Mention[] {
    const ranges = this.outcome ? [...this.work, this.outcome] : this.work;
    const own = this.flow.routine.called.filter((at) =>
      ranges.some(({ start, end }) => start <= at.start && at.end <= end),
    );
    const reached = program.reachedFrom(own.flatMap(({ name }) => program.named(name)));
    return [...own, ...[...reached].flatMap(({ called }) => called)];
  }
}

export interface Flow extends FlowFunction<Spot> {
  readonly routine: Routine;
  readonly reading: Reading;
  /** Those that can be reached. */
  readonly blocks: Block[];
  /** The calls of the program's own functions. */
  readonly calls: Map<Syntax, Flow>;
}
