/**
 * The tokens of PTX. The lexer is a cursor and makes no objects, since a library's module runs to many megabytes.
 *
 * Text is Latin-1, one character a byte, so that whatever is in comments and strings is written back unharmed.
 */

import { KclockError } from "../../base/diagnostic.js";
import { type Limit, limits, pastLimit } from "../../base/limits.js";
import { lineBreaksIn } from "../common/lines.js";

/** A `directive` is any word that begins with a dot: `.entry`, but also the `.global` and `.u32` of a load. */
export type TokenKind = "word" | "directive" | "number" | "string" | "symbol" | "end";

const [blank, letter, digit] = [1, 2, 4];
const classes = Uint8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[ \t\n\v\f\r]/.test(character)) return blank;
  if (/[A-Za-z_$]/.test(character)) return letter;
  return /\d/.test(character) ? digit : 0;
});
const [quote, hash, percent, star, dot, slash, colon, backslash] = Buffer.from('"#%*./:\\');

export class Lexer {
  kind: TokenKind = "end";
  start = 0;
  end = 0;
  /** Where the token before this one ended. Blanks and comments lie between. */
  previousEnd = 0;
  private parts = 0;

  constructor(readonly source: string) {
    this.advance();
  }

  get text(): string {
    return this.source.slice(this.start, this.end);
  }

  is(text: string): boolean {
    return this.end - this.start === text.length && this.source.startsWith(text, this.start);
  }

  isOf(kind: TokenKind): boolean {
    return this.kind === kind;
  }

  /** Passes the token if it is `text`. */
  accept(text: string): boolean {
    if (!this.is(text)) return false;
    this.advance();
    return true;
  }

  /** Passes a token that must be of this kind. `what` names it in the error. */
  take(kind: TokenKind, what: string): string {
    if (this.kind !== kind) throw this.expected(what);
    const { text } = this;
    this.advance();
    return text;
  }

  /** Passes what a sticky pattern matches from this token on, if it does. It must end where a token ends. */
  skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.start;
    if (!pattern.test(this.source)) return false;
    this.end = pattern.lastIndex;
    this.advance();
    return true;
  }

  advance(): void {
    const { source } = this;
    this.previousEnd = this.end;
    this.start = this.skipTrivia(this.end);
    const first = source.charCodeAt(this.start);
    if (this.start >= source.length) this.become("end", source.length);
    else if (classes[first] === letter || first === percent) this.become("word", this.endOfWord());
    else if (first === dot) this.become("directive", this.endOfWord());
    else if (classes[first] === digit) this.become("number", this.endOfNumber());
    else if (first === quote) this.become("string", this.endOfString());
    else this.become("symbol", this.start + 1);
  }

  expected(what: string): KclockError {
    const found = this.kind === "end" ? "the end of the text" : JSON.stringify(this.text.slice(0, 40));
    return this.malformed(`expected ${what}, and found ${found}`);
  }

  malformed(message: string, offset = this.start): KclockError {
    return new KclockError({
      code: "bad-ptx",
      message: `the PTX is malformed: ${message}`,
      place: { line: this.lineAt(offset) },
      help: "check that it is whole, and that ptxas accepts it",
    });
  }

  /** Throws if the amount is past the limit. */
  enforce(limit: Limit, amount: number): void {
    if (amount > limit.most) throw pastLimit(limit, { line: this.lineAt(this.start) });
  }

  /** Notes that the parser keeps one more thing. */
  countPart(): void {
    this.enforce(limits.parts, ++this.parts);
  }

  private lineAt(offset: number): number {
    return 1 + lineBreaksIn(this.source.slice(0, offset));
  }

  private become(kind: TokenKind, end: number): void {
    this.kind = kind;
    this.end = end;
  }

  /** Blanks, comments, and the `#line` marks that a preprocessor leaves. */
  private skipTrivia(from: number): number {
    const { source } = this;
    for (let at = from; ; ) {
      while (at < source.length && classes[source.charCodeAt(at)] === blank) at++;
      if (at >= source.length) return source.length;
      const code = source.charCodeAt(at);
      const next = code === slash ? source.charCodeAt(at + 1) : 0;
      if (code === hash || next === slash) {
        at = source.indexOf("\n", at) + 1 || source.length;
      } else if (next === star) {
        const close = source.indexOf("*/", at + 2);
        if (close < 0) throw this.malformed("a comment never ends", at);
        at = close + 2;
      } else return at;
    }
  }

  /** A word goes on through `::`, as in `.shared::cta`. A single colon ends a label. */
  private endOfWord(): number {
    const { source } = this;
    for (let at = this.start + 1; ; at += 2) {
      while (at < source.length && classes[source.charCodeAt(at)] >= letter) at++;
      if (source.charCodeAt(at) !== colon || source.charCodeAt(at + 1) !== colon) return at;
    }
  }

  private endOfNumber(): number {
    const { source } = this;
    let at = this.start + 1;
    while (classes[source.charCodeAt(at)] >= letter || source.charCodeAt(at) === dot) at++;
    return at;
  }

  private endOfString(): number {
    const { source } = this;
    for (let at = this.start + 1; at < source.length; at++) {
      if (source.charCodeAt(at) === quote) return at + 1;
      if (source.charCodeAt(at) === backslash) at++;
    }
    throw this.malformed("a string never ends");
  }
}
