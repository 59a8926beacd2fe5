/** Words for the launches that a connection ended without. */

import { plural } from "../../base/quantities.js";
import type { Closing } from "./messages/shared.js";

/** Words; or a count, to which other devices and processes may add, and the words for its sum. */
export type Loss = string | { readonly count: number; readonly words: (count: number) => string };

/** `unread` launches had finished, but their records never came. `atRisk` says what a crash can cost. */
export function describeLosses(
  unread: number,
  closing: Closing | undefined,
  wasCutOff: boolean,
  atRisk = "launches that it had not waited for",
): Loss[] {
  const launches = (count: number) => plural(count, "launch", "launches");
  const { unfinished = 0, wasLost, lackedMemory } = closing ?? {};
  const isAbrupt = wasCutOff && !closing;
  const whyUnread = wasLost
    ? "before the device was lost"
    : isAbrupt
      ? "before their process ended"
      : "while another queue was still at work";
  return [
    wasLost &&
      "the device was lost, as after a fault or a time-out in a kernel; launches from then on are missing",
    lackedMemory && "there was no memory for kclock's own work, so some launches are missing",
    !wasLost && {
      count: unfinished,
      words: (count: number) => `${launches(count)} had not finished when the program ended`,
    },
    {
      count: unread,
      words: (count: number) => `the records of ${launches(count)} could not be read ${whyUnread}`,
    },
    isAbrupt && `a process ended abruptly; ${atRisk} may be missing`,
  ].filter((loss) => loss !== false && loss !== undefined);
}
