/**
 * Gives each summed visit (`languages/common/parted.ts`) a place on the timeline.
 *
 * Its length is measured, but its pieces lie between those of other visits. So it is shown where it would be if the
 * work-items had run in step: at the sum of their clocks. That is too early where only some of them made the visit, so
 * it never starts before its first piece, nor before the visit ahead of it has ended.
 */

import { grouped, listAt } from "../../../base/lists.js";
import { Sum, SumFlag } from "../../../records/launch-buffer.js";
import { detailOf, slotWords } from "../../../records/layout.js";

/** Times are cycles since the stream's entry. */
export interface SummedVisit {
  readonly position: number;
  readonly stream: number;
  readonly node: number;
  readonly enclosing: number;
  readonly overlaps: boolean;
  readonly payload: number | undefined;
  readonly first: number;
  readonly inStep: number;
  readonly length: number;
  start: number;
}

export function summedVisitAt(words: Uint32Array, at: number): SummedVisit {
  const wide = (field: number) => words[at + field + 1] * 2 ** 32 + words[at + field];
  const has = (flag: number) => (words[at + Sum.tag] & flag) !== 0;
  return {
    position: at / slotWords,
    stream: words[at + Sum.stream],
    node: detailOf(words[at + Sum.tag]),
    enclosing: words[at + Sum.enclosing],
    overlaps: has(SumFlag.overlaps),
    payload: has(SumFlag.hasPayload) ? words[at + Sum.payload] : undefined,
    first: wide(Sum.first),
    inStep: wide(Sum.begins),
    length: has(SumFlag.isMark) ? 0 : Math.max(wide(Sum.ends) - wide(Sum.begins), 0),
    start: 0,
  };
}

/** Sets the starts of one stream's visits. `stops` are the times at which its leader began or ended one. */
export function placeVisits(visits: readonly SummedVisit[], stops: readonly number[], life: number): void {
  const inOrder = visits.toSorted((a, b) => a.first - b.first);
  const positions = new Set(visits.map(({ position }) => position));
  const nested = inOrder.filter(({ overlaps }) => !overlaps);
  const inside = grouped(nested, ({ enclosing }) => (positions.has(enclosing) ? enclosing : undefined));
  for (const visit of visits) visit.start = Math.max(visit.inStep, visit.first);

  const bounds = [0, ...stops.toSorted((a, b) => a - b), life];
  const between = new Map<number, SummedVisit[]>();
  let next = 1;
  for (const visit of inside.get(undefined) ?? []) {
    while (next + 1 < bounds.length && bounds[next] <= visit.first) next++;
    listAt(between, next).push(visit);
  }
  for (const [bound, row] of between) fit(row, bounds[bound - 1], bounds[bound]);

  // A visit's first piece began after that of the visit around it, so that one has its place already.
  for (const { position, start, inStep, length } of nested) {
    const row = inside.get(position) ?? [];
    for (const visit of row) visit.start = start + visit.inStep - inStep;
    fit(row, start, start + length);
  }
  for (const visit of visits) visit.start = Math.max(Math.min(visit.start, life - visit.length), 0);
}

/** Moves visits apart, and between two times. If they are too long for that, they run over the later one. */
function fit(row: readonly SummedVisit[], from: number, to: number): void {
  let left = row.reduce((sum, { length }) => sum + length, 0);
  let free = from;
  for (const visit of row) {
    visit.start = Math.max(Math.min(visit.start, to - left), free);
    free = visit.start + visit.length;
    left -= visit.length;
  }
}
