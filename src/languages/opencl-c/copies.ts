/**
 * Writes one kernel with its probes. Every kernel has its own zone tree, so it gets its own copy of each function
 * that leads to a probe. The functions themselves stay as they are, for other kernels and other units.
 *
 * The kernel's body is edited, and not called from a wrapper: PoCL corrupts the `local` variables of a kernel that
 * is called.
 */

import { extend, grouped } from "../../base/lists.js";
import { reachableFunctions } from "../../planner/graph.js";
import type { Probe } from "../../planner/timers.js";
import { withCallers } from "../common/callers.js";
import { clipped } from "../common/program.js";
import type { Range } from "./listing.js";
import type { Pause, Pauses } from "./pauses.js";
import type { KernelPlan } from "./plan.js";
import {
  bufferParameter,
  givenPayload,
  inlined,
  jumpToEnd,
  type KernelProbes,
  pause,
  pauseAtBarrier,
  state,
  stateParameter,
} from "./probes.js";
import type { Program, Routine } from "./read.js";
import type { Braces, Flow, Spot } from "./spots.js";
import type { Syntax } from "./syntax.js";
import { type Edit, edited, excerpt, insertion, replacement } from "./write.js";

export interface Renaming {
  /** The name under which a routine without probes is called. */
  plainName(routine: Routine): string;
  /** What every version of a routine needs. */
  readonly edits: ReadonlyMap<Routine, readonly Edit[]>;
}

const result = "kclock_result";

export class KernelCopies {
  readonly entry: string;
  private readonly kernel: Flow;
  private readonly pauses: Pauses;
  private readonly probesAt: Map<Spot, Probe<Spot>[]>;
  private readonly copied: Set<Flow>;

  /** `number` tells the kernel's copies from those of the others. */
  constructor(
    private readonly program: Program,
    { flow: kernel, probes, pauses }: KernelPlan,
    private readonly number: number,
    readonly library: KernelProbes,
  ) {
    [this.kernel, this.pauses] = [kernel, pauses];
    const suffix = `${number}_${clipped(kernel.routine.name).replace(/\W/g, "_")}`;
    this.entry = library.entry(suffix, kernel.reading.parameters.length);
    this.probesAt = grouped(probes, ({ at }) => at);
    const flows = reachableFunctions([kernel]) as Flow[];
    const calls = flows.flatMap((flow) => [...flow.calls.values()].map((callee) => [flow, callee] as const));
    const spots = [...this.probesAt.keys(), ...pauses.spots];
    this.copied = withCallers(
      [kernel, ...spots.map(({ block }) => block.flow), ...pauses.expressions.keys()],
      calls,
    );
  }

  /** Each text belongs right after its routine, where the same names and pragmas are in force. */
  write(renaming: Renaming): Map<Routine, string> {
    return new Map([...this.copied].map((flow) => [flow.routine, this.copyOf(flow, renaming)]));
  }

  private copyOf(flow: Flow, renaming: Renaming): string {
    const { routine } = flow;
    const { declarations, edits } = this.redirectCalls(flow, renaming);
    extend(edits, [
      ...this.statementEdits(flow),
      ...this.exitEdits(flow),
      ...(this.pauses.expressions.get(flow) ?? []).flatMap(withPause),
      ...(renaming.edits.get(routine) ?? []),
    ]);
    const { listing } = this.program;
    const before = ["", ...declarations].join("\n");
    if (flow !== this.kernel)
      return `${before}\n${this.headerOf(flow, this.nameOf(flow))}${excerpt(listing, routine.bodyAt, edits)}`;

    const attributes = this.program.attributesOf(routine).inherited.map((range) => listing.codeOf(range));
    const { parametersAt, bodyAt } = routine;
    const first = listing.gapBefore(flow.reading.body.children.at(0)?.start ?? bodyAt.end - 1);
    return (
      [before, ...attributes].join("\n") +
      excerpt(listing, routine, [
        replacement(routine.nameAt, this.entry),
        flow.reading.parameters.length > 0
          ? insertion(parametersAt.end, `, ${bufferParameter}`)
          : replacement(parametersAt, bufferParameter),
        insertion(first, ` ${this.library.opening}`, -1),
        insertion(bodyAt.end - 1, ` ${this.library.closing} `, Number.MAX_SAFE_INTEGER),
        ...edits,
      ])
    );
  }

  /** A call may stand anywhere in an expression, so it is timed in a function of its own. */
  private redirectCalls(flow: Flow, { plainName }: Renaming): { declarations: string[]; edits: Edit[] } {
    const declarations = new Set<string>();
    const edits = [];
    for (const step of flow.blocks.flatMap(({ steps }) => steps)) {
      if (step.kind !== "call" || step.at.kind !== "call") continue;
      const { call } = step.at;
      const callee = step.callee as Flow;
      const isCopied = this.isCopied(callee);
      let name = isCopied ? this.nameOf(callee) : plainName(callee.routine);
      if (isCopied) declarations.add(`${this.headerOf(callee, name)};`);
      if (this.probesAt.has(step.at)) {
        const args = [
          ...(isCopied ? [state] : []),
          ...callee.reading.parameters.map((parameter) => parameter?.name),
        ];
        const body = this.returning(callee, `${name}(${args.join(", ")})`, this.statementsAt(step.after));
        name = `kclock_${this.number}_call_${call.start}`;
        declarations.add(`${this.headerOf(callee, name)} { ${this.statementsAt(step.at)} ${body} }`);
      } else if (!isCopied) continue;
      edits.push(...withState(call, name));
    }
    return { declarations: [...declarations], edits };
  }

  private statementEdits(flow: Flow): Edit[] {
    const edits = [];
    const needed = new Set<Braces>();
    for (const spot of new Set([...this.probesAt.keys(), ...this.pauses.spots])) {
      if (spot.block.flow !== flow || spot.kind !== "statement") continue;
      edits.push(insertion(spot.offset, ` ${this.statementsAt(spot)} `, spot.order));
      if (spot.payload) edits.push(...keepingPayload(spot.payload));
      if (spot.braces) needed.add(spot.braces);
    }
    for (const { opening, closing = opening } of needed)
      edits.push(
        insertion(opening.offset, " {", opening.order),
        insertion(closing.offset, " }", closing.order),
      );
    return edits;
  }

  private exitEdits(flow: Flow): Edit[] {
    if (this.library.isBare) return [];
    return flow.blocks.flatMap(({ exit, successors }) => {
      const isNeeded = this.probesAt.has(exit);
      if (exit.kind === "condition" && isNeeded)
        return this.conditionEdits(exit, exit.range, successors.length);
      if (exit.kind !== "return" || !(isNeeded || flow === this.kernel)) return [];
      const { start, end, children } = exit.statement;
      const placeholder = "\0";
      const [head, tail] = this.returning(
        flow,
        children.length > 0 ? `(${placeholder})` : placeholder,
        this.statementsAt(exit),
        flow === this.kernel,
      ).split(placeholder);
      return [
        replacement({ start, end: start + "return".length }, `{ ${head}`),
        replacement({ start: end - 1, end }, `${tail} }`),
      ];
    });
  }

  /** `!` makes an integer of the condition, since OpenCL C's `?:` takes no float. */
  private conditionEdits(spot: Spot, { start, end }: Range, wayCount: number): Edit[] {
    const taking = (way: number, value: number) => {
      const probes = this.probesAt.get(spot)?.filter(({ ways }) => !ways || ways.includes(way)) ?? [];
      return `(${[...probes.map((probe) => this.library.call(probe)), value].join(", ")})`;
    };
    return [insertion(start, "!("), insertion(end, `) ? ${taking(wayCount - 1, 0)} : ${taking(0, 1)}`)];
  }

  /** Statements that evaluate `value`, run `probes`, and leave the function. */
  private returning(flow: Flow, value: string, probes: string, isKernel = false): string {
    const type = this.returnTypeOf(flow.routine);
    if (isKernel || type === "void") return `${value}; ${probes} ${isKernel ? jumpToEnd : "return;"}`;
    return `${type} ${result} = ${value}; ${probes} return ${result};`;
  }

  private statementsAt(spot: Spot): string {
    const calls = (this.probesAt.get(spot) ?? []).map((probe) => this.library.call(probe));
    return [...calls, ...(this.pauses.spots.has(spot) ? [pause] : [])].map((call) => `${call};`).join(" ");
  }

  private isCopied(flow: Flow): boolean {
    return flow !== this.kernel && this.copied.has(flow);
  }

  private nameOf({ routine }: Flow): string {
    return `kclock_${this.number}_copy_${routine.name}`;
  }

  /** Without the routine's attributes: with probes it is neither `const` nor `pure`, and must be inlined. */
  private headerOf({ routine, reading }: Flow, name: string): string {
    const own =
      reading.parameters.length > 0 ? [oneLine(this.program.listing.codeOf(routine.parametersAt))] : [];
    return `${inlined} ${this.returnTypeOf(routine)} ${name}(${[stateParameter, ...own].join(", ")})`;
  }

  private returnTypeOf(routine: Routine): string {
    const attributes = this.program.attributesOf(routine).own.map((range) => replacement(range, " "));
    const words = edited(
      this.program.listing.code,
      { start: routine.start, end: routine.nameAt.start },
      attributes,
    );
    return oneLine(words.replace(/\b(?:static|extern|(?:__)?(?:inline|kernel)(?:__)?)\b/g, ""));
  }
}

const oneLine = (code: string) => code.replace(/(?<![ \t])[ \t]*\n\s*/g, " ").trim();

/** The marker evaluates it once, and the probe that follows finds it in the state. */
function keepingPayload({ start, end }: Range): Edit[] {
  return [insertion(start, `${givenPayload} = (uint)(`), insertion(end, ")")];
}

/** It goes inside whatever else is put around the expression. */
function withPause({ start, end, isBarrier }: Pause): Edit[] {
  return [
    insertion(start, `(${isBarrier ? pauseAtBarrier : pause}, `, Number.MAX_SAFE_INTEGER),
    insertion(end, ")", -1),
  ];
}

function withState(call: Syntax, name: string): Edit[] {
  const list = call.part("arguments");
  return [
    replacement(call.part("function").withoutParentheses, name),
    insertion(list.start + 1, list.children.length > 0 ? `${state}, ` : state),
  ];
}
