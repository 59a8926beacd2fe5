/** Changes to the text of a program. None has a line break, so every line keeps its number. */

import type { Listing, Range } from "./listing.js";

export interface Edit extends Range {
  readonly text: string;
  /** Among insertions at one offset. */
  readonly order?: number;
}

export const insertion = (offset: number, text: string, order = 0): Edit => ({
  start: offset,
  end: offset,
  text,
  order,
});
export const replacement = ({ start, end }: Range, text: string): Edit => ({ start, end, text });

/** A part of `text`, with the edits that lie in it. Of two for the same range, the first counts. */
export function edited(text: string, { start, end }: Range, edits: readonly Edit[]): string {
  const inside = edits.filter((edit) => start <= edit.start && edit.end <= end);
  inside.sort((a, b) => a.start - b.start || a.end - b.end || (a.order ?? 0) - (b.order ?? 0));
  let [result, copied] = ["", start];
  for (const edit of inside) {
    if (edit.start < copied) continue;
    result += text.slice(copied, edit.start) + edit.text;
    copied = edit.end;
  }
  return result + text.slice(copied, end);
}

/** An edited part of the program, to stand elsewhere under its own line numbers. */
export function excerpt(listing: Listing, range: Range, edits: readonly Edit[]): string {
  return listing.resumeAt(range.start) + edited(listing.text, range, edits);
}
