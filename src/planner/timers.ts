/** Where the probes of a span go, and in which order those at one place run. */

import { edgeTo, type Point } from "./graph.js";
import type { Loop } from "./loops.js";
import type { Begin, Span } from "./spans.js";

/** One start time on the device. */
export interface Timer {
  /** The nodes that it may be timing. Each has another parent. */
  readonly nodes: readonly number[];
  /** If false, the lanes of one visit may leave at different times, and a lane may pass an end after it has left. */
  readonly endsTogether: boolean;
  /** Lanes that began it on different turns of a loop may come to one end together. */
  readonly outlastsLoop?: boolean;
  /** Some of its begins, or its mark, have a payload. */
  readonly hasPayload: boolean;
}

export interface Probe<At> extends Point<At> {
  readonly timer: Timer;
  /**
   * - `begin-once` is passed on every turn of a loop, and begins only in lanes in which the timer is not running.
   * - A `mark` is a whole visit.
   * - `open` and `close` serve a zone that overlaps others, as `overlaps.ts` describes. They may be in any of the
   *   kernel's functions, and leave the current node as it is.
   */
  readonly action: "begin" | "begin-once" | "end" | "mark" | "open" | "close";
}

interface Edges<At> {
  readonly action: Exclude<Probe<At>["action"], "end" | "close">;
  readonly begins: readonly Point<At>[];
  readonly ends: readonly Point<At>[];
  readonly endsTogether: boolean;
}

export function timerOf<At>(span: Span<At>, nodes: readonly number[]): Timer {
  return {
    nodes,
    endsTogether: span.escapes.length === 0 && !span.outlastsLoop && edgesOf(span).endsTogether,
    outlastsLoop: span.outlastsLoop,
    hasPayload: Boolean(span.mark?.hasPayload) || span.begins.some(({ marker }) => marker.hasPayload),
  };
}

/** Probes at one place run in the order of this list: inner spans end first, and outer ones begin first. */
export function probesOf<At>(timed: ReadonlyMap<Span<At>, Timer>): Probe<At>[] {
  const byAction: Record<Probe<At>["action"], Probe<At>[]> = {
    "begin-once": [],
    end: [],
    begin: [],
    mark: [],
    open: [],
    close: [],
  };
  for (const [span, timer] of [...timed].sort(([a], [b]) => a.depth - b.depth)) {
    const { action, begins, ends } = edgesOf(span);
    for (const point of begins) byAction[action].push({ ...point, timer, action });
    const ending = span.overlaps ? "close" : "end";
    for (const point of [...ends, ...span.escapes])
      byAction[ending].push({ ...point, timer, action: ending });
  }
  const { end, close, open, begin, mark } = byAction;
  return [...byAction["begin-once"], ...end.reverse(), ...close, ...open, ...begin, ...mark];
}

/** Everywhere that a span has a probe. */
export function pointsOf<At>(span: Span<At>): Point<At>[] {
  const { begins, ends } = edgesOf(span);
  return [...begins, ...ends, ...span.escapes];
}

function edgesOf<At>(span: Span<At>): Edges<At> {
  const { construct, mark } = span;
  if (mark) return { action: "mark", begins: [{ at: mark.at }], ends: [], endsTogether: true };
  if (!construct) return zoneEdges(span);
  if (construct.kind === "loop") return loopEdges(construct);
  const { at, after } = construct;
  return { action: "begin", begins: [{ at }], ends: [{ at: after }], endsTogether: true };
}

function loopEdges<At>({ header, entrance, exits }: Loop<At>): Edges<At> {
  // Lanes that come by different ways, or at different times, are one visit, and must not begin it on the way.
  if (!entrance) {
    return { action: "begin-once", begins: [{ at: header.entry }], ends: exits, endsTogether: false };
  }
  return {
    action: "begin",
    begins: [edgeTo(entrance, entrance.successors, header)],
    ends: exits,
    endsTogether: exits.length === 1 && exits[0].at === header.rejoinsAt?.entry && !exits[0].ways,
  };
}

function zoneEdges<At>(span: Span<At>): Edges<At> {
  const begins = span.begins.map(({ marker: { at } }) => ({ at }));
  const ends = span.ends.map(({ at }) => ({ at }));
  if (span.overlaps) return { action: "open", begins, ends, endsTogether: true };
  const reached = new Set(span.begins.map((begin) => convergedEnd(span, begin)));
  return {
    action: "begin",
    begins,
    ends,
    endsTogether: span.ends.length === span.begins.length && span.ends.every((end) => reached.has(end)),
  };
}

/** The `KC_END` that the lanes which begin a visit together are sure to reach together. */
function convergedEnd<At>(span: Span<At>, { marker, block: first }: Begin<At>) {
  const path = new Set([first]);
  for (const block of path) {
    const end = span.endIn(block, block === first ? marker : undefined);
    if (end) return end;
    const next = block.rejoinsAt ?? (block.destinations.length === 1 ? block.destinations[0] : undefined);
    if (next) path.add(next);
  }
  return undefined;
}
