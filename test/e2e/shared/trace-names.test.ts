/** No recording costs another its launches. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { analyse, record } from "../../../src/index.ts";
import { threadsProgram } from "../../support/header/zones.ts";
import { bin, kclock, reportOf, scratch } from "../../support/tools.ts";

const contentOf = (cwd) =>
  Object.fromEntries(readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name))]));

/** A program that makes `count` times 100 work-groups. */
const repeated = (count, then = "") => ["sh", "-c", `${`${threadsProgram()}; `.repeat(count)}${then}`];
const groupsIn = (trace) => analyse(trace).kernels.reduce((sum, { groups }) => sum + groups, 0);

test("recordings without launches replace neither a trace, nor its predecessor, nor a page", () => {
  const cwd = scratch();
  const record = (...command) => kclock(["record", "--html", "page.html", ...command], { cwd });
  for (const count of [1, 2]) record(...repeated(count));
  expect(["trace.kct.old", "trace.kct"].map((name) => groupsIn(join(cwd, name)))).toEqual([100, 200]);
  const before = contentOf(cwd);

  expect(record("./no-such-program").status).toBe(2);
  expect(contentOf(cwd)).toEqual(before);
  for (const command of [["false"], ["false"], ["-k", "nothing", ...repeated(1, "exit 1")]]) {
    const { status, stderr } = record(...command);
    expect(status).toBe(1);
    expect(stderr).toMatch(/no kernel launch was captured.*Trace: trace\.kct\.empty\n.*page\.html is left/s);
  }
  expect(contentOf(cwd)).toEqual({ ...before, "trace.kct.empty": expect.any(Buffer) });
});

test("an empty file and an empty recording give way, and are not kept", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "trace.kct"), "");
  writeFileSync(join(cwd, "trace.kct.old"), "kept");
  for (const command of [["true"], ["false"], repeated(1)]) {
    expect(kclock(["record", ...command], { cwd }).stderr).toContain("Trace: trace.kct\n");
  }
  expect(contentOf(cwd)).toEqual({ "trace.kct": expect.any(Buffer), "trace.kct.old": Buffer.from("kept") });
});

test("three recordings at once give three traces and pages, each with its own summary", async () => {
  const cwd = scratch();
  const children = [1, 2, 3].map((count) =>
    spawn(bin, ["record", "-o", "two.kct", "--html", "two.html", ...repeated(count, "echo ready; cat")], {
      cwd,
    }),
  );
  const summaries = children.map(({ stderr }) => text(stderr));
  await Promise.all(children.map(({ stdout }) => once(stdout, "data")));
  for (const { stdin } of children) stdin.end();
  for (const [index, summary] of (await Promise.all(summaries)).entries()) {
    const [, trace, page] = /^Trace: (.*)\nPage: (.*)/m.exec(summary);
    const groups = 100 * (index + 1);
    expect(summary).toMatch(new RegExp(`^${index + 1} launch(es)? of`, "m"));
    expect(reportOf(join(cwd, trace)).warnings.map(({ code }) => code)).toEqual(
      trace === "two.kct" ? [] : ["trace-elsewhere"],
    );
    expect([groupsIn(join(cwd, trace)), page]).toEqual([
      groups,
      trace === "two.kct" ? "two.html" : `${trace}.html`,
    ]);
  }
  expect(readdirSync(cwd).sort().join(" ")).toBe(
    "two.2.kct two.2.kct.html two.3.kct two.3.kct.html two.html two.kct",
  );
});

test("in the library, recordings side by side keep apart, and one after another take turns", async () => {
  const output = join(scratch(), "two.kct");
  const quietly = (count) => record(["sh", "-c", `(${repeated(count)[2]}) >/dev/null`], { output });
  const together = await Promise.all([1, 2].map(quietly));
  expect(together.map(({ trace }) => groupsIn(trace))).toEqual([100, 200]);
  expect(await quietly(3)).toMatchObject({ trace: output, elsewhere: null });
});

test("a trace that another host writes meanwhile is left alone", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "trace.kct"), "theirs");
  kclock(["record", "sh", "-c", `echo , growing >>trace.kct; ${threadsProgram()}`], { cwd });
  expect(readFileSync(join(cwd, "trace.kct"), "utf8")).toBe("theirs, growing\n");
  expect(groupsIn(join(cwd, "trace.2.kct"))).toBe(100);
});

test("a trace to which another host has written no launch yet is not destroyed", () => {
  const cwd = scratch();
  kclock(["record", "true"], { cwd });
  const begun = readFileSync(join(cwd, "trace.kct")).subarray(0, -1);
  writeFileSync(join(cwd, "trace.kct"), begun);
  kclock(["record", ...repeated(1)], { cwd });
  expect(contentOf(cwd)).toEqual({ "trace.kct": expect.any(Buffer), "trace.kct.old": begun });
});

test("a report says if a later recording had no launches, and takes no rank from an earlier job", () => {
  const cwd = scratch();
  const asRank = (rank, command) =>
    kclock(["record", ...command], { cwd, env: { PMI_RANK: `${rank}`, PMI_SIZE: "2" } });
  const report = () => {
    const { stdout, stderr } = kclock(["report", "--json"], { cwd });
    return [JSON.parse(stdout).kernels.reduce((sum, { groups }) => sum + groups, 0), stderr];
  };
  asRank(0, repeated(1));
  asRank(1, repeated(1));
  expect(asRank(1, ["false"]).stderr).toContain("trace-1.kct.empty");
  expect(report()).toEqual([200, expect.stringContaining("trace-1.kct is not the latest recording")]);
  asRank(0, repeated(3));
  expect(report()).toEqual([
    300,
    expect.stringContaining("trace-1.kct is left out, being of an earlier job"),
  ]);
});
