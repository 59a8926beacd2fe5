/** What a trace says of itself, for those who read it without making a report. */

import type { TraceEvent } from "./reader.js";
import type { Note } from "./schema.js";

export const unfinishedWords = "is cut off or still being recorded; later launches may be missing";

export function noteOf(event: TraceEvent): Note | undefined {
  if (event.type === "note") return event.note;
  if (event.type === "skipped") {
    return {
      code: "skipped",
      message: `${event.skipped.kernel} ran without probes: ${event.skipped.reason}`,
    };
  }
  if (event.type !== "end" || (event.isComplete && event.truncatedBytes === 0)) return undefined;
  return { code: "truncated", message: `it ${unfinishedWords}` };
}
