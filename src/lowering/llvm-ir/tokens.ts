/**
 * The tokens of LLVM IR. The language is free-form, and a name can stand in a comment or a string, so
 * editing it line by line would sooner or later change the wrong thing.
 */

import { KclockError } from "../../base/diagnostic.js";

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Token extends Span {
  readonly text: string;
  readonly line: number;
}

/** A comment, in the first group; one that never ends; a string or quoted name; a word or name; or any other character. */
const pattern = /(;[^\r\n]*|\/\*[\s\S]*?\*\/)|\/\*[\s\S]*|[@%!$]?"[^"]*"?|[@%!#^]?[-+\w$.\\]+|\S/g;

export function* tokensOf(source: string): Generator<Token> {
  let line = 1;
  const newline = source.includes("\n") ? "\n" : "\r";
  let lineEnd = source.indexOf(newline);
  for (const { 0: text, 1: comment, index: start } of source.matchAll(pattern)) {
    for (; lineEnd >= 0 && lineEnd < start; lineEnd = source.indexOf(newline, lineEnd + 1)) line++;
    if (!comment) yield { text, start, end: start + text.length, line };
  }
}

const closers: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", "<": ">" };

/** 1 for an opening bracket, -1 for a closing one, and otherwise 0. */
export function nesting({ text }: Token): number {
  return text.length > 1 ? 0 : "([{<".includes(text) ? 1 : ")]}>".includes(text) ? -1 : 0;
}

export const closes = (opener: Token | undefined, { text }: Token) => closers[opener?.text ?? ""] === text;

/** The index of the bracket that pairs with the one at `index`. The brackets must be balanced. */
export function partnerOf(tokens: readonly Token[], index: number): number {
  const direction = nesting(tokens[index]);
  let partner = index;
  for (let depth = direction; depth !== 0; depth += nesting(tokens[partner])) partner += direction;
  return partner;
}

/** Splits at the commas that are outside any bracket. */
export function splitList(tokens: readonly Token[]): Token[][] {
  const items: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += nesting(token);
    if (depth === 0 && token.text === ",") items.push([]);
    else items[items.length - 1].push(token);
  }
  return items.filter((item) => item.length > 0);
}

/** The symbol that `@name` or `@"name"` stands for. A first byte of 1 only tells LLVM to add no prefix. */
export function symbolOf({ text }: Token): string {
  if (text[1] !== '"') return text.slice(1);
  const character = (_: string, hex: string) => String.fromCharCode(Number.parseInt(hex, 16));
  return text
    .slice(2, -1)
    .replace(/^\\01/, "")
    .replace(/\\([\da-f]{2})/gi, character);
}

export function malformed(message: string, { line }: Token): KclockError {
  return new KclockError({
    code: "llvm-ir-malformed",
    message: `malformed LLVM IR: ${message}`,
    place: { line },
    help: "compile the module again; llvm-as can say more",
  });
}
