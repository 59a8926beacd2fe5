/** Edits to the text of a module. Whatever no edit touches is written back byte for byte. */

import type { IrModule } from "./module.js";
import type { Span } from "./tokens.js";

/** Only the layout depends on where a line begins, and a module may be all one line. */
const longestLine = 1024;

export class IrEditor {
  private readonly edits: (Span & { readonly text: string })[] = [];
  private readonly newline: string;
  /** No name in the module begins with it. */
  private readonly prefix: string;
  private names = 0;

  constructor(readonly module: IrModule) {
    this.newline = /\r\n|\n|\r/.exec(module.text)?.[0] ?? "\n";
    let underscores = 0;
    for (const [, taken] of module.text.matchAll(/[%@]"?kclock(_*)\./g))
      underscores = Math.max(underscores, taken.length + 1);
    this.prefix = `kclock${"_".repeat(underscores)}`;
  }

  /** Never a number: LLVM numbers its unnamed values in order, so one more would shift all the rest. */
  newName(sigil: "%" | "@", word = String(this.names++)): string {
    return `${sigil}${this.prefix}.${word}`;
  }

  /** The lines after the first are indented as the span's own line is. */
  replace({ start, end }: Span, lines: readonly string[]): void {
    const indent = /^[ \t]*/.exec(this.module.text.slice(this.lineStart(start), start))?.[0] ?? "";
    this.edits.push({ start, end, text: lines.join(this.newline + indent) });
  }

  /** Removes a word with the space before it. */
  remove({ start, end }: Span): void {
    this.edits.push({ start: this.module.text[start - 1] === " " ? start - 1 : start, end, text: "" });
  }

  insertWord(offset: number, word: string): void {
    const gap = /\s/.test(this.module.text[offset]) ? "" : " ";
    this.edits.push({ start: offset, end: offset, text: ` ${word}${gap}` });
  }

  /** Removes the comment in which LLVM lists a function's attributes, once that is no longer true. */
  forgetAttributes({ start }: Span): void {
    const above = this.lineStart(Math.max(start - this.newline.length, 0));
    // With a quote or a star, it could be the end of a string or of another comment.
    if (!/^; Function Attrs:[^"*\r\n]*\r?\n$/.test(this.module.text.slice(above, start))) return;
    this.edits.push({ start: above, end: start, text: "" });
  }

  replaceFunction(old: Span, lines: readonly string[]): void {
    this.forgetAttributes(old);
    const end = lines.length > 0 ? old.end : this.skip(/(\r?\n){0,2}/y, old.end);
    this.replace({ start: old.start, end }, lines);
  }

  /** Removes the text with the rest of its line, if that holds no more than a comment. */
  removeLine({ start, end }: Span): void {
    this.edits.push({ start, end: this.skip(/([ \t]*(;[^\r\n]*)?\r?\n)?/y, end), text: "" });
  }

  insertAfter({ end }: Span, lines: readonly string[]): void {
    this.edits.push({ start: end, end, text: lines.map((line) => this.newline + line).join("") });
  }

  write(): Uint8Array {
    const { text } = this.module;
    const pieces: string[] = [];
    let copied = 0;
    for (const edit of this.edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      if (edit.start < copied) throw new Error(`edits to LLVM IR overlap at byte ${edit.start}`);
      pieces.push(text.slice(copied, edit.start), edit.text);
      copied = edit.end;
    }
    pieces.push(text.slice(copied));
    return Buffer.from(pieces.join(""), "latin1");
  }

  /** The offset after a match of a sticky pattern that may be empty. */
  private skip(pattern: RegExp, offset: number): number {
    pattern.lastIndex = offset;
    pattern.test(this.module.text);
    return pattern.lastIndex;
  }

  private lineStart(offset: number): number {
    const from = Math.max(offset - longestLine, 0);
    return from + this.module.text.slice(from, offset).lastIndexOf("\n") + 1;
  }
}
