/** Text for terminals. Names come from programs and traces, and must never act as escape sequences. */

import picocolors from "picocolors";
import { formatCount, formatNs } from "../../base/quantities.js";

export type Colours = ReturnType<typeof picocolors.createColors>;

export const coloursIf = (enabled: boolean): Colours => picocolors.createColors(enabled);

/** Control characters, line separators, and the marks that reorder text. */
const active = /[\p{Cc}\u2028\u2029\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** One line, with every active character spelt out. */
export function inert(text: string): string {
  return text.replace(active, escaped);
}

/** For text that is meant to have several lines. Those after the first are indented. */
export function inertLines(text: string, indent: string): string {
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => inert(line.replaceAll("\t", "  ")))
    .join(`\n${indent}`);
}

/** JSON that is safe to show, too. The escapes change nothing for a parser. */
export function formatJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2).split("\n").map(inert).join("\n")}\n`;
}

/** A time that is in nanoseconds, or in ticks, or unknown. */
export function formatTime(ns: number | null | undefined, ticks?: number | null): string {
  if (typeof ns === "number") return formatNs(ns);
  return typeof ticks === "number" ? `${formatCount(ticks)} ticks` : "–";
}

/** Undefined for a program that was not a rank of a job. */
export function formatRank({ rank, host }: { rank?: number | undefined; host?: string | undefined }) {
  return rank === undefined ? undefined : `rank ${rank}${host === undefined ? "" : ` on ${host}`}`;
}

const wide = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;

function widthOf(text: string): number {
  return [...text.replace(/\p{M}/gu, "").replace(wide, "  ")].length;
}

/** `alignment` has an `l` or an `r` for each column. The cells are made inert here. */
export function table(alignment: string, rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(inert));
  const widths = [...alignment].map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number) => {
    const room = " ".repeat(widths[column] - widthOf(cell));
    return alignment[column] === "r" ? room + cell : cell + room;
  };
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}

/** `a, b and 7 more` */
export function firstFew(names: readonly string[], most: number): string {
  const more = names.length > most ? ` and ${formatCount(names.length - most)} more` : "";
  return names.slice(0, most).join(", ") + more;
}

export const textWidth = 96;

/** Breaks inert text at spaces. */
export function wrap(text: string, width: number): string[] {
  const lines = [""];
  for (const word of text.split(" ")) {
    const line = lines[lines.length - 1];
    if (line && widthOf(`${line} ${word}`) > width) lines.push(word);
    else lines[lines.length - 1] = line ? `${line} ${word}` : word;
  }
  return lines;
}

const eighths = " ▁▂▃▄▅▆▇█";

/** A bar chart of `height` lines, the top one first. A value above zero always shows. */
export function bars(values: readonly number[], height: number): string[] {
  const peak = Math.max(...values);
  const levels = values.map((value) =>
    value > 1e-9 ? Math.max(Math.round((value / peak) * height * 8), 1) : 0,
  );
  return Array.from({ length: height }, (_, line) => {
    const below = 8 * (height - 1 - line);
    return levels.map((level) => eighths[Math.min(Math.max(level - below, 0), 8)]).join("");
  });
}
