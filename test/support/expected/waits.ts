/** What the `waits` kernels must give on a GPU, where a clock can be read before a barrier has opened. */

import { expect } from "vitest";
import { expectTime } from "../tools.ts";

/** The first sub-group does "work" twice. The others wait for it, once in the zone "wait" and once before "after". */
export function expectWaits({ zones, streams, groups }) {
  const totalOf = (name) => zones.find((zone) => zone.name === name).totalNs;
  const waitNs = (totalOf("work") / 2) * (streams / groups - 1);
  expectTime(Math.abs(totalOf("wait") / waitNs - 1)).toBeLessThan(0.03);
  expectTime(totalOf("after") / waitNs).toBeLessThan(0.03);
}

/** In NVIDIA's machine code, the first read of the clock after each barrier must wait behind a store. */
export function expectHeldByMemory(listing) {
  const kinds = { barrier: /\bBAR\.SYNC/, store: /\bSTG?\.E/, read: /SR_CLOCKLO/ };
  const order = listing
    .split("\n")
    .flatMap((line) => Object.keys(kinds).filter((kind) => kinds[kind].test(line)));
  expect(order.join(" ")).toMatch(/barrier( store)+ read/);
  expect(order.join(" ")).not.toContain("barrier read");
}
