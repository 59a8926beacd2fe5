/** Probes in the PTX of real compilers, run in the interpreter. */
// @module-tag full

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { inEveryMode, lives } from "../support/cuda/probed-launch.ts";
import { debug, lineOf, missingToolkit, optimised, producers, ptxFile } from "../support/cuda/ptx.ts";
import { need } from "../support/tools.ts";

describe.for(producers)("compiled by $name", ({ missing, compile }) => {
  const run = (context, name, shape) => {
    need(context, missing);
    return inEveryMode(compile("timed.cu"), name, shape);
  };
  const at = (kind, comment) => `${kind} ${lineOf("timed.cu", comment)}`;

  test("nested loops", (context) => {
    const result = run(context, "nested", { value: 3, block: 64 });
    const [rows, columns] = [at("loop", "rows"), at("loop", "columns")];
    expect(result.totals).toEqual({ [rows]: [2, 2 * 420], [`${rows} > ${columns}`]: [6, 6 * 40] });
    expect(lives(result)).toEqual([427, 427]);
    expect(result.kernel.nodes.some(({ endsApart }) => endsApart)).toBe(
      compile("timed.cu").includes("__local_depot"),
    );
  });

  test.for(["early", "never"])(
    "a loop lasts until its last lane leaves, if lanes rejoin %s",
    (reconverge, context) => {
      const { totals, streams } = run(context, "ragged", { value: 2, machine: { reconverge } });
      expect(totals).toEqual({ [at("loop", "ragged")]: [1, 50] });
      expect(streams).toMatchObject([{ cycles: 50 }]);
    },
  );

  test("a barrier waits for the last warp, and not for threads that have returned", (context) => {
    const { streams, totals } = run(context, "skewed", { value: 80, block: 128 });
    expect(totals).toEqual({ [at("barrier", "skewed")]: [3, 300] });
    expect(streams.map(({ counters, cycles }) => [counters[0][1], cycles])).toEqual([
      [200, 200],
      [100, 200],
      [0, 200],
      [0, 0],
    ]);
  });

  test("a function's loop counts under each chain of calls", (context) => {
    const [direct, branch, loop] = [at("call", "leaf from kernel"), at("call", "branch"), at("loop", "leaf")];
    const indirect = `${branch} > ${at("call", "leaf from branch")}`;
    expect(run(context, "calls", { value: 3 }).totals).toEqual({
      [direct]: [1, 30],
      [`${direct} > ${loop}`]: [1, 30],
      [branch]: [1, 160],
      [indirect]: [1, 60],
      [`${indirect} > ${loop}`]: [1, 60],
    });
  });

  test("an exit in a function is timed, and the sites that it cuts short are left out", (context) => {
    const result = run(context, "quits", { value: 5, block: 96 });
    expect(lives(result)).toEqual([10, 20, 30]);
    expect(result.totals).toEqual({ [at("barrier", "before quit")]: [6, 0] });
    expect(result.kernel.notes[0].message).toMatch(
      /"loop in quits".*"quit\(\) in quits".*can end the thread/,
    );
  });

  test("an inlined barrier is timed on each caller's line, with the text of its file", (context) => {
    const { totals, kernel } = run(context, "inlined", { value: 77, block: 64 });
    const byCaller = { [at("barrier", "caller")]: [2, 77], [at("barrier", "second caller")]: [2, 154] };
    // Under -G, nvcc's `.loc` names no caller.
    expect(totals).toEqual(compile === debug.compile ? { [at("barrier", "inlined")]: [4, 231] } : byCaller);
    expect(kernel.sources).toEqual([
      { file: ptxFile("timed.cu"), text: readFileSync(ptxFile("timed.cu"), "utf8") },
    ]);
  });

  test("kernels with like names, and one without parameters", (context) => {
    expect(["add", "add2", "bare"].flatMap((name) => lives(run(context, name, {})))).toEqual([1, 2, 5]);
  });
});

test("CUB's kernels give the same output", (context) => {
  need(context, missingToolkit);
  const { output, totals } = inEveryMode(optimised.compile("library.cu"), "_Z4sortPi", { block: 64 });
  expect([...output.subarray(0, 128)]).toEqual([...output.subarray(0, 128)].sort((a, b) => a - b));
  expect(Object.keys(totals).join()).toContain(`barrier ${lineOf("library.cu", "sort")}`);
  inEveryMode(optimised.compile("library.cu"), "_Z4scanPi", { block: 128 });
});
