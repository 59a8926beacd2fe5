// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { analyse } from "../../../src/analysis/analyse.ts";
import { cudaProgram, cudaStandIn, missingStandIn } from "../../support/cuda/stand-in.ts";
import { kclock, need, scratchFile } from "../../support/tools.ts";

test("consumers that stall on a slow producer are named, with it", (context) => {
  need(context, missingStandIn);
  const trace = scratchFile("trace.kct");
  const program = cudaProgram(join(root, "test/inputs/kernels/pipeline.cu"));
  const { status, stderr } = kclock(["record", "-o", trace, "--", program], {
    env: cudaStandIn({ settings: { costs: { default: 1 } } }).env,
  });
  expect(status, stderr).toBe(0);
  const { roles, findings, zones, totalNs } = analyse(trace).kernels[0];
  expect(roles).toMatchObject([
    { name: "producer", subGroups: [0] },
    { name: "consumer", subGroups: [1, 2, 3] },
  ]);
  const stall = findings.find(({ code }) => code === "barrier-wait");
  expect(stall).toMatchObject({
    confirmed: true,
    evidence: { sites: [{ name: "wait for tile" }], lateSubGroups: [0] },
  });
  // The consumers wait alike, so all of that zone is lost.
  expect(stall.share).toBeCloseTo(zones.find(({ name }) => name === "wait for tile").totalNs / totalNs, 6);
  expect(stall.share).toBeGreaterThan(0.5);
});
