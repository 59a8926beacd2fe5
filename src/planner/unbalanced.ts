/** The ways in which `KC_BEGIN` and `KC_END` fail to pair up. */

import type { Diagnostic } from "../base/diagnostic.js";
import type { Marker } from "./graph.js";
import type { Span } from "./spans.js";

export class Unbalanced {
  constructor(
    readonly zone: string,
    readonly diagnostic: Diagnostic,
  ) {}
}

export function neverBegun<At>({ name, place }: Marker<At>, open: Span<At> | undefined): Unbalanced {
  const line = open?.begins.at(0)?.marker.place.line;
  return new Unbalanced(name, {
    code: "zone-never-begun",
    message: `KC_END(${JSON.stringify(name)}) has no KC_BEGIN`,
    place,
    help: open
      ? `the open zone is ${JSON.stringify(open.zone)}${line ? `, begun on line ${line}` : ""}`
      : "begin the zone in the same function, on every path that leads here",
  });
}

export function neverEnded<At>({ name, place }: Marker<At>, help: string): Unbalanced {
  const message = `KC_BEGIN(${JSON.stringify(name)}) has no KC_END`;
  return new Unbalanced(name, { code: "zone-never-ended", message, place, help });
}

export function endedInLoop<At>({ zone = "", ends }: Span<At>): Unbalanced {
  return new Unbalanced(zone, {
    code: "zone-ends-in-loop",
    message: `KC_END(${JSON.stringify(zone)}) is inside a loop, and its KC_BEGIN is outside`,
    place: ends.at(-1)?.place,
    help: "put both inside the loop, or both outside",
  });
}
