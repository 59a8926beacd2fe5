/** A project for each tier, and one for each tier's tests of measured time. `docs/internals/testing.md` has the rules. */

import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { UnitsLast } from "./test/support/run/sequencer.ts";
import { filterOf, measuredTime } from "./test/support/run/tiers.ts";

const common = {
  // A process keeps its modules from one file to the next.
  isolate: false,
  testTimeout: 300_000,
  hookTimeout: 300_000,
};

const tags = [
  { name: "full", description: "Needs more than `npm test` installs, or more time than it has." },
  {
    name: "timed",
    description: "Judges a measured time, so it runs alone.",
    retry: { count: 3, condition: new RegExp(`^${measuredTime}`) },
  },
];

const beyondUnits = (name, more = {}) => ({
  test: {
    ...common,
    name,
    include: ["test/**/*.test.ts"],
    exclude: ["test/unit/**"],
    tags,
    tagsFilter: [filterOf(name)],
    ...more,
  },
});

/** Groups run one after another, and all other projects are in group 0. */
const alone = { fileParallelism: false, sequence: { groupOrder: 1 } };

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: "quick", include: ["test/unit/**/*.test.ts"] } },
      beyondUnits("standard"),
      beyondUnits("standard-timed", alone),
      beyondUnits("full"),
      beyondUnits("full-timed", alone),
    ],
    globalSetup: "test/support/run/global-setup.ts",
    reporters: "./test/support/run/reporter.ts",
    // More than the cores, since tests often wait: for a clock to wrap, or for what another file is building.
    maxWorkers: Math.min(availableParallelism() + 4, 8),
    sequence: { sequencer: UnitsLast },
  },
});
