/** Turns a stream's records into visits. */

import { listAt } from "../../../base/lists.js";
import { Cell, HeaderZone, payloadSite } from "../../../records/header-buffer.js";
import type { SurveyedDevice } from "./device.js";
import type { SiteText } from "./sites.js";
import { droppedBy, extentIn, type HeaderStream, sinceEntry, siteOfRecord, type Texts } from "./streams.js";
import { leftOut, type ZoneTree } from "./tree.js";

/** Times are cycles since the stream's entry. */
export interface Visit {
  readonly text: SiteText;
  readonly site: number;
  readonly begin: number;
  end: number;
  readonly payload: number | undefined;
}

const diverged = {
  code: "zone-diverged",
  message:
    "some visits are missing, since lanes of one sub-group, or threads that share one KC_KERNEL, passed different zones; " +
    "use KC_ZONE_ANY in code that diverges",
};

const unnamed = {
  code: "zone-unnamed",
  message:
    "some visits are missing, since their library was unloaded with their names; call KC_LAUNCH() before that",
};

export type RecordFormat = Pick<SurveyedDevice, "cycleBits" | "slotWords">;

/** In the order of their begins, so each comes before those inside it. */
export function visitsOf(stream: HeaderStream, texts: Texts, tree: ZoneTree, format: RecordFormat): Visit[] {
  const [, life] = extentIn(stream.cell, stream.cell, format.cycleBits);
  const records = readRecords(stream, texts, tree, format, life);
  const isPaired = records.some(({ text }) => text.macro === "begin" || text.macro === "end");
  const visits = isPaired ? pair(records, tree, droppedBy(stream) > 0 ? undefined : life) : records;
  return stream.looseZones.length === 0
    ? visits
    : merged(visits, looseVisits(stream, tree, format.cycleBits));
}

function looseVisits(stream: HeaderStream, tree: ZoneTree, cycleBits: number): Visit[] {
  const visits = stream.looseZones.flatMap(({ cell, site: text }) => {
    if (!text) tree.addNote(unnamed);
    if (!text || tree.siteOf(text) === leftOut) return [];
    const [begin, end] = extentIn(stream.cell, cell, cycleBits);
    return { text, site: tree.siteOf(text), begin, end, payload: undefined };
  });
  // They took their cells as they ended.
  return visits.reverse().sort((a, b) => a.begin - b.begin);
}

/** Each list keeps its own order. Of two that begin together, the longer comes first, unless the other is an instant. */
function merged(visits: readonly Visit[], loose: readonly Visit[]): Visit[] {
  const comesFirst = (one: Visit, { begin, end }: Visit) =>
    one.begin < begin || (one.begin === begin && end > begin && one.end > end);
  const all: Visit[] = [];
  let next = 0;
  for (const visit of visits) {
    while (next < loose.length && comesFirst(loose[next], visit)) all.push(loose[next++]);
    all.push(visit);
  }
  return all.concat(loose.slice(next));
}

const hasHighWords = ({ cycleBits, slotWords }: RecordFormat) =>
  cycleBits > 32 && slotWords > HeaderZone.endHigh;

/** Whether the stream outlived 32 bits of cycles, and has only those of its zones. */
export function mayHaveWrapped({ cell, records }: HeaderStream, format: RecordFormat): boolean {
  return !hasHighWords(format) && records.length > 0 && extentIn(cell, cell, format.cycleBits)[1] >= 2 ** 32;
}

function readRecords(
  stream: HeaderStream,
  texts: Texts,
  tree: ZoneTree,
  format: RecordFormat,
  life: number,
): Visit[] {
  const { cell, records } = stream;
  const isWide = hasHighWords(format);
  const found: Visit[] = [];
  let payload: number | undefined;
  let last = 0;
  for (let at = 0; at < records.length; at += format.slotWords) {
    const address = siteOfRecord(records, at);
    const [beginLow, endLow] = [records[at + HeaderZone.begin], records[at + HeaderZone.end]];
    if (address === payloadSite) {
      payload = beginLow;
      continue;
    }
    const begin = isWide
      ? sinceEntry(cell, beginLow, records[at + HeaderZone.beginHigh], format.cycleBits)
      : last + ((beginLow - cell[Cell.cycleEntry] - last) >>> 0);
    const end = isWide
      ? sinceEntry(cell, endLow, records[at + HeaderZone.endHigh], format.cycleBits)
      : begin + ((endLow - beginLow) >>> 0);
    const text = texts.get(address);
    // Lanes that disagree about their place leave a slot empty, or write one out of turn.
    if (address === 0 || begin < last || begin > end || end > life) {
      tree.addNote(diverged);
    } else if (!text) {
      tree.addNote(unnamed);
    } else {
      last = begin;
      const site = tree.siteOf(text);
      if (site !== leftOut) found.push({ text, site, begin, end, payload });
    }
    payload = undefined;
  }
  return found;
}

/**
 * Joins each `KC_END` with a `KC_BEGIN` of its name: the oldest, as a pipeline's waits follow its copies. If some
 * begins have no end, a `continue` or a `return` passed it by, and only the newest can be right. A zone that is open
 * at `exit` ends there. Without `exit` the stream's later records were dropped, and nothing is known of that.
 */
function pair(records: readonly Visit[], tree: ZoneTree, exit: number | undefined): Visit[] {
  const surplus: number[] = [];
  for (const { text, site } of records) {
    surplus[site] = (surplus[site] ?? 0) + Number(text.macro === "begin") - Number(text.macro === "end");
  }
  const open = new Map<number, Visit[]>();
  const newest = new Map<number, Visit>();
  for (const record of records) {
    const { text, site } = record;
    if (text.macro === "begin") {
      listAt(open, site).push(record);
      newest.set(site, record);
    } else if (text.macro === "end") {
      const begun = surplus[site] > 0 && exit !== undefined ? open.get(site)?.pop() : open.get(site)?.shift();
      if (begun) begun.end = record.end;
      else tree.noteUnpaired(text);
    }
  }
  const unended = new Set([...open.values()].flat());
  for (const begun of unended) {
    if (exit === undefined) break;
    if (newest.get(begun.site) !== begun) {
      tree.noteUnpaired(begun.text);
    } else {
      begun.end = exit;
      unended.delete(begun);
    }
  }
  return records.filter((record) => record.text.macro !== "end" && !unended.has(record));
}
