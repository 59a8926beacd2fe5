/** The terminal's report on programs like PyTorch's, with many skipped kernels and long names. */

import { describe, expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { formatReport } from "../../src/present/terminal/report.ts";
import { kclock } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

test("a reason for skipping is given once, with the first of its kernels", () => {
  const report = analyse(writeTrace({ launches: [[{ exit: 10 }]] }));
  const skipped = [
    ...[..."aabcdefghij"].map((kernel) => ({ kernel, reason: "no PTX" })),
    { kernel: "z", reason: "no memory" },
  ];
  expect(formatReport({ ...report, skipped }, { detailed: 3 }).match(/^skipped.*/gm)).toEqual([
    "skipped: a, b, c, d, e, f, g, h and 2 more: no PTX",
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

describe("a report of 300 kernels", () => {
  const ranks = Array.from({ length: 300 }, (_, rank) => rank);
  const noteOf = (rank) => ({
    code: "no-lines",
    message: rank === 299 ? "it has no lines" : "it has no source",
  });
  const trace = writeTrace({
    zones: ["used", "idle", "unused", "spare"],
    about: ranks.map((rank) => ({ id: `k${rank}`, name: `k${rank}`, notes: [noteOf(rank)] })),
    launches: ranks.map((rank) => ({
      kernel: rank,
      dropped: rank === 200 ? 7 : 0,
      streams: [{ exit: 1000 * (300 - rank), zones: [[1, 500], ...Array(3).fill([0, 0])] }],
    })),
  });
  const textOf = (...flags) => kclock(["report", trace, ...flags]).stdout;
  const inOneLine = (text) => text.replaceAll(/\s+/g, " ");

  test("ranks the costliest on its first screen, and adds up the others", () => {
    const rows = textOf()
      .split("\n")
      .slice(0, 24)
      .filter((line) => /%/.test(line));
    expect(rows.slice(0, 11).map((row) => row.split(" ").at(-1))).toEqual(
      ranks.slice(0, 11).map((rank) => `k${rank}`),
    );
    expect(rows[11]).toMatch(/^92.8% +41.9 ms +289 +289 +\(289 others\) \(7 dropped\)$/);
  });

  test("has the figures of three, without the rows that never ran, and says where the rest is", () => {
    const text = textOf();
    expect(text.match(/^k\d+$/gm)).toEqual(["k0", "k1", "k2"]);
    expect(text).toContain("(3 rows without a visit: idle, unused and 1 more)");
    expect(text).not.toContain("spare");
    expect(text).toContain("`kclock report --all` has the figures of 297 more kernels");
    expect(text.split("\n").length).toBeLessThan(80);
  });

  test("says a note once, and passes over none of a kernel that it does not show", () => {
    const text = inOneLine(textOf());
    expect(text.match(/it has no source/g)).toHaveLength(1);
    expect(text).toContain(
      "k0, k1, k2 and 296 more: it has no source. There are more notes like it, on k299",
    );
    expect(text).toContain("note: k200: 7 records found no room");
  });

  test("with --all has every kernel, row and note", () => {
    const text = textOf("--all");
    expect(
      [/^k\d+$/gm, /^ {4}spare +0 /gm, /it has no source/g, /it has no lines/g].map(
        (part) => text.match(part).length,
      ),
    ).toEqual([300, 300, 1, 1]);
    expect(text).not.toMatch(/others|--all/);
  });
});
