/** The blocks and steps of one function. */

import type { Diagnostic, Place } from "../../base/diagnostic.js";
import { enforce, limits } from "../../base/limits.js";
import { reversePostorder } from "../../planner/graph.js";
import { barrierFunction, markerKind } from "./built-ins.js";
import type { Range } from "./listing.js";
import { stringValue } from "./literals.js";
import type { Program } from "./read.js";
import { Block, type Braces, type Flow, type Gap, type Position, type Spot } from "./spots.js";
import type { Syntax } from "./syntax.js";

interface Callees {
  readonly program: Program;
  calleeNamed(name: string): Flow | undefined;
}

/** The calls that are made only if another operand says so. */
function guardedCalls(node: Syntax): Set<Syntax> {
  const guarded = node
    .all("conditional_expression", "binary_expression")
    .filter((inner) => ["&&", "||", undefined].includes(inner.child("operator")?.type))
    .flatMap(({ children }) => children.slice(1));
  return new Set(guarded.flatMap((operand) => operand.all("call_expression")));
}

/** Where the jumps of a statement lead. */
interface Targets {
  readonly break?: Target;
  readonly continue?: Target;
  readonly switch?: { readonly block: Block; hasDefault: boolean };
}

/** `offset` is a place in the text that lies in the same scopes as the block. */
interface Target {
  readonly block: Block;
  readonly offset: number;
}

function loopTargets({ start: offset }: Syntax, after: Block, next: Block): Targets {
  return { break: { block: after, offset }, continue: { block: next, offset } };
}

/** From a `KC_ZONE` to the end of the block around it. */
interface Scope extends Range {
  readonly name: string;
  readonly place: Place;
}

/** Walks one function in the order of its text. */
export class FlowBuilder {
  readonly problems: Diagnostic[] = [];
  private readonly listing;
  private readonly entered: Block[] = [];
  private readonly labels = new Map<string, Block>();
  private labelOffsets: Map<string, number> | undefined;
  private current: Block;
  private braces: Braces | undefined;
  private targets: Targets = {};
  /** Outermost first. */
  private readonly scopes: Scope[] = [];
  private blockEnd = 0;
  private gaps = 0;

  constructor(
    private readonly flows: Callees,
    private readonly flow: Flow,
  ) {
    this.listing = flows.program.listing;
    const { body } = flow.reading;
    this.current = this.enter(this.block());
    this.statement(body);
    this.current.exit = this.spotAt(body.end - 1);
    const reached = new Set(reversePostorder(this.entered.slice(0, 1), (block) => block.successors));
    for (const block of this.entered) if (reached.has(block)) flow.blocks.push(block);
  }

  private statement(node: Syntax): void {
    switch (node.type) {
      case "compound_statement":
        this.compound(node);
        break;
      case "if_statement":
        this.choice(node);
        break;
      case "switch_statement":
        this.switch(node);
        break;
      case "case_statement":
      case "labeled_statement":
        this.labelled(node);
        break;
      case "for_statement":
      case "while_statement":
        this.loop(node);
        break;
      case "do_statement":
        this.doLoop(node);
        break;
      case "break_statement":
      case "continue_statement":
      case "goto_statement":
        this.jump(node);
        break;
      case "return_statement":
        this.return(node);
        break;
      default:
        this.evaluate(node);
    }
  }

  private compound({ children, end }: Syntax): void {
    const outer = this.braces;
    this.braces = undefined;
    this.statements(children, end - 1);
    this.braces = outer;
  }

  /** Those of one block, which ends at `end`. */
  private statements(nodes: readonly Syntax[], end: number): void {
    const [outerEnd, outerScopes] = [this.blockEnd, this.scopes.length];
    this.blockEnd = end;
    for (const node of nodes) this.statement(node);
    this.endScopes(this.scopes.splice(outerScopes), () => this.spotAt(end));
    this.blockEnd = outerEnd;
  }

  private endScopes(scopes: readonly Scope[], spotOf: () => Spot): void {
    for (const { name, place } of scopes.toReversed())
      this.current.steps.push({ kind: "end", name, place, isScoped: true, at: spotOf() });
  }

  /** The body of a branch or a loop, which runs from `first` and goes on to `next`. */
  private body(node: Syntax, first: Block, next: Block, targets: Targets = {}): void {
    const outer = { braces: this.braces, targets: this.targets };
    const braces: Braces = { opening: this.gapAt(this.listing.gapBefore(node.start)) };
    [this.braces, this.targets] = [braces, { ...this.targets, ...targets }];
    this.enter(first, braces.opening.offset);
    this.statements([node], node.end);
    this.leave(next, this.spotAt(node.end));
    braces.closing = this.gapAt(node.end);
    ({ braces: this.braces, targets: this.targets } = outer);
  }

  private choice(node: Syntax): void {
    const [then, otherwise, after] = [this.block(), this.block(), this.block()];
    const alternative = node.child("alternative")?.children[0];
    this.current.rejoinsAt = after;
    this.branch(node.part("condition"), then, alternative ? otherwise : after);
    this.body(node.part("consequence"), then, after);
    if (alternative) this.body(alternative, otherwise, after);
    this.enter(after, node.end);
  }

  private switch(node: Syntax): void {
    const [block, after] = [this.current, this.block()];
    this.decide(node.part("condition"), { kind: "nowhere" });
    block.rejoinsAt = after;
    const cases = { block, hasDefault: false };
    this.body(node.part("body"), this.block(), after, {
      break: { block: after, offset: node.start },
      switch: cases,
    });
    if (!cases.hasDefault) block.successors.push(after);
    this.enter(after, node.end);
  }

  private labelled(node: Syntax): void {
    const label = node.child("label");
    const block = label ? this.label(label) : this.block();
    const statements = node.children.filter(({ role }) => role === null);
    const cases = this.targets.switch;
    if (!label && cases) {
      cases.block.successors.push(block);
      cases.hasDefault ||= !node.child("value");
    }
    const colon = statements.length > 0 ? this.listing.gapBefore(statements[0].start) : node.end;
    this.leave(block, this.spotBefore(node));
    this.enter(block, colon).place = this.listing.placeOf(node.start);
    // A `goto` may make the label a loop's header, which must not be mistaken for the `if` after it.
    const next = this.block();
    this.leave(next, this.spotAt(colon));
    this.enter(next, colon);
    for (const statement of statements) this.statement(statement);
  }

  private loop(node: Syntax): void {
    const [header, body, step, after] = [this.block(), this.block(), this.block(), this.block()];
    const [initializer, condition, update] = ["initializer", "condition", "update"].map((role) =>
      node.child(role),
    );
    if (initializer) this.current.work.push(initializer);
    this.openLoop(node, header, after);
    // It runs once, but after the loop's first probe.
    if (initializer) this.addSteps(initializer);
    header.isLoopTest = true;
    if (condition) this.branch(condition, body, after);
    else header.successors.push(body);
    this.body(node.part("body"), body, step, loopTargets(node, after, step));
    this.enter(step);
    if (update) this.evaluate(update);
    step.successors.push(header);
    this.enter(after, node.end);
  }

  private doLoop(node: Syntax): void {
    const [header, body, test, after] = [this.block(), this.block(), this.block(), this.block()];
    this.openLoop(node, header, after);
    header.successors.push(body);
    this.body(node.part("body"), body, test, loopTargets(node, after, test));
    this.enter(test).isLoopTest = true;
    this.branch(node.part("condition"), header, after);
    this.enter(after, node.end);
  }

  private openLoop(node: Syntax, header: Block, after: Block): void {
    this.leave(header, this.spotBefore(node));
    this.enter(header).place = this.listing.placeOf(node.start);
    header.rejoinsAt = after;
  }

  private jump(node: Syntax): void {
    const label = node.child("label");
    const target = label
      ? this.labelTarget(label)
      : this.targets[node.type === "break_statement" ? "break" : "continue"];
    // Without a target the program is wrong, and the driver will say so.
    const { block, offset } = target ?? { block: this.block(), offset: 0 };
    const left = this.scopes.filter(({ start, end }) => offset < start || end <= offset);
    this.endScopes(left, () => this.spotBefore(node));
    this.leave(block, this.spotBefore(node));
    this.enter(this.block(), node.end);
  }

  private labelTarget(name: Range): Target {
    const { listing } = this;
    this.labelOffsets ??= new Map(
      this.flow.reading.body
        .all("labeled_statement")
        .map((it) => [listing.codeOf(it.part("label")), it.start]),
    );
    return { block: this.label(name), offset: this.labelOffsets.get(listing.codeOf(name)) ?? 0 };
  }

  private return(statement: Syntax): void {
    this.decide(statement.children.at(0), { kind: "return", statement });
    this.endScopes(this.scopes, () => this.current.exit);
    this.enter(this.block(), statement.end);
  }

  /** `do … while (0)` is no loop, and `while (1)` is left only from inside. */
  private branch(condition: Syntax, ifTrue: Block, ifFalse: Block): void {
    const inset = condition.type === "parenthesized_expression" ? 1 : 0;
    this.decide(condition, {
      kind: "condition",
      range: { start: condition.start + inset, end: condition.end - inset },
    });
    const text = this.listing.codeOf(condition.withoutParentheses);
    if (!/^(0|false)$/.test(text)) this.current.successors.push(ifTrue);
    if (!/^(1|true)$/.test(text)) this.current.successors.push(ifFalse);
  }

  private decide(outcome: Syntax | undefined, exit: Position): void {
    const block = this.current;
    [block.outcome, block.exit] = [outcome, block.spot(exit)];
    if (!outcome) return;
    block.place = this.listing.placeOf(outcome.start);
    this.addSteps(outcome);
  }

  private evaluate(node: Syntax): void {
    this.current.work.push(node);
    this.addSteps(node);
  }

  private addSteps(node: Syntax): void {
    const { steps } = this.current;
    const whole = node.type === "expression_statement" ? node.children.at(0)?.withoutParentheses : undefined;
    let guarded: Set<Syntax> | undefined;
    // Arguments are evaluated first, and so end first.
    for (const call of node.all("call_expression").sort((a, b) => a.end - b.end)) {
      const name = this.listing.codeOf(call.part("function").withoutParentheses);
      const place = this.listing.placeOf(call.start);
      const callee = this.flows.calleeNamed(name);
      const kind = markerKind(name);
      if (callee) {
        guarded ??= guardedCalls(node);
        const isGuarded = guarded.has(call);
        const [at, after] = [0, 1].map(() => this.current.spot({ kind: "call", call, isGuarded }));
        steps.push({ kind: "call", callee, place, at, after });
        this.flow.calls.set(call, callee);
      } else if (barrierFunction.test(name)) {
        const nowhere = this.current.spot({ kind: "nowhere" });
        const [at, after] =
          call === whole ? [this.spotBefore(node), this.spotAt(node.end)] : [nowhere, nowhere];
        steps.push({ kind: "barrier", place, at, after });
      } else if (kind) {
        const zone = this.zoneName(call, call === whole);
        if (zone === undefined) continue;
        const [payload, isScoped] = [call.part("arguments").children.at(1), kind === "zone"];
        const at = this.spotAt(node.end, payload);
        steps.push({
          kind: kind === "zone" ? "begin" : kind,
          name: zone,
          place,
          at,
          isScoped,
          hasPayload: Boolean(payload),
          isOriginal: true,
        });
        if (isScoped) this.scopes.push({ name: zone, place, start: node.end, end: this.blockEnd });
      }
    }
  }

  private zoneName(marker: Syntax, isStatement: boolean): string | undefined {
    const name = marker.part("arguments").children.at(0)?.withoutParentheses;
    const isLiteral = name?.type === "string_literal" || name?.type === "concatenated_string";
    if (isStatement && isLiteral) return stringValue(this.listing.codeOf(name));
    this.problems.push({
      code: "bad-marker",
      message: isStatement
        ? "a zone's name is not a string literal"
        : "a zone's marker is inside an expression",
      place: this.listing.placeOf(marker.start),
      help: 'write KC_BEGIN("name"); and KC_END("name"); as statements of their own',
    });
    return undefined;
  }

  private block(): Block {
    return new Block(this.flow);
  }

  private label(name: Range): Block {
    const block = this.labels.get(this.listing.codeOf(name)) ?? this.block();
    this.labels.set(this.listing.codeOf(name), block);
    return block;
  }

  private enter(block: Block, offset?: number): Block {
    this.current = block;
    enforce(limits.blocks, this.entered.push(block));
    if (offset !== undefined) block.entry = this.spotAt(offset);
    return block;
  }

  private leave(next: Block, exit: Spot): void {
    this.current.exit = exit;
    this.current.successors.push(next);
  }

  private spotBefore({ start }: Syntax): Spot {
    return this.spotAt(this.listing.gapBefore(start));
  }

  private spotAt(offset: number, payload?: Range): Spot {
    return this.current.spot({ kind: "statement", ...this.gapAt(offset), braces: this.braces, payload });
  }

  private gapAt(offset: number): Gap {
    return { offset, order: this.gaps++ };
  }
}
