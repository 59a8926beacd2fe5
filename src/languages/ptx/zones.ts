/** The zones that markers name in a PTX kernel: what the planner is told of them, and which of them cannot be timed. */

import { posix } from "node:path";
import type { Place } from "../../base/diagnostic.js";
import type { Mark, Marker } from "../../planner/graph.js";
import { type Site, siteAt } from "../../planner/sites.js";
import { placesOf } from "./lines.js";
import type { PtxMarker } from "./markers.js";
import type { PtxFunction, PtxModule } from "./module.js";

const meanings = {
  begin: { kind: "begin", isScoped: false },
  end: { kind: "end", isScoped: false },
  mark: { kind: "mark", isScoped: false },
  enter: { kind: "begin", isScoped: true },
  loose: { kind: "begin", isScoped: true },
  leave: { kind: "end", isScoped: true },
  recorder: undefined,
} as const;

/** `byLoc` is the place that `.loc` gives its statement. */
export function stepsOf<At>(
  module: PtxModule,
  marker: PtxMarker,
  byLoc: Place,
  at: At,
): (Marker<At> | Mark<At>)[] {
  const { kind, name, place, payload } = marker;
  const meaning = meanings[kind];
  const own = place && { file: pathIn(module, place.file), line: place.line };
  return meaning ? [{ ...meaning, name, place: own ?? byLoc, at, hasPayload: payload !== undefined }] : [];
}

/** `.file` has whole paths, and a zone must be in the same file as the loops around it. */
function pathIn({ files }: PtxModule, given: string): string {
  const tail = posix.normalize(given).replace(/^(\.\.\/)+/, "");
  const paths = new Set([...files.values()].map(({ path }) => path));
  const found = [...paths].filter((path) => `/${posix.normalize(path)}`.endsWith(`/${tail}`));
  return found.length === 1 ? found[0] : given;
}

export const hasMarkers = ({ markers }: PtxFunction) => markers.length > 0;

/** The zones and marks that begin in these functions, one for each name. */
export function namedSitesIn(
  module: PtxModule,
  functions: readonly PtxFunction[],
  isMeant: (marker: PtxMarker) => boolean = () => true,
): Site[] {
  const sites = new Map<string, Site>();
  for (const source of functions.filter(hasMarkers)) {
    const places = placesOf(module, source);
    const steps = source.body.flatMap(({ marker }, index) =>
      marker && isMeant(marker) ? stepsOf(module, marker, places[index], undefined) : [],
    );
    for (const { kind, name, place } of steps)
      if (kind !== "end") sites.set(name, siteAt(name, kind === "mark" ? "mark" : "zone", place));
  }
  return [...sites.values()];
}
