/** The waits of Hopper's and Blackwell's pipelines: their lines, their machine code, and that they are kept. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { root } from "../../scripts/tools.js";
import { ModuleFlow } from "../../src/languages/ptx/flow.ts";
import { CallGraph, entriesOf } from "../../src/languages/ptx/kernels.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { shortPlace } from "../../src/planner/sites.ts";
import { ptxOfImage } from "../../src/toolchains/cuda/containers/image.ts";
import { fitProbes, ptxasFor } from "../../src/toolchains/cuda/fitting/fit.ts";
import {
  assemble,
  lineOf,
  listed,
  missingToolkit,
  nvcc,
  once,
  settingsOf,
  toolkitPath,
} from "../support/cuda/ptx.ts";
import { missingPython, python, pythonEnvironment, pythonFile } from "../support/cuda/python.ts";
import { cudaTool, missingCuda } from "../support/header/compilers.ts";
import { helperLines, inlinedWaits, linesOfLimit } from "../support/random/inlined-waits.ts";
import { need, scratch, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => {
  need(context, missingToolkit || missingCuda("nvdisasm"));
  vi.stubEnv("PATH", toolkitPath);
});
afterEach(() => vi.unstubAllEnvs());

const built = (...flags) => readFileSync(nvcc("pipeline.cu", "-lineinfo", ...flags));
const hopper = (...flags) => built("-ptx", "-arch=sm_90a", ...flags);
const withZones = () => hopper("-DWITH_ZONES", `-I${join(root, "include")}`);
const at = (comment) => `pipeline.cu:${lineOf("pipeline.cu", comment)}`;

async function fit(ptx, name, options?, assemblerOf = ptxasFor) {
  const [module, build] = [readPtx(ptx), { ptxasOptions: [] }];
  const settings = { ...settingsOf(options), only: new Set([name]) };
  const { code, kernels } = await fitProbes(module, settings, build, assemblerOf(module, build));
  const kernel = kernels.get(name);
  const waits = kernel.sites
    .filter(({ kind }) => kind === "barrier")
    .map((site) => `${site.name.replace(/( \d+)? in .*/, "")} ${shortPlace(site)}`)
    .sort();
  return { code, ...kernel, waits };
}

const pipelineWaits = () => [
  `mbarrier wait ${at("the producer is ahead")}`,
  `mbarrier wait ${at("the consumer is starved")}`,
  `wgmma wait ${at("the tensor cores are the limit")}`,
];

describe.for([
  { from: "PTX", ptx: hopper },
  { from: "a cubin", ptx: () => ptxOfImage(built("-cubin", "-arch=sm_90a"), 90).ptx },
])("from $from", ({ ptx }) => {
  test.for([false, true])("a pipeline has each wait on its caller's line; timeline %s", async (timeline) => {
    const { waits, footprint, notes } = await fit(ptx(), "pipeline", { timeline });
    expect(waits).toEqual(pipelineWaits());
    expect(footprint.after.spillBytes).toBe(0);
    expect(notes.map(({ code }) => code)).not.toContain("probes-spill");
  });
});

test("a helper with several waits keeps their lines, and has sites for each caller", async () => {
  const { waits } = await fit(hopper(), "stepped");
  expect(waits).toEqual(
    ["first in a step", "second in a step"].flatMap((wait) =>
      ["first step", "later steps"].map((caller) => `mbarrier wait ${at(wait)} from ${at(caller)}`),
    ),
  );
});

test.for([1, 2, 3])("no inlined wait is given a line from which it does not come: seed %i", (seed) => {
  const source = scratchFile("waits.cu", inlinedWaits(seed, 20));
  const module = readPtx(
    readFileSync(once([cudaTool("nvcc"), "-ptx", "-arch=sm_90", "-lineinfo", source], "waits.ptx")),
  );
  const flow = new ModuleFlow(new CallGraph(module));
  const waits = entriesOf(module).flatMap((entry) =>
    flow
      .flowOf(entry)
      .blocks.flatMap(({ steps }) => steps)
      .map(({ at, place, callers }) => {
        const wait = entry.body.slice(at.spots[0].index).find(({ role }) => role === "mbarrier-try");
        const register = wait.operands.split(", ").at(-1);
        const limit = entry.body.find(({ operands }) => operands.trim().startsWith(`${register},`));
        const truth = [...helperLines, ...linesOfLimit(Number(limit.operands.split(",")[1]))];
        return { truth, shown: [place, ...callers].map(({ line }) => line) };
      }),
  );
  expect(waits.filter(({ truth, shown }) => shown.some((line) => !truth.includes(line)))).toEqual([]);
  const onCallers = waits.filter(({ shown }) => !helperLines.includes(shown[0]));
  expect(onCallers.length).toBeGreaterThan(0.75 * waits.length);
});

test("ptxas keeps each wait for the tensor cores between its two reads of the clock", async () => {
  const { code } = await fit(hopper(), "pipeline", { sites: /wgmma/ });
  const order = listed(
    assemble(code, "-arch=sm_90a"),
    "pipeline",
    /HGMMA|WARPGROUP\.DEPBAR|SR_CLOCKLO/g,
  ).join(" ");
  const timed = order.match(/HGMMA SR_CLOCKLO WARPGROUP\.DEPBAR SR_CLOCKLO/g);
  expect(timed).toHaveLength(order.match(/HGMMA/g).length);
});

test("Blackwell's waits are sites, and say what they are for", async () => {
  const { sites } = await fit(built("-ptx", "-arch=sm_100a", "-DBLACKWELL"), "tensorMemory");
  expect(sites.map((site) => [site.name, shortPlace(site), site.awaits])).toEqual([
    ["tcgen05 alloc wait in tensorMemory", at("alloc"), "other-groups"],
    ["tcgen05 load wait in tensorMemory", at("loaded"), "tensor-memory"],
    ["tcgen05 store wait in tensorMemory", at("stored"), "tensor-memory"],
    ["grid dependency wait in tensorMemory", at("earlier kernel"), "earlier-kernel"],
  ]);
});

test.for([
  [90, "wgmma wait"],
  [100, "tcgen05 load wait"],
])("a Triton matmul for sm_%i has a %s on the line of its product", async ([target, wait], context) => {
  need(context, missingPython);
  const [folder, file] = [scratch(), pythonFile("tiled.py")];
  const pointers = { a: "*fp16", b: "*fp16", c: "*fp16" };
  const matmul = { file, kernel: "matmul", target, pointers, constants: { TILE: 128, STEP: 64 } };
  succeed([python, pythonFile("compile_triton.py"), folder, JSON.stringify({ matmul })], {
    env: pythonEnvironment(),
  });
  const line =
    readFileSync(file, "utf8")
      .split("\n")
      .findIndex((text) => text.includes("tl.dot(")) + 1;
  const { ptx } = ptxOfImage(readFileSync(join(folder, "matmul.cubin")), target);
  const { waits } = await fit(ptx, "matmul", { timeline: true });
  expect(waits).toContain(`${wait} tiled.py:${line}`);
});

describe("a pipeline with zones", () => {
  const zonesOf = ({ sites }) => sites.flatMap(({ kind, name }) => (kind === "zone" ? name : [])).sort();

  /** The real ptxas, which also claims to serialise `wgmma` if there are more than so many timers. */
  const serialisingAbove = (timers) => (module, build) => {
    const ptxas = ptxasFor(module, build);
    const assemble = async (code, ...rest) => {
      const output = await ptxas.assemble(code, ...rest);
      const isSerial = Buffer.from(code).includes(`%kc_start${timers}`);
      return { ...output, log: output.log + (isSerial ? "instructions are serialized in 'pipeline'" : "") };
    };
    return { name: ptxas.name, isExact: true, assemble };
  };

  test("keeps them and its waits under a timeline, and names the loops that it loses", async () => {
    const kernel = await fit(withZones(), "pipeline", { timeline: true });
    expect([zonesOf(kernel), kernel.waits]).toEqual([["consume", "produce"], pipelineWaits()]);
    expect(kernel.notes.find(({ code }) => code === "lighter-probes").message).toMatch(
      /lighter ones leave out ("loop \d in pipeline" \(pipeline\.cu:\d+\)(, )?)+$/,
    );
  });

  test("loses its waits before its zones, where they would serialise wgmma", async () => {
    const kernel = await fit(withZones(), "pipeline", {}, serialisingAbove(2));
    expect([zonesOf(kernel), kernel.waits]).toEqual([["consume", "produce"], []]);
    expect(kernel.notes.at(-1).message).toMatch(
      /from overlapping, so lighter ones leave out .*"mbarrier wait/,
    );
  });

  test("loses its zones too, where even they would, and says so", async () => {
    const kernel = await fit(withZones(), "pipeline", { probes: [] }, serialisingAbove(0));
    expect(kernel.sites).toEqual([]);
    expect(kernel.notes.at(-1).message).toMatch(/lighter ones leave out .*"produce"/);
  });
});
