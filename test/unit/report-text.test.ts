/** The terminal's report on programs like PyTorch's, with many skipped kernels and long names. */

import { expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { formatReport } from "../../src/present/terminal/report.ts";
import { writeTrace } from "../support/traces.ts";

test("a reason for skipping is given once, with the first of its kernels", () => {
  const report = analyse(writeTrace({ launches: [[{ exit: 10 }]] }));
  const skipped = [
    ...[..."aabcdefghij"].map((kernel) => ({ kernel, reason: "no PTX" })),
    { kernel: "z", reason: "no memory" },
  ];
  expect(formatReport({ ...report, skipped }).match(/^skipped.*/gm)).toEqual([
    "skipped: a, b, c, d, e, f, g, h and 2 more that --json lists: no PTX",
    "skipped: z: no memory",
  ]);
});

test("the work-groups that are missing stand beside those that are there", () => {
  const cut = { streams: [{ exit: 10 }], grid: [4096, 1, 1], dropped: 8190, ambiguous: true };
  const text = formatReport(analyse(writeTrace({ launches: [cut] })));
  expect(text).toContain("1 (4,095 missing, 8,190 records dropped)");
  expect(text).toContain("launch unknown");
});

test("a site in a function with a long name does not widen the table", () => {
  const sites = [{ name: `loop in ${"fused_".repeat(30)}`, kind: "loop", file: "a.py", line: 3 }];
  const trace = writeTrace({ zones: ["loop"], about: { sites }, launches: [[{ exit: 9, zones: [[1, 5]] }]] });
  const row = formatReport(analyse(trace))
    .split("\n")
    .find((line) => /^ +loop in fused_/.test(line));
  expect(row).toMatch(/… +1 .* a\.py:3$/);
  expect(row.length).toBeLessThan(110);
});

test("work-groups of which none has a time are counted, with no figures and no histogram", () => {
  const streams = [0, 1, 2].flatMap((group) =>
    [0, 1].map((subGroup) => ({ group, subGroup, of: 2, exit: 700, isMixed: true })),
  );
  const launches = [{ streams, grid: [3, 1, 1], ambiguous: true }];
  expect(formatReport(analyse(writeTrace({ launches })))).toMatch(/work-groups {2}3: none timed\n {2}zones/);
});
