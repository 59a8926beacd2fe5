/** The header's markers through real compilers, and their zones in the interpreter. */
// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { inEveryMode, probedLaunch } from "../support/cuda/probed-launch.ts";
import { producers, ptxFile } from "../support/cuda/ptx.ts";
import { compilers } from "../support/header/compilers.ts";
import { need } from "../support/tools.ts";

const nvrtc = compilers.find(({ name }) => name === "NVRTC");
const byNvrtc = { ...nvrtc, compile: (file) => nvrtc.assembly(ptxFile(file), "sm_90", ["-default-device"]) };

const shape = { value: 7, block: 64 };

/** For each kernel, the count and the cycles of each zone, over two warps. */
const expected = {
  unrolled: { all: [2, 154], "all > turn": [14, 154], "all > turn > store": [14, 14] },
  rotated: { turn: [16, 140], "turn > work": [14, 140] },
  leaving: { search: [2, 72], "search > turn": [12, 72], "search > turn > work": [6, 60] },
  sides: { left: [1, 7], "left > stage": [1, 7], right: [1, 14], "right > stage": [1, 14], joined: [2, 2] },
  helpers: {
    ...{ helper: [2, 2], "helper > stage": [2, 2], lambda: [2, 20], "lambda > helper": [2, 20] },
    ...{ "lambda > helper > stage": [2, 20], "lambda > twice": [2, 0], any: [2, 200] },
  },
};

/** The same, from a tree that has loops and calls between the zones. */
function zonesIn({ kernel: { nodes, sites }, streams }) {
  const isZone = (node) => sites[nodes[node].site].kind === "zone";
  const pathOf = (node) =>
    node < 0 ? [] : [...pathOf(nodes[node].parent), ...(isZone(node) ? [sites[nodes[node].site].name] : [])];
  const totals = {};
  for (const node of [...nodes.keys()].filter(isZone)) {
    const path = pathOf(node).join(" > ");
    totals[path] ??= [0, 0];
    for (const { counters } of streams)
      for (const field of [0, 1]) totals[path][field] += counters[node][field];
  }
  return totals;
}

describe.for([...producers, byNvrtc])("compiled by $name", ({ missing, compile }) => {
  let compiled: string | Buffer;
  const ptx = () => (compiled ??= compile("marked.cu"));
  beforeEach((context) => need(context, missing));

  test.for(Object.entries(expected))("the zones of %s have their exact times", ([name, totals]) => {
    const alone = inEveryMode(ptx(), name, { ...shape, options: { probes: [] } });
    expect([alone.totals, alone.kernel.problems, alone.kernel.notes]).toEqual([totals, [], []]);
    expect(zonesIn(probedLaunch(ptx(), name, { ...shape, options: { probes: ["all"] } }))).toEqual(totals);
  });

  test("zones, loops and calls are in one tree", () => {
    const pathsIn = (name) => {
      const { sites, nodes } = probedLaunch(ptx(), name, { ...shape, options: { probes: ["all"] } }).kernel;
      const pathOf = ({ site, parent }) => `${parent < 0 ? "" : pathOf(nodes[parent])}/${sites[site].kind}`;
      return nodes.map(pathOf);
    };
    expect(pathsIn("leaving")).toContain("/zone/loop/zone/zone");
    expect(pathsIn("helpers")).toContain("/call/zone/zone");
  });

  test("a zone has its name, whatever the characters, and its line", () => {
    const { sites } = probedLaunch(ptx(), "named", { options: { probes: [] } }).kernel;
    const long = "thirty-five bytes, ten times over. ".repeat(10);
    expect(sites).toMatchObject(
      ['größe "%0" {$1}\\\n;', long, ""].map((name, index) => ({
        name,
        file: ptxFile("marked.cu"),
        line: 99 + index,
      })),
    );
  });
});
