/** Edits to the text of a module. Whatever no edit touches is written back byte for byte. */

import type { IrModule } from "./module.js";
import type { Span } from "./tokens.js";

export class IrEditor {
  private readonly edits: (Span & { readonly text: string })[] = [];
  private readonly newline: string;
  /** No name in the module begins with it. */
  private readonly prefix: string;
  private names = 0;

  constructor(readonly module: IrModule) {
    this.newline = /\r\n|\n|\r/.exec(module.text)?.[0] ?? "\n";
    let prefix = "kclock";
    while (new RegExp(`[%@]"?${prefix}\\.`).test(module.text)) prefix += "_";
    this.prefix = prefix;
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

  /** Also takes the comment in which LLVM lists a function's attributes, which would no longer be true. */
  replaceFunction({ start, end }: Span, lines: readonly string[]): void {
    const { text } = this.module;
    const above = this.lineStart(Math.max(start - this.newline.length, 0));
    const hasComment = start === this.lineStart(start) && text.startsWith("; Function Attrs:", above);
    const blank = lines.length > 0 ? "" : (/^(\r?\n){0,2}/.exec(text.slice(end, end + 4))?.[0] ?? "");
    this.replace({ start: hasComment ? above : start, end: end + blank.length }, lines);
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

  private lineStart(offset: number): number {
    return offset === 0 ? 0 : this.module.text.lastIndexOf("\n", offset - 1) + 1;
  }
}
