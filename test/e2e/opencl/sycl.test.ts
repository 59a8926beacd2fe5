/** SYCL programs, with markers and without, under `kclock record`, through DPC++ on Intel's CPU runtime. */
// @module-tag full

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { conda, root } from "../../../scripts/tools.js";
import { openTrace } from "../../../src/index.ts";
import { readTrace } from "../../../src/trace/reader.ts";
import { compiled, icpx, includeFlag, leanSycl, strict } from "../../support/header/compilers.ts";
import { testModule } from "../../support/header/lowering.ts";
import { countsOf, recorded, zonesExample, zonesFile } from "../../support/header/zones.ts";
import { intelCpu, oddly } from "../../support/opencl/runtimes.ts";
import { kclock, need, reportOf, scratch, scratchFile, succeed } from "../../support/tools.ts";

const env = { ...intelCpu.env, LD_LIBRARY_PATH: join(conda.intel.prefix, "lib") };

beforeEach((context) => need(context, intelCpu.missing));

const build = (source: string, ...flags: string[]) =>
  compiled([icpx, "-fsycl", ...strict, ...flags, source], "program");

/** Gives the kernels by name, for kernel life alone and then for all probes. The output must not change. */
function profiles(program: string) {
  const { stdout } = succeed([program], { env });
  expect(stdout).toMatch(/^[1-9]\d+ /);
  return [[], ["--probes", "all"]].map((options) => {
    const trace = scratchFile("trace.kct");
    const recorded = kclock(["record", "-o", trace, ...options, "--", program], { env });
    expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, stdout]);
    const { kernels, skipped, defects } = reportOf(trace);
    expect({ skipped, defects }).toMatchObject({ skipped: [], defects: { dropped: 0, unmatched: 0 } });
    return kernels;
  });
}

let copiedSource: string | undefined;
let builtExample: string | undefined;
const exampleSource = () =>
  (copiedSource ??= scratchFile("collatz.cpp", readFileSync(join(root, "examples/collatz.cpp"))));
const example = () => (builtExample ??= build(exampleSource(), "-O2", "-g"));
const named = (kernels, name) => kernels.find((kernel) => kernel.name === name);

test("the example, with local memory and a device_global, has each site on its own line", () => {
  const [life, all] = profiles(example());
  for (const kernels of [life, all]) {
    expect(kernels.map(({ name }) => name).sort()).toEqual(["count_steps::collatz", "main::lambda(id<1>)"]);
    expect(named(kernels, "count_steps::collatz")).toMatchObject({ launches: 1, groups: 64 });
  }
  const { zones } = named(all, "count_steps::collatz");
  for (const { file } of zones) expect(file).toMatch(/collatz\.cpp$/);
  // Group n makes n + 1 calls, and its sum takes six rounds.
  expect(zones.map(({ kind, line, count }) => `${kind}:${line} ${count}`).sort()).toEqual([
    "barrier:40 384",
    "call:37 2080",
    "loop:21 2080",
    "loop:36 64",
    "loop:39 64",
  ]);
});

test("the trace has the text of the source, unless that has changed since the build", () => {
  const text = readFileSync(join(root, "examples/collatz.cpp"), "utf8");
  const sourcesIn = (program: string) => {
    const trace = scratchFile("trace.kct");
    expect(kclock(["record", "-o", trace, "--probes", "loops", "--", program], { env }).status).toBe(0);
    return [...readTrace(trace)].flatMap((event) => (event.type === "launch" ? event.kernel.sources : []));
  };
  expect(sourcesIn(example())).toContainEqual({ file: exampleSource(), text });
  writeFileSync(exampleSource(), `// Every line has moved.\n${text}`);
  expect(sourcesIn(example())).toEqual([]);
});

test("launches that are refused with probes run without them, and share the device_global", () => {
  const [program, trace] = [example(), scratchFile("trace.kct")];
  const recorded = kclock(["record", "-o", trace, "--", ...oddly("launch", [program])], { env });
  expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([
    0,
    succeed([program], { env }).stdout,
  ]);
  expect(reportOf(trace).skipped.map(({ reason }) => reason)).toEqual(
    Array(2).fill(expect.stringContaining("would not launch it with probes")),
  );
});

test("without optimisation, the example's own loops are sites, and SYCL's subscripts are not", () => {
  const [, all] = profiles(build(join(root, "examples/collatz.cpp"), "-O0", "-g"));
  expect(all).toHaveLength(2);
  const { zones } = named(all, "count_steps::collatz");
  expect(zones).toContainEqual(expect.objectContaining({ kind: "loop", line: 36, count: 64 }));
  expect(zones.filter(({ name }) => /operator\[\]|get_local_id/.test(name))).toEqual([]);
});

// At -O0 probes lower the largest work-group of some, and with a device_global none can use the program's own copy.
test.for(["-O2", "-O0"])("at %s, kernels of many shapes compute what they did, and all appear", (level) => {
  for (const kernels of profiles(build(testModule("awkward-sycl.cpp"), level))) {
    const groups = ["reverse", "shuffle", "hierarchy"].map((name) => named(kernels, name)?.groups);
    expect(groups).toEqual([16, 16, 16]);
    expect(named(kernels, "Fill<unsigned int>")).toMatchObject({ launches: 1 });
    expect(kernels.reduce((sum, { launches }) => sum + launches, 0)).toBeGreaterThanOrEqual(7);
    expect(
      kernels.filter(({ name }) => name === "scale").reduce((sum, { launches }) => sum + launches, 0),
    ).toBe(2);
  }
});

describe("markers", () => {
  const marked = (source, ...flags) => build(source, includeFlag, ...leanSycl, ...flags);

  /** Also checks that the program prints what it does alone. */
  function profile(program, ...flags) {
    const result = recorded([program], { env, flags });
    expect(result.stdout).toBe(succeed([program], { env }).stdout);
    expect([result.warnings, result.report.skipped]).toEqual([[], []]);
    return result;
  }

  function treeOf({ zoneTree }) {
    const path = [];
    return zoneTree.map(({ depth, name, overlaps }) => {
      path.splice(depth, Infinity, name);
      return path.join("/") + (overlaps ? " (overlaps)" : "");
    });
  }

  test.for(["-O0", "-O3"])("at %s, zones nest as in the source, and cost a kernel nothing else", (level) => {
    const source = zonesFile("sycl-markers.cpp");
    const { kernels, stdout, trace } = profile(marked(source, level));
    const { loops, named, reduced, rounded, sides } = kernels;
    expect(Object.keys(kernels).sort().join(" ")).toBe("loops named reduced rounded sides unmarked");

    const odd = 'größe "1"';
    const inside = ["unrolled", odd, `${odd}/helper`, "turn", "left"];
    expect(treeOf(loops)).toEqual(["all", ...inside.map((path) => `all/${path}`)]);
    const perGroup = { all: 1, unrolled: 4, [odd]: 3, helper: 3, turn: 3, left: 4 };
    for (const [name, count] of Object.entries(perGroup))
      expect(countsOf(loops)[name], name).toBe(128 * count);
    const lines = readFileSync(source, "utf8").split("\n");
    for (const { name, file, line } of loops.zones)
      expect([file, lines[line - 1]]).toEqual([source, expect.stringContaining(JSON.stringify(name))]);

    expect(treeOf(sides).sort()).toEqual(["even", "odd"]);
    expect([rounded, reduced].map(treeOf)).toEqual(Array(2).fill(["outer", "outer/helper"]));
    for (const kernel of [named, reduced, rounded, sides]) {
      expect(kernel.launches, kernel.name).toBe(1);
      for (const { name, count } of kernel.zones) expect(count, name).toBeGreaterThanOrEqual(kernel.groups);
    }

    expect(treeOf(named)).toEqual(["context"]);
    expect(stdout).toMatch(/ in groups of (\d+) and \1\n$/);
    const launch = [...openTrace(trace).launches()].find(({ kernel }) => kernel === "named");
    expect([...launch.groups()][0].unit).toEqual(expect.any(Number));
  });

  test("the driver makes the same instructions with them as without", () => {
    const instructionsOf = (...flags) => {
      const cwd = scratch();
      const program = marked(zonesFile("sycl-markers.cpp"), "-O2", ...flags);
      succeed([program], { cwd, env: { ...env, CL_CONFIG_DUMP_ASM: "True" } });
      const listings = readdirSync(cwd).map((file) => readFileSync(join(cwd, file), "utf8"));
      // Without markers, DPC++ itself rearranges the loops of this kernel.
      const functions = listings.join("").split(/^\.Lfunc_end/m);
      const compared = functions.filter((text) => !/^_Z\w*5loops:/m.test(text));
      return compared.flatMap((text) => text.match(/^\t[a-z]\w*/gm) ?? []).sort();
    };
    const plain = instructionsOf("-DKC_DISABLE");
    expect(plain.length).toBeGreaterThan(500);
    expect(instructionsOf()).toEqual(plain);
  });

  test("the example has both its zones in every work-group, and its loop inside the first", () => {
    const { orbits } = profile(marked(zonesExample("orbits.cpp"), "-O2", "-g"), "--probes", "loops").kernels;
    expect(orbits.launches).toBe(4);
    expect(treeOf(orbits)).toEqual(["pull", expect.stringMatching(/^pull\/loop/), "step"]);
    expect(Object.values(countsOf(orbits))).toEqual(Array(3).fill(orbits.groups));
    expect(new Set(orbits.zones.map(({ file }) => file)).size).toBe(1);
  });
});
