import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { UnitsLast } from "./test/support/run/sequencer.ts";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/run/global-setup.ts",
    setupFiles: "test/support/run/sharing.ts",
    reporters: ["default", "./test/support/run/closing-line.ts"],
    // More than the cores, since tests often wait: for a clock to wrap, or for what another file is building.
    maxWorkers: Math.min(availableParallelism() + 4, 8),
    // A process keeps its modules from one file to the next.
    isolate: false,
    sequence: { sequencer: UnitsLast },
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
