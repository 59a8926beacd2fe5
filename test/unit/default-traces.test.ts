/** Which traces the reading commands take when they are given none. */

import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defaultTracesIn } from "../../src/cli/traces.ts";
import { encodeChunk, TraceWriter } from "../../src/trace/writer.ts";
import { scratch } from "../support/tools.ts";

function writeTrace(file, job = {}) {
  const writer = new TraceWriter(file);
  writer.write(encodeChunk("PROG", { kclock: "0.1.0", command: ["./program"], ...job }));
  writer.write(encodeChunk("DONE", { unmatched: 0 }));
  writer.publish();
  writer.close();
}

/** What jobs of these sizes leave, one after another. */
function afterJobs(...sizes) {
  const directory = scratch();
  for (const ranks of sizes) {
    for (let rank = 0; rank < ranks; rank++)
      writeTrace(join(directory, `trace-${rank}.kct`), { rank, ranks });
  }
  return directory;
}

const names = (count) => Array.from({ length: count }, (_, rank) => `trace-${rank}.kct`);

test("the ranks of one job are taken in order", () => {
  expect(defaultTracesIn(afterJobs(2, 11))).toEqual({ traces: names(11), warning: undefined });
});

test("what an earlier and larger job left is named, and not taken", () => {
  expect(defaultTracesIn(afterJobs(6, 4, 2))).toEqual({
    traces: names(2),
    warning:
      "trace-N.kct is left out for N = 2–5, being of another job than trace-0.kct; name them to read them",
  });
});

test("a trace that cannot be read is taken, so that the report says what is wrong with it", () => {
  const directory = afterJobs(3);
  writeFileSync(join(directory, "trace-0.kct"), "");
  expect(defaultTracesIn(directory)).toEqual({ traces: names(3), warning: undefined });
});

test("trace.kct comes first, with a warning if the ranks' are newer", () => {
  const directory = afterJobs(2);
  const file = join(directory, "trace.kct");
  writeTrace(file);
  expect(defaultTracesIn(directory)).toEqual({ traces: ["trace.kct"], warning: undefined });
  utimesSync(file, 1000, 1000);
  expect(defaultTracesIn(directory)).toEqual({
    traces: ["trace.kct"],
    warning: expect.stringContaining("trace-0.kct is newer"),
  });
});

test("a directory that cannot be listed is for the reader to explain", () => {
  expect(defaultTracesIn(join(scratch(), "gone")).traces).toEqual(["trace.kct"]);
});
