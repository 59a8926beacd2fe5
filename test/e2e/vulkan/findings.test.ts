/** Findings from real recordings. How close their figures come is a matter for `bench/findings.ts`. */

import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { analyse } from "../../../src/analysis/analyse.ts";
import { expectTime, scratchFile } from "../../support/tools.ts";
import { onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

onDriver(systemDriver, (driver) => {
  test("a rank with nine times the work is named", { tags: "timed" }, () => {
    const traces = [8, 24, 8].map((groups, rank) => {
      const trace = scratchFile("rank-%r.kct");
      const args = [
        "--groups",
        groups,
        "--arg",
        "f32[8192]=random",
        "--arg",
        "f32[2048]=zeros",
        "--repeat",
        5,
      ];
      const launcher = { PMI_RANK: String(rank), PMI_SIZE: "3" };
      const { status, stderr } = driver
        .with(launcher)
        .kclock(["run", join(root, "examples/pairs.comp"), ...args, "-o", trace]);
      expect(status, stderr).toBe(0);
      return trace.replace("%r", String(rank));
    });
    const { findings } = analyse(traces).kernels[0];
    expectTime(findings.find(({ code }) => code === "rank-imbalance") ?? {}).toMatchObject({
      confirmed: true,
      evidence: { rank: 1 },
    });
  });
});
