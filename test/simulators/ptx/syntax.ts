/** Reads a PTX module into routines, variables and the scopes that name them. */

import { double, isType, single, type Type, typeNamed } from "./numbers.ts";
import { Fault, fail, Tokens } from "./tokens.ts";

export type Operand =
  | { kind: "integer"; value: bigint }
  | { kind: "float"; value: number; bits?: bigint }
  /** `byte` is for an initialiser that takes one byte of an address, as in `0xFF00(name)`. */
  | { kind: "name"; name: string; offset: bigint; isNegated?: boolean; isGeneric?: boolean; byte?: bigint }
  | { kind: "address"; of: Operand }
  /** In braces or parentheses, or the two sides of `a|b`. */
  | { kind: "list"; items: Operand[] };

export type Space = "global" | "const" | "shared" | "local" | "param";

export interface Variable {
  kind: "variable";
  name: string;
  space: Space | "reg";
  type: Type;
  alignment: number;
  /** 0 for an array of no stated length. */
  bytes: number;
  /** For `%r<8>`, 8. */
  count?: number;
  initial: Operand[];
  isExtern: boolean;
  isManaged: boolean;
  /** In its own space; for `.local` and `.param`, from the start of the frame. Set when the module is loaded. */
  address: number;
}

export interface Instruction {
  line: number;
  guard?: Operand;
  opcode: string;
  operands: Operand[];
  scope: Scope;
}

export interface Routine {
  kind: "routine";
  name: string;
  isKernel: boolean;
  parameters: Variable[];
  results: Variable[];
  /** `.maxntid` and the like, without the dot. */
  limits: Record<string, number[]>;
  /** All that it declares, in any scope. */
  variables: Variable[];
  /** Missing where it is only declared. */
  body?: Instruction[];
}

export type Meaning =
  Variable | Routine | { kind: "label"; pc: number } | { kind: "targets"; labels: string[] };

export class Scope {
  readonly names = new Map<string, Meaning>();

  constructor(readonly outer?: Scope) {}

  /** A routine or variable may be declared ahead of its definition. */
  declare(name: string, meaning: Meaning) {
    const known = this.names.get(name);
    const isPromise = (it: Meaning) =>
      it.kind === "routine" ? !it.body : it.kind === "variable" && it.isExtern;
    if (known && isPromise(meaning)) return;
    if (known && !isPromise(known)) fail(`${name} is declared twice`);
    this.names.set(name, meaning);
  }

  find(name: string): Meaning | undefined {
    const [, stem, index] = /^(.*?)(\d+)$/.exec(name) ?? [];
    const family = this.names.get(`${stem}<>`) as Variable | undefined;
    const member = Number(index) < (family?.count ?? 0) ? family : undefined;
    return this.names.get(name) ?? member ?? this.outer?.find(name);
  }
}

const spaces = [".reg", ".global", ".const", ".shared", ".local", ".param"];
const linkages = [".visible", ".extern", ".weak", ".common"];

function floatOperand(text: string): Operand | undefined {
  if (/^\d+\./.test(text)) return { kind: "float", value: Number(text) };
  if (!/^0[fd]/i.test(text)) return undefined;
  const bits = BigInt(`0x${text.slice(2)}`);
  return { kind: "float", value: (/^0f/i.test(text) ? single : double).decode(bits), bits };
}

function term(tokens: Tokens): Operand {
  if (tokens.accept("{")) return { kind: "list", items: tokens.list("}", () => operand(tokens)) };
  if (tokens.accept("(")) return { kind: "list", items: tokens.list(")", () => operand(tokens)) };
  if (tokens.accept("[")) return { kind: "address", of: tokens.list("]", () => operand(tokens))[0] };
  if (tokens.accept("!")) return { kind: "name", name: tokens.name(), offset: 0n, isNegated: true };
  if (tokens.accept("-")) {
    const positive = term(tokens);
    if (positive.kind === "float") return { kind: "float", value: -positive.value };
    return positive.kind === "integer"
      ? { kind: "integer", value: -positive.value }
      : fail("misplaced minus");
  }
  const float = floatOperand(tokens.peek());
  if (float) tokens.next();
  if (float) return float;
  if (/^\d/.test(tokens.peek())) {
    const value = tokens.integer();
    return tokens.peek() === "(" ? { ...wrappedName(tokens), byte: value } : { kind: "integer", value };
  }
  const name = tokens.name();
  if (name === "generic" && tokens.peek() === "(") return { ...wrappedName(tokens), isGeneric: true };
  return { kind: "name", name, offset: 0n };
}

function wrappedName(tokens: Tokens) {
  tokens.expect("(");
  const inner = operand(tokens);
  tokens.expect(")");
  return inner.kind === "name" ? inner : fail("expected a name in the parentheses");
}

function operand(tokens: Tokens): Operand {
  const first = term(tokens);
  if (tokens.accept("|")) return { kind: "list", items: [first, term(tokens)] };
  while (tokens.accept("+") || tokens.peek() === "-") {
    if (first.kind === "name") first.offset += tokens.integer();
    else if (first.kind === "integer") first.value += tokens.integer();
    else fail("only names and integers take an offset");
  }
  return first;
}

const flatten = (it: Operand): Operand[] => (it.kind === "list" ? it.items.flatMap(flatten) : [it]);

/** From the space to the name: what all variables of one declaration have in common. */
function attributes(tokens: Tokens) {
  const space = tokens.next().slice(1) as Variable["space"];
  let [type, alignment, width, isManaged, isPointer] = [typeNamed("b32"), 0, 1, false, false];
  while (tokens.peek().startsWith(".")) {
    const word = tokens.next().slice(1);
    if (word === "align") {
      const stated = Number(tokens.integer());
      if (!isPointer) alignment = stated;
    } else if (word === "attribute") {
      isManaged = tokens.peek(1) === ".managed";
      tokens.skipPast(")");
    } else if (isType(word)) type = typeNamed(word);
    else if (/^v\d$/.test(word)) width = Number(word[1]);
    else if (word === "ptr") isPointer = true;
    else if (!isPointer && !word.endsWith("16x2")) fail(`unknown attribute .${word}`);
  }
  const bytes = Math.ceil(type.bits / 8) * width;
  return { space, type, bytes, alignment: alignment || bytes, isManaged };
}

function variable(tokens: Tokens, common = attributes(tokens), isExtern = false) {
  const it: Variable = {
    kind: "variable",
    name: tokens.name(),
    ...common,
    isExtern,
    initial: [],
    address: 0,
  };
  if (tokens.accept("<")) {
    it.name += "<>";
    it.count = Number(tokens.integer());
    tokens.expect(">");
  }
  while (tokens.accept("[")) it.bytes *= Number(tokens.list("]", () => tokens.integer())[0] ?? 0);
  if (tokens.accept("=")) it.initial = flatten(operand(tokens));
  it.bytes ||= (it.initial.length * it.type.bits) / 8;
  return it;
}

function declaration(tokens: Tokens, scope: Scope, isExtern = false) {
  const common = attributes(tokens);
  const variables = tokens.list(";", () => variable(tokens, common, isExtern));
  for (const each of variables) scope.declare(each.name, each);
  return variables;
}

function labelled(tokens: Tokens, pc: number): Meaning {
  if (tokens.accept(".branchtargets"))
    return { kind: "targets", labels: tokens.list(";", () => tokens.name()) };
  if (tokens.accept(".callprototype") || tokens.accept(".calltargets")) tokens.skipPast(";");
  return { kind: "label", pc };
}

function block(tokens: Tokens, scope: Scope, variables: Variable[], body: Instruction[]) {
  while (!tokens.accept("}")) {
    if (tokens.accept("{")) block(tokens, new Scope(scope), variables, body);
    else if (tokens.accept(".pragma")) tokens.skipPast(";");
    else if (spaces.includes(tokens.peek())) variables.push(...declaration(tokens, scope));
    else if (tokens.peek(1) === ":") {
      const name = tokens.name();
      tokens.expect(":");
      scope.declare(name, labelled(tokens, body.length));
    } else if (!tokens.accept(";")) {
      const { line } = tokens;
      const guard = tokens.accept("@") ? term(tokens) : undefined;
      let opcode = tokens.name();
      while (tokens.peek().startsWith(".")) opcode += tokens.next();
      body.push({ line, guard, opcode, operands: tokens.list(";", () => operand(tokens)), scope });
    }
  }
}

function routine(tokens: Tokens, module: Scope): Routine {
  const isKernel = tokens.next() === ".entry";
  const signature = () => (tokens.accept("(") ? tokens.list(")", () => variable(tokens)) : []);
  const [results, name, parameters] = [signature(), tokens.name(), signature()];
  const variables = [...parameters, ...results];
  const it: Routine = { kind: "routine", name, isKernel, parameters, results, limits: {}, variables };
  while (tokens.peek().startsWith(".")) {
    const limit = tokens.next().slice(1);
    if (limit === "pragma") tokens.skipPast(";");
    it.limits[limit] = [];
    while (/^\d/.test(tokens.peek()) || tokens.accept(",")) it.limits[limit].push(Number(tokens.integer()));
  }
  if (tokens.accept(";")) return it;
  tokens.expect("{");
  const scope = new Scope(module);
  for (const each of variables) scope.declare(each.name, each);
  it.body = [];
  block(tokens, new Scope(scope), variables, it.body);
  // Control may run off the end.
  it.body.push({ line: tokens.line, opcode: "ret", operands: [], scope });
  return it;
}

function topLevel(tokens: Tokens, module: Scope) {
  const isExtern = tokens.peek() === ".extern";
  while (linkages.includes(tokens.peek())) tokens.next();
  if (tokens.accept(".version") || tokens.accept(".address_size") || tokens.accept(".target")) {
    do tokens.next();
    while (tokens.accept(","));
  } else if (tokens.accept(".section")) tokens.skipPast("}");
  else if (tokens.accept(".pragma")) tokens.skipPast(";");
  else if (spaces.includes(tokens.peek())) declaration(tokens, module, isExtern);
  else if ([".entry", ".func"].includes(tokens.peek())) {
    const it = routine(tokens, module);
    module.declare(it.name, it);
  } else fail(`unexpected "${tokens.peek()}"`);
}

export const placeIn = (source: string, line: number) =>
  `PTX line ${line}: ${source.split("\n")[line - 1]?.trim()}`;

export function parse(source: string) {
  const tokens = new Tokens(source);
  const module = new Scope();
  try {
    if (tokens.peek() !== ".version") fail("a module begins with .version");
    while (tokens.peek()) topLevel(tokens, module);
  } catch (error) {
    if (error instanceof Fault) error.message += `\n  ${placeIn(source, tokens.line)}`;
    throw error;
  }
  return module;
}
