import { enforce, limits, pastLimit, tally } from "../../base/limits.js";
import type { AttributeGroup, IrFunction, IrModule } from "./module.js";
import { readAttributes, readFunction } from "./signatures.js";
import {
  closes,
  malformed,
  nesting,
  partnerOf,
  type Span,
  symbolOf,
  type Token,
  tokensOf,
} from "./tokens.js";

const useListOrders = ["uselistorder", "uselistorder_bb"];
const keywords = new Set(["attributes", "declare", "define", "module", "source_filename", ...useListOrders]);

/** Editors on Windows may add a byte order mark, which LLVM refuses. */
function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "");
}

export function isLlvmIr(bytes: Uint8Array): boolean {
  const start = textOf(bytes.subarray(0, 1 << 20));
  // A bundle holds several modules, with comments between them.
  if (start.trimStart().startsWith("; __CLANG_OFFLOAD_BUNDLE__")) return false;
  const [first, second] = tokensOf(start);
  if (!second) return false;
  return first.text === "module" ? second.text === "asm" : keywords.has(first.text) || begins(first, second);
}

/** Whether two tokens outside any bracket begin an entity that has no keyword of its own. */
function begins(first: Token, second: Token): boolean {
  // `target` also begins a type.
  if (first.text === "target") return second.text === "triple" || second.text === "datalayout";
  return second.text === "=" && /^[@%!$^]./.test(first.text);
}

export function readLlvmIr(bytes: Uint8Array): IrModule {
  enforce(limits.moduleBytes, bytes.length);
  const text = textOf(bytes);
  const functions = new Map<string, IrFunction>();
  const attributeGroups = new Map<string, AttributeGroup>();
  const indirectUses = new Map<string, number>();
  const noteIndirectUse = (token: Token) => {
    if (!indirectUses.has(symbolOf(token))) indirectUses.set(symbolOf(token), token.line);
  };
  const derived: Span[] = [];
  const countParts = tally(limits.parts);
  let triple: IrModule["triple"];
  let hasOpaquePointers = false;

  for (const tokens of entitiesOf(text)) {
    countParts();
    const taken = takeDerived(tokens);
    if (taken.length > 0) derived.push({ start: taken[0].start, end: taken[taken.length - 1].end });
    if (tokens.length === 0) continue;
    const [first, second] = tokens;
    if (first.text === "define" || first.text === "declare") {
      const found = readFunction(text, tokens);
      if (functions.has(found.symbol)) throw malformed(`${found.nameToken.text} is declared twice`, first);
      functions.set(found.symbol, found);
      countParts(found.calls.length + found.arguments.length + found.attributes.length);
      for (const { isInvoke, nameToken } of found.calls) if (isInvoke) noteIndirectUse(nameToken);
    } else if (first.text === "attributes") {
      attributeGroups.set(second?.text, readGroup(text, tokens));
    } else if (first.text === "target" && second?.text === "triple") {
      triple = { value: tokens[3]?.text.slice(1, -1) ?? "", line: first.line };
    }
    tokens.forEach((token, index) => {
      const next = tokens[index + 1]?.text;
      if (token.text === "ptr" && next !== ":") hasOpaquePointers = true;
      if (token.text[0] !== "@" || index === 0 || next === "(") return;
      noteIndirectUse(token);
    });
  }
  return { text, triple, hasOpaquePointers, functions, attributeGroups, indirectUses, derived };
}

/** Takes out all of a summary entry or a use-list order, or the orders with which a function's body ends. */
function takeDerived(tokens: Token[]): Token[] {
  const [first, last] = [tokens[0], tokens[tokens.length - 1]];
  if (first.text[0] === "^" || useListOrders.includes(first.text)) return tokens.splice(0);
  if (first.text !== "define" || last.text !== "}") return [];
  const end = tokens.length - 1;
  for (let index = partnerOf(tokens, end) + 1; index < end; index++) {
    const isLabel = tokens[index + 1].text === ":";
    if (useListOrders.includes(tokens[index].text) && !isLabel) return tokens.splice(index, end - index);
    if (nesting(tokens[index]) > 0) index = partnerOf(tokens, index);
  }
  return [];
}

/** `attributes #3 = { … }` */
function readGroup(text: string, tokens: readonly Token[]): AttributeGroup {
  const [first, name, equals, opener] = tokens;
  if (!/^#\d+$/.test(name?.text) || equals?.text !== "=" || opener?.text !== "{") {
    throw malformed("an attribute group needs a number and a list in braces", first);
  }
  const closer = partnerOf(tokens, 3);
  return {
    start: first.start,
    end: tokens[closer].end,
    attributes: readAttributes(text, tokens.slice(4, closer)),
  };
}

/** The tokens of each function, variable, type and so on, one at a time, with balanced brackets. */
function* entitiesOf(text: string): Generator<Token[]> {
  const open: Token[] = [];
  let entity: Token[] = [];
  for (const token of tokensOf(text)) {
    if (/^[@%!$]?"[^"]*$/.test(token.text)) throw malformed("a string has no end", token);
    if (token.text.startsWith("/*")) throw malformed("a comment has no end", token);
    const previous = entity.at(-1);
    if (open.length === 0 && previous) {
      const carried = entity.length > 1 && begins(previous, token) ? entity.splice(-1) : [];
      // A summary begins `^0 = module: (…)`.
      if (carried.length > 0 || (keywords.has(token.text) && previous.text !== "=")) {
        yield entity;
        entity = carried;
      }
    }
    if (entity.push(token) > limits.tokens.most) throw pastLimit(limits.tokens, { line: entity[0].line });
    if (nesting(token) > 0) enforce(limits.nesting, open.push(token), { line: token.line });
    else if (nesting(token) < 0 && !closes(open.pop(), token)) {
      throw malformed(`this ${token.text} closes no bracket of its kind`, token);
    }
  }
  if (open.length > 0)
    throw malformed(`the module is cut off: this ${open[0].text} is never closed`, open[0]);
  if (entity.length > 0) yield entity;
}
