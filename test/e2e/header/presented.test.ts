/** How the header's marks, payloads, and overlapping and long zones are shown. A virtual clock makes times exact. */

import { beforeAll, expect, test } from "vitest";
import { compiled, includeFlag, program } from "../../support/header/compilers.ts";
import { recorded, zonesFile } from "../../support/header/zones.ts";
import { kclock } from "../../support/tools.ts";
import { contentOf, pageOf } from "../../support/viewers/page.ts";

let scenes: string;

beforeAll(() => {
  const helper = compiled(["gcc", includeFlag, "-c", zonesFile("elsewhere.c")], "elsewhere.o");
  scenes = program(["g++", "-std=c++17", "-pthread", zonesFile("scenes.cpp"), helper]);
});

const traceOf = (scene) => recorded([scenes, scene], { flags: ["--timeline"] }).trace;

/** With one space between cells, and no line numbers. */
const linesOf = (...args) =>
  kclock(["report", ...args])
    .stdout.split("\n")
    .map((line) => line.trim().replace(/ +/g, " ").replace(/:\d+$/, ""));

test("a mark has a count and no time", () => {
  expect(linesOf(traceOf("ties"))).toContain("turn (mark) 4 scenes.cpp");
});

test("an overlapping zone has no share, and `--by payload` gives each tile its time", () => {
  const lines = linesOf(traceOf("pipeline"), "--by", "payload");
  expect(lines.filter((line) => /^(copy|compute) /.test(line))).toEqual([
    "copy (overlaps) 4 578 ns 578 ns 145 ns 172 ns 222 ns 222 ns scenes.cpp",
    "compute 4 440 ns 440 ns 98.9% 110 ns 110 ns 110 ns 110 ns scenes.cpp",
    "copy 2 1 222 ns 222 ns 222 ns",
    "copy 3 1 222 ns 222 ns 222 ns",
    "copy 1 1 122 ns 122 ns 122 ns",
    "copy 0 1 12.0 ns 12.0 ns 12.0 ns",
    ...[0, 1, 2, 3].map((tile) => `compute ${0xfffffff0 + tile} 1 110 ns 110 ns 110 ns`),
  ]);
});

test("zones of a minute have their length in the page", () => {
  const { kernels, columnsOf } = contentOf(pageOf(traceOf("slow")));
  const { start, end } = columnsOf(kernels[0].launches[0]).zones;
  expect([...end].map((time, zone) => time - start[zone])).toEqual([6e10, ...Array(6).fill(1e10)]);
});
