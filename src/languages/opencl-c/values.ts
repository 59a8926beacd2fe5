/**
 * Whether the work-items of a group agree on the values, and so on the branches, of one function.
 *
 * A variable has one verdict for the whole function: the worst of all that is assigned to it, and of the
 * branches on which those assignments depend. Whatever is not understood counts as differing.
 */

import type { Regions } from "../common/regions.js";
import { builtInType, exactFunction, groupWideFunction } from "./built-ins.js";
import type { Program } from "./read.js";
import type { Block, Flow } from "./spots.js";
import type { Syntax } from "./syntax.js";
import { declaratorsOf, pathOf, type Variable } from "./variables.js";

/**
 * `loaded` is read from one address in shared memory. That is mostly the same for all, but no proof: kernels
 * do poll flags that others set.
 */
export const Spread = { uniform: 0, loaded: 1, varying: 2 } as const;
export type Spread = (typeof Spread)[keyof typeof Spread];
const { uniform, loaded, varying } = Spread;

const worst = (spreads: readonly Spread[]) => spreads.reduce((a, b) => Math.max(a, b) as Spread, uniform);

/** Why some work-items may run a piece of code without the others: a condition, at an offset. */
export interface Doubt {
  readonly spread: Spread;
  readonly offset: number;
}

export const noDoubt: Doubt = { spread: uniform, offset: 0 };
export const graver = (a: Doubt, b: Doubt) => (b.spread > a.spread ? b : a);

export interface Surroundings {
  readonly program: Program;
  /** How many expressions are being evaluated, in all functions together. */
  depth: number;
  regionsOf(flow: Flow): Regions<Block>;
  /** Undefined under recursion. */
  valuesOf(flow: Flow, args: readonly Spread[]): Values | undefined;
}

/** One function, for one verdict on each argument, when all work-items enter it together. */
export class Values {
  readonly blocks = new Map<Block, Doubt>();
  readonly branches = new Map<Block, Doubt>();
  readonly calls = new Map<Syntax, { doubt: Doubt; callee: Values | undefined }>();
  result: Spread = uniform;
  private readonly variables = new Map<Variable, Spread>();
  private hasChanged = false;

  constructor(
    private readonly around: Surroundings,
    readonly flow: Flow,
    args: readonly Spread[],
  ) {
    for (const [index, parameter] of flow.reading.parameters.entries())
      this.raise(parameter, args[index] ?? varying);
    do {
      this.hasChanged = false;
      for (const block of flow.blocks) this.run(block);
    } while (this.hasChanged);
  }

  private run(block: Block): void {
    const doubt = this.blocks.get(block) ?? noDoubt;
    for (const work of block.work) this.value(work, doubt);
    if (!block.outcome) return;
    const spread = this.value(block.outcome, doubt);
    if (block.successors.length === 0) this.result = worst([this.result, spread, doubt.spread]);
    if (spread <= (this.branches.get(block) ?? noDoubt).spread) return;
    const caused = { spread, offset: block.outcome.start };
    this.branches.set(block, caused);
    for (const dependent of this.around.regionsOf(this.flow).after(block))
      this.blocks.set(dependent, graver(this.blocks.get(dependent) ?? noDoubt, caused));
    this.hasChanged = true;
  }

  private value(node: Syntax, doubt: Doubt): Spread {
    this.around.depth++;
    const spread = this.evaluate(node, doubt);
    this.around.depth--;
    return spread;
  }

  private evaluate(node: Syntax, doubt: Doubt): Spread {
    const ofAll = (nodes: readonly Syntax[], under = doubt) =>
      worst(nodes.map((part) => this.value(part, under)));
    const operator = node.child("operator")?.type;
    switch (node.type) {
      case "identifier":
      case "type_identifier":
        return this.named(node);
      case "sizeof_expression":
      case "alignof_expression":
        return uniform;
      case "declaration":
        for (const declarator of declaratorsOf(node)) {
          const [name, value] = [pathOf(declarator).slice(-1)[0], declarator.child("value")];
          if (value) this.assign(name, this.value(value, doubt), doubt);
        }
        return uniform;
      case "assignment_expression":
      case "update_expression":
        return this.assign(node.child("left") ?? node.part("argument"), ofAll(node.children), doubt);
      case "conditional_expression":
        return this.guarded(node.children, doubt);
      case "binary_expression":
        if (operator === "&&" || operator === "||") return this.guarded(node.children, doubt);
        // `(T) & x` and `(T) * p` are casts.
        if ((operator === "&" || operator === "*") && this.isType(node.part("left")))
          return this.indirect(operator, node.part("right"), doubt);
        return ofAll(node.children);
      case "pointer_expression":
        return this.indirect(operator, node.part("argument"), doubt);
      case "subscript_expression":
        return worst([this.load(node.part("argument"), doubt), this.value(node.part("index"), doubt)]);
      case "field_expression":
        return this.field(node, doubt);
      case "cast_expression":
        return this.cast(node, doubt);
      case "call_expression":
        return this.call(node, doubt);
      case "compound_statement":
      case "gnu_asm_expression":
        for (const name of node.type === "gnu_asm_expression" ? node.all("identifier") : [])
          this.assign(name, varying, doubt);
        ofAll(node.children, { spread: varying, offset: node.start });
        return varying;
      default:
        return ofAll(node.children);
    }
  }

  /** A name that is no variable is a constant: of an enumeration, or of the driver's. */
  private named(name: Syntax): Spread {
    const variable = this.variableOf(name);
    if (!variable) return uniform;
    if (variable.space === "private")
      return variable.shape === "array" ? varying : (this.variables.get(variable) ?? uniform);
    return variable.shape === "array" || variable.space === "constant" ? uniform : loaded;
  }

  /** The first operand decides whether the others are evaluated. */
  private guarded([guard, ...rest]: readonly Syntax[], doubt: Doubt): Spread {
    const spread = this.value(guard, doubt);
    const under = graver(doubt, { spread, offset: guard.start });
    return worst([spread, ...rest.map((operand) => this.value(operand, under))]);
  }

  /** Once its address is taken, a variable can change anywhere. */
  private indirect(operator: string | undefined, operand: Syntax, doubt: Doubt): Spread {
    if (operator === "*") return this.load(operand, doubt);
    this.value(operand, doubt);
    return this.assign(operand, varying, doubt);
  }

  private load(pointer: Syntax, doubt: Doubt): Spread {
    const address = this.value(pointer, doubt);
    const variable = this.variableOf(pointer.withoutParentheses);
    const space = variable?.shape === "array" ? variable.space : variable?.target;
    if (variable?.isImmutable) return address;
    return space === "global" || space === "local" ? worst([address, loaded]) : varying;
  }

  private field(node: Syntax, doubt: Doubt): Spread {
    const { listing, overlaidFields } = this.around.program;
    const owner = node.part("argument");
    const spread = node.part("operator").type === "->" ? this.load(owner, doubt) : this.value(owner, doubt);
    return overlaidFields.has(listing.codeOf(node.part("field"))) ? varying : spread;
  }

  /** The parser knows no types, so this may be `(a) * b`, `(a) - b` or `(f)(b)`. */
  private cast(node: Syntax, doubt: Doubt): Spread {
    const [type, operand] = [node.part("type"), node.part("value")];
    const name =
      type.children.length === 1 && type.children[0].type === "type_identifier"
        ? type.children[0]
        : undefined;
    if (!name || this.isType(name)) return this.value(operand, doubt);
    const right =
      this.variableOf(name) && operand.type === "pointer_expression" ? operand.part("argument") : operand;
    const spread = worst([this.named(name), this.value(right, doubt)]);
    if (!this.variableOf(name)) return operand.type === "parenthesized_expression" ? varying : spread;
    // `(a)++ + b`
    return operand.type === "update_expression" ? this.assign(name, varying, doubt) : spread;
  }

  private call(node: Syntax, doubt: Doubt): Spread {
    const target = node.part("function");
    const args = node.part("arguments").children.map((argument) => this.value(argument, doubt));
    const flow = this.flow.calls.get(node);
    if (flow) {
      const callee = this.around.valuesOf(flow, args);
      this.calls.set(node, { doubt, callee });
      return callee?.result ?? varying;
    }
    if (this.isType(target)) return worst(args);
    const { program } = this.around;
    const name = program.listing.codeOf(target.withoutParentheses);
    this.value(target, doubt);
    if (program.named(name).length > 0) return varying;
    if (groupWideFunction.test(name)) return uniform;
    return exactFunction.test(name) ? worst(args) : varying;
  }

  /** An assignment to a part of a variable is one to the whole. One through a pointer leaves the pointer. */
  private assign(target: Syntax, spread: Spread, doubt: Doubt): Spread {
    const node = target.withoutParentheses;
    const owner = node.child("argument")?.withoutParentheses;
    const isPart =
      node.type === "subscript_expression"
        ? owner && this.variableOf(owner)?.shape !== "pointer"
        : node.child("operator")?.type === ".";
    if (owner && isPart) this.assign(owner, spread, doubt);
    else this.raise(this.variableOf(node), worst([spread, doubt.spread]));
    return spread;
  }

  private raise(variable: Variable | undefined, spread: Spread): void {
    if (!variable || spread <= (this.variables.get(variable) ?? uniform)) return;
    this.variables.set(variable, spread);
    this.hasChanged = true;
  }

  private variableOf(node: Syntax): Variable | undefined {
    return this.flow.reading.variables.get(node);
  }

  private isType(node: Syntax): boolean {
    const { listing, typeNames } = this.around.program;
    const name = node.withoutParentheses;
    const text = name.children.length === 0 ? listing.codeOf(name) : "";
    return !this.variableOf(name) && (builtInType.test(text) || typeNames.has(text));
  }
}
