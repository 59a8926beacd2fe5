/** Writes a launch of the header's as an instrumenter's probes would have written it. */

import { Cell } from "../../../records/header-buffer.js";
import {
  cycleShiftFor,
  Payload,
  payloadTag,
  RecordKind,
  Stream,
  slotWords,
  streamWords,
  tagOf,
  Zone,
} from "../../../records/layout.js";
import type { Records } from "../../../trace/schema.js";
import type { InferredLaunch } from "./launches.js";
import { nodesOf } from "./nesting.js";
import { extentIn, type Texts } from "./streams.js";
import { leftOut, type ZoneTree } from "./tree.js";
import { mayHaveWrapped, type RecordFormat, type Visit, visitsOf } from "./visits.js";

export interface Folded {
  readonly records: Records;
  /** The records count in units of 2 to this power cycles, so that the longest total fits its word. */
  readonly cycleShift: number;
}

/** Also grows the tree. */
export function fold(
  { streams, numbers }: InferredLaunch,
  texts: Texts,
  tree: ZoneTree,
  { timeline, ...format }: RecordFormat & { timeline: boolean },
): Folded {
  const visits = streams.map((stream) => visitsOf(stream, texts, tree, format));
  const nodes = nodesOf(visits, tree);
  const lives = streams.map(({ cell }) => extentIn(cell, cell, format.cycleBits)[1]);
  const sums = visits.map((some, index) => sumsOf(some, nodes[index], tree.nodes.length));
  const longest = sums.reduce((most, own, index) => Math.max(most, lives[index], ...own), 1);
  // Unscaled, a life that long tells the analysis that its zones cannot be trusted.
  const isExact = !streams.some((stream) => mayHaveWrapped(stream, format));
  const cycleShift = isExact ? cycleShiftFor(longest) : 0;
  const scaled = (cycles: number) => Math.round(cycles / 2 ** cycleShift);

  const stride = streamWords(tree.nodes.length);
  const words = new Uint32Array(streams.length * stride);
  for (const [index, { cell }] of streams.entries()) {
    const record = words.subarray(index * stride, (index + 1) * stride);
    record.set(cell.subarray(0, Cell.cycleExit));
    record[Stream.tag] = tagOf(RecordKind.stream, 0, stride / slotWords);
    if (numbers) record.set([numbers[index], 0, 0, 1 << 16], Stream.group);
    record.set([scaled(lives[index]), Math.floor(scaled(lives[index]) / 2 ** 32)], Stream.cycles);
    if (tree.nodes.length === 0) continue;
    record[Stream.id] = index;
    for (const [at, sum] of sums[index].entries()) record[Stream.counters + at] = at % 2 ? scaled(sum) : sum;
  }
  const zones = timeline ? zoneRecords(visits, nodes, scaled) : new Uint32Array();
  return { records: { streams: words, zones }, cycleShift };
}

/** A count and a total for each node. */
function sumsOf(visits: readonly Visit[], nodes: readonly number[], nodeCount: number): number[] {
  const sums: number[] = new Array(2 * nodeCount).fill(0);
  for (const [index, { begin, end }] of visits.entries()) {
    if (nodes[index] === leftOut) continue;
    sums[2 * nodes[index]]++;
    sums[2 * nodes[index] + 1] += end - begin;
  }
  return sums;
}

function zoneRecords(
  streams: readonly Visit[][],
  nodes: readonly number[][],
  scaled: (cycles: number) => number,
) {
  const words = new Uint32Array(streams.reduce((most, visits) => most + 2 * visits.length * Zone.words, 0));
  let at = 0;
  for (const [stream, visits] of streams.entries()) {
    for (const [index, { begin, end, payload }] of visits.entries()) {
      if (nodes[stream][index] === leftOut) continue;
      words[at + Zone.tag] = tagOf(RecordKind.zone, 0, nodes[stream][index]);
      words[at + Zone.stream] = stream;
      words[at + Zone.begin] = scaled(begin);
      words[at + Zone.end] = scaled(end);
      at += Zone.words;
      if (payload === undefined) continue;
      words[at + Payload.tag] = payloadTag;
      words[at + Payload.value] = payload;
      at += Zone.words;
    }
  }
  return words.subarray(0, at);
}
