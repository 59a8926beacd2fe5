import type { Launch as TracedLaunch } from "../../trace/schema.js";
import type { Launch } from "../channel/messages/shared.js";

/** A launch's timestamps as a trace keeps them: in text, since JSON has no numbers of 64 bits. */
export function anchorsOf({ anchors }: Launch): TracedLaunch["anchors"] {
  return anchors ? { start: String(anchors.start), end: String(anchors.end), bits: anchors.bits } : null;
}
