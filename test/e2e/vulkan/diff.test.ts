/** `kclock diff` on real recordings. `npm run bench -- diff` measures how often it is right. */

import { test } from "vitest";
import { diff } from "../../../src/analysis/diff/diff.ts";
import { expectTime } from "../../support/tools.ts";
import { host, onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

onDriver(systemDriver, (driver) => {
  const recorded = (amounts) => driver.record(host("steps", ...amounts)).trace;

  test("two recordings of the same work get no verdict", { tags: "timed" }, () => {
    const [before, after] = [1, 2].map(() => recorded(Array(200).fill(2000)));
    const { passed, kernels } = diff(before, after, { failAbove: 5 });
    expectTime([passed, kernels[0].interval.map(Math.sign)]).toEqual([true, [-1, 1]]);
  });

  test("a kernel fails if every sixth launch takes twelve times as long", { tags: "timed" }, () => {
    const [before, after] = [5000, 60_000].map((slow) =>
      recorded(Array.from({ length: 60 }, (_, launch) => (launch % 6 === 5 ? slow : 5000))),
    );
    expectTime(diff(before, after, { failAbove: 20 }).kernels).toMatchObject([{ failed: true }]);
  });
});
