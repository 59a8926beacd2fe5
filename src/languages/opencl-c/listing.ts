/**
 * A preprocessed program as text, in three views that share their offsets. Each has one character a byte, so
 * that any encoding comes through unchanged.
 */

import { enforce, limits, tally } from "../../base/limits.js";
import { extend } from "../../base/lists.js";
import { lineBreaksIn } from "../common/lines.js";
import { type Line, lineDirective, literal, parseLineDirective } from "./literals.js";

export interface Range {
  readonly start: number;
  readonly end: number;
}

const addressSpace = "(?:__)?(global|local|constant|private|generic)";
const qualifier = new RegExp(`^(?:${addressSpace}|(?:__)?(?:kernel|read_only|write_only|read_write))$`);
const token = new RegExp(
  `${literal}|${/[A-Za-z_$\x80-\xff][\w$\x80-\xff]*|\.?\d[\w.]*(?:(?<=[eEpP])[+-][\w.]*)?/.source}`,
  "g",
);

/** These must come first in their block, unlike the pragmas that belong to the next loop. */
const blockPragma = /^#pragma\s+(OPENCL|STDC|clang\s+fp|float_control)\b.*\n/gm;

export const addressSpaceIn = (code: string) => new RegExp(`\\b${addressSpace}\\b`).exec(code)?.[1];

const blank = (text: string) => text.replace(/[^\n]/g, " ");

export class Listing {
  /** For the driver. */
  readonly text: string;
  /** Without directives. */
  readonly code: string;
  /** For a parser of C: also without OpenCL's qualifiers and attributes, and with plain literals. */
  readonly plain: string;
  private readonly attributes: Range[] = [];
  private readonly lineStarts: number[] = [];
  private readonly lines: Line[] = [];

  constructor(output: string) {
    enforce(limits.parts, lineBreaksIn(output));
    this.text = withoutDefinitions(output);
    this.code = this.text.replace(/^#.*/gm, blank);
    this.plain = this.withoutAttributes(this.code.replace(token, plainToken));
    let [offset, next] = [0, { file: "", line: 1 }];
    for (const line of this.text.split("\n")) {
      this.lineStarts.push(offset);
      this.lines.push(next);
      offset += line.length + 1;
      next = lineAfter(line, next);
    }
  }

  placeOf(offset: number): Line {
    return this.lines[Math.max(countWhile(this.lineStarts, (start) => start <= offset) - 1, 0)];
  }

  attributesIn({ start, end }: Range): Range[] {
    const { attributes } = this;
    return attributes.slice(
      countWhile(attributes, (at) => at.start < start),
      countWhile(attributes, (at) => at.end <= end),
    );
  }

  codeOf({ start, end }: Range): string {
    return this.code.slice(start, end);
  }

  /** Where code can go before what the parser sees at `offset`, without parting it from a pragma or a qualifier. */
  gapBefore(offset: number): number {
    let gap = offset;
    while (gap > 0 && /\s/.test(this.plain[gap - 1])) gap--;
    const last = [...this.text.slice(gap, offset).matchAll(blockPragma)].at(-1);
    return last ? gap + last.index + last[0].length : gap;
  }

  /** Directives after which the driver counts lines as at `offset`. */
  resumeAt(offset: number): string {
    return `\n${lineDirective(this.placeOf(offset))}\n`;
  }

  private withoutAttributes(code: string): string {
    let [plain, copied] = ["", 0];
    const pattern =
      /\b(?:__attribute(?:__)?|(?:__)?kernel_exec|(__typeof(?:__)?|typeof))\s*\(|\bpipe(?=\s+\w)/g;
    for (const { 0: text, 1: isType, index: start } of code.matchAll(pattern)) {
      if (start < copied) continue;
      const end = text.endsWith("(") ? closingOf(code, start + text.length - 1) + 1 : start + text.length;
      const standIn = isType ? "int" : "";
      plain += code.slice(copied, start) + standIn + blank(code.slice(start + standIn.length, end));
      if (text.startsWith("__attribute")) this.attributes.push({ start, end });
      copied = end;
    }
    return plain + code.slice(copied);
  }
}

/** By bisection, so `holds` must be true of the first items only. */
function countWhile<Item>(items: readonly Item[], holds: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The offset of the bracket that closes the one at `opening`, or of the last character. */
export function closingOf(plain: string, opening: number): number {
  let depth = 0;
  for (let offset = opening; offset < plain.length; offset++) {
    if ("([{".includes(plain[offset])) depth++;
    else if (")]}".includes(plain[offset]) && --depth === 0) return offset;
  }
  return plain.length - 1;
}

function plainToken(text: string): string {
  if (text[0] === '"') return text.replace(/(?<=.).(?=.)/gs, "_");
  if (text[0] === "'" && !/.'$/.test(text)) return text;
  if (/^['.\d]/.test(text)) return text === "0" ? text : "1".repeat(text.length);
  return qualifier.test(text) ? blank(text) : text.replace(/\W/g, "_");
}

function lineAfter(text: string, { file, line }: Line): Line {
  return parseLineDirective(text) ?? { file, line: line + 1 };
}

/**
 * Drops `#define`, or the driver would expand the code twice. Clang leaves the macros in a pragma unexpanded,
 * as in `#pragma unroll WIDTH`, so those are defined for that one line.
 */
export function withoutDefinitions(output: string): string {
  const definitions = new Map<string, string>();
  const lines: string[] = [];
  const spend = tally(limits.sourceBytes);
  let place: Line = { file: "", line: 1 };
  for (const line of output.split("\n")) {
    const [, directive, name] = /^\s*#\s*(define|undef|pragma) +([\w$]+)/.exec(line) ?? [];
    const next = lineAfter(line, place);
    if (directive === "define") definitions.set(name, line);
    if (directive === "undef") definitions.delete(name);
    if (directive === "pragma") extend(lines, withMacros(line.trimStart(), definitions, next, spend));
    // The user may take a name away from the driver, to use it for something else.
    else lines.push(directive === "define" || (directive && place.file.startsWith("<")) ? "" : line);
    place = next;
  }
  return lines.join("\n");
}

function withMacros(
  pragma: string,
  definitions: ReadonlyMap<string, string>,
  next: Line,
  spend: (bytes: number) => void,
): string[] {
  const macrosIn = (text = "") => text.match(/[\w$]+/g)?.filter((name) => definitions.has(name)) ?? [];
  const used = new Set(/^#pragma OPENCL\b/.test(pragma) ? [] : macrosIn(pragma.replace(/^#pragma +\w+/, "")));
  for (const name of used) {
    spend(definitions.get(name)?.length ?? 0);
    for (const inner of macrosIn(definitions.get(name))) used.add(inner);
  }
  // Code may be inserted after such a pragma, and must not land on the line of another directive.
  if (used.size === 0) return `${pragma}\n`.match(blockPragma) ? [pragma, "", lineDirective(next)] : [pragma];
  return [
    ...[...used].flatMap((name) => [`#pragma push_macro("${name}")`, definitions.get(name) ?? ""]),
    pragma,
    ...[...used].map((name) => `#pragma pop_macro("${name}")`),
    lineDirective(next),
  ];
}
