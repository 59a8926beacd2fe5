/** Turns a stream's records into visits. */

import { Cell, HeaderZone, Prefix } from "../../probes/header-buffer.js";
import { slotWords } from "../../probes/layout.js";
import type { SiteText } from "./sites.js";
import {
  droppedBy,
  extentIn,
  type HeaderStream,
  listAt,
  sinceEntry,
  siteOfRecord,
  type Texts,
} from "./streams.js";
import { leftOut, type ZoneTree } from "./tree.js";

/** Times are cycles since the stream's entry. */
export interface Visit {
  readonly text: SiteText;
  readonly site: number;
  readonly begin: number;
  readonly end: number;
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

/** In the order of their ends, so each follows those inside it. */
export function visitsOf(stream: HeaderStream, texts: Texts, tree: ZoneTree, cycleBits: number): Visit[] {
  const [, life] = extentIn(stream.cell, stream.cell, cycleBits);
  const records = readRecords(stream, texts, tree, cycleBits, life);
  const isPaired = records.some(({ text }) => text.macro === "begin" || text.macro === "end");
  const visits = isPaired ? pair(records, tree, droppedBy(stream) > 0 ? undefined : life) : records;
  return stream.looseZones.length === 0 ? visits : merged(visits, looseVisits(stream, tree, cycleBits));
}

function looseVisits(stream: HeaderStream, tree: ZoneTree, cycleBits: number): Visit[] {
  const visits = stream.looseZones.flatMap(({ cell, site: text }) => {
    if (!text) tree.addNote(unnamed);
    if (!text || tree.siteOf(text) === leftOut) return [];
    const [begin, end] = extentIn(stream.cell, cell, cycleBits);
    return { text, site: tree.siteOf(text), begin, end, payload: undefined };
  });
  // Lanes that have parted claim their cells in any order.
  return visits.sort((a, b) => a.end - b.end);
}

/** Each list keeps its own order. Of two that end together, the one that is inside the other comes first. */
function merged(visits: readonly Visit[], loose: readonly Visit[]): Visit[] {
  const comesFirst = (one: Visit, { begin, end }: Visit) =>
    one.end < end || (one.end === end && (begin === end || one.begin >= begin));
  const all: Visit[] = [];
  let next = 0;
  for (const visit of visits) {
    while (next < loose.length && comesFirst(loose[next], visit)) all.push(loose[next++]);
    all.push(visit);
  }
  return all.concat(loose.slice(next));
}

/** Whether the stream outlived 32 bits of cycles, and has only those of its zones. */
export function mayHaveWrapped({ cell, records }: HeaderStream, cycleBits: number): boolean {
  return cell[Cell.reserved] > 0 && records.length > 0 && extentIn(cell, cell, cycleBits)[1] >= 2 ** 32;
}

function readRecords(
  stream: HeaderStream,
  texts: Texts,
  tree: ZoneTree,
  cycleBits: number,
  life: number,
): Visit[] {
  const { cell, records } = stream;
  const found: Visit[] = [];
  let payload: number | undefined;
  let highWordsAt: number | undefined;
  let last = 0;
  for (let at = 0; at < records.length; at += slotWords) {
    const address = siteOfRecord(records, at);
    if (address === Prefix.payload) {
      payload = records[at + HeaderZone.begin];
    } else if (address === Prefix.highWords) {
      highWordsAt = at;
    } else {
      const [beginLow, endLow] = [records[at + HeaderZone.begin], records[at + HeaderZone.end]];
      let end = last + ((endLow - cell[Cell.cycleEntry] - last) >>> 0);
      let begin = end - ((endLow - beginLow) >>> 0);
      if (highWordsAt !== undefined) {
        begin = sinceEntry(cell, beginLow, records[highWordsAt + HeaderZone.begin], cycleBits);
        end = sinceEntry(cell, endLow, records[highWordsAt + HeaderZone.end], cycleBits);
      }
      const text = texts.get(address);
      // Lanes that disagree about their place leave a slot empty, or write one out of turn.
      if (address === 0 || begin < 0 || begin > end || end > life) {
        tree.addNote(diverged);
      } else if (!text) {
        tree.addNote(unnamed);
      } else {
        last = end;
        const site = tree.siteOf(text);
        if (site !== leftOut) found.push({ text, site, begin, end, payload });
      }
      payload = highWordsAt = undefined;
    }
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
  const visits: Visit[] = [];
  for (const record of records) {
    const { text, site } = record;
    if (text.macro === "begin") {
      listAt(open, site).push(record);
      newest.set(site, record);
    } else if (text.macro === "end") {
      const begun = surplus[site] > 0 && exit !== undefined ? open.get(site)?.pop() : open.get(site)?.shift();
      if (begun) visits.push({ ...begun, end: record.end });
      else tree.noteUnpaired(text);
    } else {
      visits.push(record);
    }
  }
  if (exit === undefined) return visits;
  for (const begun of [...open.values()].flat().sort((a, b) => b.begin - a.begin)) {
    if (newest.get(begun.site) === begun) visits.push({ ...begun, end: exit });
    else tree.noteUnpaired(begun.text);
  }
  return visits;
}
