/**
 * Test files run side by side, which may spoil a measured time. A test that measures has retries, and each retry
 * has the machine to itself.
 */

import { aroundEach } from "vitest";
import { lock } from "./made-once.ts";

const longestWaitMs = 30 * 60_000;

aroundEach(async (runTest, { task }) => {
  // A test that waits to be alone holds the gate, so that no more come in.
  const openGate = lock("gate", "exclusive");
  const leave = lock("machine", task.result.retryCount > 0 ? "exclusive" : "shared");
  openGate();
  await runTest().finally(leave);
}, longestWaitMs);
