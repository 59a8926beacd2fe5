/** Parses a PTX function. Lines mean nothing in PTX: a statement ends at its semicolon, but `.loc` has none. */

import { enforce, limits } from "../../base/limits.js";
import { Lexer } from "./lexer.js";
import { readMarker } from "./markers.js";
import type { Parameter, PtxFunction, Scope, Statement, Variable } from "./module.js";
import { roleOf } from "./roles.js";

const memorySpaces = new Set([".global", ".const", ".shared"]);
const closers = new Map(["{}", "()", "[]"].map((pair) => [pair[0], pair[1]]));
const closing = new Set(closers.values());

/** Most statements have nothing in which a semicolon could hide, and need no tokens. */
const plainOperands = /[^;"/#{}]*(?:\{[^;"/#{}]*\}[^;"/#{}]*){0,8};/y;
const plainGroup = /\{[^"/#{}]*\}/y;
const plainLocation = /\d+\s+\d+\s+\d+\b/y;

/** From its `.entry` or `.func`. Its text begins at `from`. A prototype gives nothing. */
export function readFunction(lexer: Lexer, from: number): PtxFunction | undefined {
  let cut = from;
  const part = () => {
    const text = lexer.source.slice(cut, lexer.previousEnd);
    cut = lexer.previousEnd;
    return text;
  };
  const kind = lexer.take("directive", ".entry or .func") === ".entry" ? "entry" : "func";
  const opening = part();
  if (lexer.accept(".attribute")) skipGroup(lexer);
  if (lexer.is("(")) skipGroup(lexer);
  const result = part();
  const symbol = lexer.take("word", "the function's name");
  const name = part();
  const parameters = lexer.accept("(") ? readParameters(lexer) : [];
  const list = part();
  while (!lexer.is("{")) {
    if (lexer.accept(";")) return undefined;
    if (lexer.isOf("end")) throw lexer.expected(`the body of ${symbol}`);
    if (lexer.is(".pragma")) skipStatement(lexer);
    else lexer.advance();
  }
  const head = { opening, result, name, parameters: list, directives: part() };
  const body = readBody(lexer, symbol);
  const variables = body.flatMap(({ kind, name, operands }, index) =>
    kind === "directive" && (memorySpaces.has(name) || name === ".extern")
      ? variablesIn(`${name} ${operands}`).map((variable) => ({ ...variable, index }))
      : [],
  );
  return {
    kind,
    symbol,
    head,
    parameters,
    body,
    variables,
    markers: body.filter(({ marker }) => marker).flatMap(({ marker }) => marker ?? []),
    text: lexer.source.slice(from, lexer.previousEnd),
  };
}

function readParameters(lexer: Lexer): Parameter[] {
  const parameters = [];
  while (!lexer.accept(")")) {
    lexer.countPart();
    parameters.push(readParameter(lexer));
    if (!lexer.is(")") && !lexer.accept(",")) throw lexer.expected('"," or ")"');
  }
  return parameters;
}

function readParameter(lexer: Lexer): Parameter {
  let [type, count, align, isPointer] = ["", 1, 0, false];
  while (lexer.isOf("directive")) {
    const word = lexer.take("directive", "a type").slice(1);
    if (word === "ptr") isPointer = true;
    else if (/^v\d$/.test(word)) count = Number(word[1]);
    else if (word === "align") {
      // After `.ptr`, it is the alignment of what is pointed at.
      const given = Number(lexer.take("number", "an alignment"));
      if (!isPointer) align = given;
    } else if (!isPointer) type = word;
  }
  const name = lexer.take("word", "a parameter's name");
  // The types without a width are handles, such as `.texref`.
  const elementBytes = (count * Number(/\d+/.exec(type) ?? 64)) / 8;
  let bytes = elementBytes;
  while (lexer.accept("[")) {
    bytes *= lexer.is("]") ? 0 : Number(lexer.take("number", "a length"));
    if (!lexer.accept("]")) throw lexer.expected('"]"');
  }
  return { name, type, bytes, align: align || elementBytes };
}

function readBody(lexer: Lexer, symbol: string): Statement[] {
  const body: Statement[] = [];
  let scope: Scope = { parent: undefined, labels: new Map() };
  const outside = scope;
  let depth = 0;
  do {
    if (lexer.isOf("end")) throw lexer.expected(`the "}" that ends ${symbol}`);
    lexer.countPart();
    const marked = depth > 0 && lexer.is("{") && readMarkerStatement(lexer, scope);
    if (marked) {
      body.push(marked);
      continue;
    }
    const isClosing = lexer.is("}");
    if (lexer.is("{")) scope = { parent: scope, labels: new Map() };
    depth += Number(lexer.is("{")) - Number(isClosing);
    lexer.enforce(limits.nesting, depth);
    const statement = readStatement(lexer, scope);
    if (statement.kind === "label") scope.labels.set(statement.name, body.length);
    body.push(statement);
    if (isClosing) scope = scope.parent ?? outside;
  } while (scope !== outside);
  return body;
}

function readMarkerStatement(lexer: Lexer, scope: Scope): Statement | undefined {
  const { source, previousEnd: from } = lexer;
  const marker = readMarker(lexer);
  if (!marker) return undefined;
  const text = source.slice(from, lexer.previousEnd);
  return { kind: "instruction", text, name: "", role: "marker", guard: "", operands: "", marker, scope };
}

function readStatement(lexer: Lexer, scope: Scope): Statement {
  const { source, previousEnd: from } = lexer;
  let [kind, name, guard, operands]: [Statement["kind"], string, string, string] = ["directive", "", "", ""];
  if (lexer.is("{") || lexer.is("}")) {
    kind = "brace";
    name = lexer.take("symbol", "a brace");
  } else if (lexer.isOf("directive")) {
    name = lexer.take("directive", "a directive");
    const { start } = lexer;
    operands = source.slice(start, name === ".loc" ? skipLocation(lexer) : skipStatement(lexer));
  } else if (!lexer.accept(";")) {
    if (lexer.accept("@")) guard = (lexer.accept("!") ? "!" : "") + lexer.take("word", "a predicate");
    name = readOpcode(lexer);
    kind = guard === "" && lexer.accept(":") ? "label" : "instruction";
    if (kind === "instruction") operands = source.slice(lexer.start, skipStatement(lexer));
  }
  // A variable may have a table as its initialiser.
  if (!memorySpaces.has(name)) lexer.enforce(limits.operandBytes, name.length + operands.length);
  const role = kind === "instruction" ? roleOf(name) : undefined;
  return {
    kind,
    text: source.slice(from, lexer.previousEnd),
    name,
    role,
    guard,
    operands,
    marker: undefined,
    scope,
  };
}

/** Inline assembly may have blanks before a qualifier. */
function readOpcode(lexer: Lexer): string {
  const { start } = lexer;
  if (!lexer.isOf("word")) throw lexer.expected("an instruction");
  do lexer.advance();
  while (lexer.isOf("directive") && lexer.start === lexer.previousEnd);
  let opcode = lexer.source.slice(start, lexer.previousEnd);
  while (lexer.isOf("directive")) opcode += lexer.take("directive", "a qualifier");
  return opcode;
}

/** `file line column`, and perhaps `, function_name label + offset, inlined_at file line column`. Gives its end. */
function skipLocation(lexer: Lexer): number {
  const skipPosition = () => {
    if (!lexer.skip(plainLocation))
      for (const what of ["a file's number", "a line", "a column"]) lexer.take("number", what);
  };
  skipPosition();
  while (lexer.accept(",")) {
    if (lexer.accept("inlined_at")) skipPosition();
    else if (lexer.accept("function_name")) {
      lexer.advance();
      if (lexer.accept("+")) lexer.advance();
    } else throw lexer.expected("function_name or inlined_at");
  }
  return lexer.previousEnd;
}

/** Passes the next semicolon outside brackets, and gives its offset. */
export function skipStatement(lexer: Lexer): number {
  if (lexer.skip(plainOperands)) return lexer.previousEnd - 1;
  while (!lexer.is(";")) {
    const symbol = lexer.isOf("symbol") ? lexer.source[lexer.start] : "";
    if (lexer.isOf("end") || closing.has(symbol)) throw lexer.expected('";"');
    if (closers.has(symbol)) skipGroup(lexer);
    else lexer.advance();
  }
  lexer.advance();
  return lexer.previousEnd - 1;
}

/** Passes a bracket and all up to its partner. */
export function skipGroup(lexer: Lexer): void {
  if (lexer.skip(plainGroup)) return;
  const awaited: string[] = [];
  do {
    const symbol = lexer.isOf("symbol") ? lexer.source[lexer.start] : "";
    const closer = closers.get(symbol);
    if (closer) lexer.enforce(limits.nesting, awaited.push(closer));
    else if (symbol === awaited.at(-1)) awaited.pop();
    else if (lexer.isOf("end") || closing.has(symbol)) throw lexer.expected(`"${awaited.at(-1) ?? "{"}"`);
    lexer.advance();
  } while (awaited.length > 0);
}

/** What a declaration puts into global, constant or shared memory. */
export function variablesIn(declaration: string): Variable[] {
  const lexer = new Lexer(declaration);
  const isExtern = lexer.is(".extern");
  const variables = [];
  let space: string | undefined;
  while (!lexer.isOf("end") && !lexer.is("=")) {
    if (memorySpaces.has(lexer.text)) space = lexer.text.slice(1);
    else if (space && lexer.isOf("word"))
      enforce(limits.parts, variables.push({ name: lexer.text, space, isExtern }));
    if (closers.has(lexer.text)) skipGroup(lexer);
    else lexer.advance();
  }
  return variables;
}
