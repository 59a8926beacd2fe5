/** Turns a stream's events into visits. */

import { Cell, EventBits, EventKind } from "../../../records/header-buffer.js";
import { Row, type Streams } from "./streams.js";
import { leftOut } from "./tree.js";

/** Times are cycles since the stream's entry. */
export interface Visit {
  readonly node: number;
  readonly begin: number;
  end: number;
  readonly payload: number | undefined;
}

/** The visits of one node that have begun, and how many of them have ended. */
interface Queue {
  readonly visits: Visit[];
  ended: number;
}

/**
 * In the order of their begins, so each comes before those inside it. `nodes` has the tree's node for each of the
 * stream's own. A visit whose end found no room is left out.
 */
export function visitsOf(
  streams: Streams,
  row: number,
  nodes: readonly number[],
  isMark: (node: number) => boolean,
  cycleBits: number,
): Visit[] {
  const { words } = streams;
  const period = 2 ** (cycleBits > 32 ? 32 + EventBits.node : 32);
  const readingAt = (at: number) => (words[at + 1] % 2 ** EventBits.node) * 2 ** 32 + words[at];
  const entry = readingAt(row + Cell.cycleEntry);
  const all: Visit[] = [];
  const queues: Queue[] = [];
  let payload: number | undefined;
  let time = 0;
  const first = streams.eventsAt(row);
  for (let at = first; at < first + 2 * words[row + Row.events]; at += 2) {
    const kind = words[at + 1] >>> EventBits.kind;
    if (kind === EventKind.payload) payload = words[at];
    if (kind === EventKind.payload || kind === 0) continue;
    // The sides of a branch may write a little out of turn.
    const ahead = (((readingAt(at) - entry - time) % period) + period) % period;
    time += ahead > period - period / 16 ? ahead - period : ahead;
    const number = (words[at + 1] >>> EventBits.node) % 2 ** (EventBits.kind - EventBits.node);
    const node = nodes[number - 1] ?? leftOut;
    if (node !== leftOut) {
      queues[node] ??= { visits: [], ended: 0 };
      if (kind !== EventKind.begin) endOldest(queues[node], time);
      if (kind !== EventKind.end) {
        const visit = { node, begin: time, end: isMark(node) ? time : Number.NaN, payload };
        queues[node].visits.push(visit);
        all.push(visit);
      }
    }
    payload = undefined;
  }
  return all.filter(({ end }) => !Number.isNaN(end));
}

/** With none open, these are lanes that leave after the others, and they lengthen the last. */
function endOldest(queue: Queue, time: number): void {
  if (queue.ended < queue.visits.length) queue.ended++;
  const visit = queue.visits[queue.ended - 1];
  if (visit) visit.end = Math.max(time, visit.begin, visit.end || 0);
}
