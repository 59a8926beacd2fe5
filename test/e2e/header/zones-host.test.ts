/** The header's zones on the host, where a virtual clock makes every time exact. */

import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { compiled, includeFlag, program } from "../../support/header/compilers.ts";
import { codesOf, countsOf, recorded, treeOf, zonesExample, zonesFile } from "../../support/header/zones.ts";
import { execute, kclock, scratch, scratchFile } from "../../support/tools.ts";

let scenes: string;

/** On the clock of the scenes. */
function library() {
  const clock = scratchFile(
    "clock.h",
    "extern __thread unsigned long long virtual_now;\n#define __builtin_ia32_rdtsc() virtual_now\n",
  );
  return compiled(
    ["gcc", includeFlag, "-shared", "-fPIC", "-include", clock, zonesFile("elsewhere.c")],
    "libelsewhere.so",
  );
}

beforeAll(() => {
  scenes = program(["g++", "-std=c++17", "-pthread", zonesFile("scenes.cpp"), library()]);
});

const scene = (name, number = 0, options = {}) => recorded([scenes, name, number], options);

/** A row for each visit to a zone, from the export. */
function visitsIn(trace, zone) {
  const [head, ...rows] = kclock(["export", trace, "--format", "csv", "-o", "-"])
    .stdout.trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  return rows
    .map((row) => Object.fromEntries(head.map((name, at) => [name, row[at]])))
    .filter(({ name }) => name === zone);
}

describe("zones", () => {
  test("nest through helpers, templates and libraries, across a wrap of the low word", () => {
    const { kernels, report, stdout } = scene("nested");
    expect(treeOf(kernels.nested)).toEqual([
      "outer 1 42",
      " stage 2 30",
      " loose 1 7",
      " in the library 1 0",
      "stage 1 100",
    ]);
    expect(kernels.nested).toMatchObject({ api: "host", launches: 1, groups: 1, totalNs: 143, selfNs: 1 });
    const line =
      readFileSync(zonesFile("scenes.cpp"), "utf8").split("\n").indexOf('    KC_ZONE("outer");') + 1;
    expect(kernels.nested.zoneTree[0]).toMatchObject({ file: zonesFile("scenes.cpp"), line, selfNs: 5 });
    expect(kernels.nested.lines).toContainEqual(
      expect.objectContaining({ line, text: expect.stringContaining("outer") }),
    );
    // The kernel that ran before the session is not there.
    expect([Object.keys(kernels), report.warnings, stdout]).toEqual([["nested"], [], "done\n"]);
  });

  test("whose edges tie keep their own lengths and places", () => {
    const { ties } = scene("ties").kernels;
    expect(treeOf(ties)).toEqual(["turn 4 0", "step 4 4096", " nothing 4 0"]);
    expect(ties.zoneTree[0].kind).toBe("mark");
  });

  test("may overlap and cross turns of a loop, and carry payloads", () => {
    const { kernels, trace } = scene("pipeline", 0, { flags: ["--timeline"] });
    expect(treeOf(kernels.pipeline)).toEqual([`copy 4 ${12 + 122 + 222 + 222}`, "compute 4 440"]);
    expect(kernels.pipeline.selfNs).toBe(5);
    const shown = (zone) =>
      visitsIn(trace, zone).map(({ payload, duration_ns }) => [Number(payload), Number(duration_ns)]);
    expect(shown("copy")).toEqual([12, 122, 222, 222].map((time, tile) => [tile, time]));
    expect(shown("compute")).toEqual([0, 1, 2, 3].map((tile) => [0xfffffff0 + tile, 110]));
  });

  test("without a partner are named and left out, and one that is open ends with the kernel", () => {
    const { kernels, report } = scene("unpaired");
    expect(treeOf(kernels.unpaired)).toEqual(["turn 2 20", "returns 1 5"]);
    const messages = kernels.unpaired.findings.map(({ message }) => message).join("\n");
    expect(messages).toMatch(/KC_END\("laod"\) at scenes\.cpp:\d+ ran without its KC_BEGIN/);
    expect(messages).toMatch(/KC_BEGIN\("turn"\) at scenes\.cpp:\d+ ran without its KC_END/);
    expect(report.defects.unmatched).toBe(2);
  });

  test("may last far longer than 32 bits of the clock", () => {
    const { slow } = scene("slow", 0, { flags: ["--timeline"] }).kernels;
    expect(treeOf(slow)).toEqual(["minute 1 60000000000", " ten seconds 6 60000000000"]);
    expect(slow.zoneTree[1].visitNs.max).toBeCloseTo(1e10, -3);
    expect(codesOf(slow)).not.toContain("zone-wraps");
  });

  test("that first run in a later launch join the same kernel, also in a trace that is cut off", () => {
    const { report, trace } = scene("growing");
    expect(report.kernels.map((kernel) => [kernel.launches, kernel.totalNs, treeOf(kernel)])).toEqual([
      [3, 30, ["stage 2 20", "loose 1 7"]],
    ]);
    const bytes = readFileSync(trace);
    const cut = kclock([
      "report",
      "--json",
      scratchFile("cut.kct", bytes.subarray(0, bytes.lastIndexOf("KERN") + 40)),
    ]);
    expect(JSON.parse(cut.stdout).kernels.map((kernel) => [kernel.launches, treeOf(kernel)])).toEqual([
      [2, ["stage 1 10"]],
    ]);
  });

  test("keep any name as text", () => {
    const { report, stderr } = scene("hostile");
    expect(report.kernels[0].name).toBe('\x1b[2J"größe"\n=1+1');
    expect(report.kernels[0].zones[0].name).toMatch(/^a name that is longer .* some more$/);
    expect(stderr).not.toContain("\x1b[2J");
  });

  test("from KC_ZONE_ANY outside any kernel are counted and named", () => {
    const { report, kernels } = scene("orphan");
    expect([countsOf(kernels.visits), report.defects.unmatched]).toEqual([{ stage: 1 }, 1]);
    expect(report.warnings[0].message).toMatch(/KC_ZONE_ANY "loose" ran outside any KC_KERNEL/);
  });
});

describe("launches", () => {
  test("are exact with KC_LAUNCH, and inferred without", () => {
    expect(codesOf(scene("launches", 2).kernels.numbered)).not.toContain("launches-inferred");
    expect(codesOf(scene("visits", 1).kernels.visits)).toContain("launches-inferred");
  });

  test("end where a number comes again, also if the next is larger", () => {
    expect(scene("widening").kernels.widening).toMatchObject({ launches: 2, groups: 12, spanNs: 12 });
  });

  test("are chosen by -k, -s and -c, work-groups by --every-group, and zones by --sites", () => {
    const flags = ["-k", "numb", "-s", "2", "-c", "1", "--every-group", "4"];
    const { report } = scene("launches", 5, { flags });
    expect(report.kernels).toMatchObject([{ name: "numbered", launches: 1, groups: 2 }]);
    expect(report.kernels[0].slowestGroups.map(({ id, ns }) => [id[0], ns])).toEqual([
      [4, 205],
      [0, 201],
    ]);
    expect(treeOf(scene("nested", 0, { flags: ["--sites", "stage"] }).kernels.nested)).toEqual([
      "stage 3 130",
    ]);
  });

  test("each drain the buffer, so a long run fits a small one", () => {
    const { kernels, report } = scene("launches", 500, { flags: ["--buffer", "8K"] });
    expect([kernels.numbered.groups, countsOf(kernels.visits), report.defects.dropped]).toEqual([
      4000,
      { stage: 10_000 },
      0,
    ]);
  });

  test("may be announced by many threads while others run, and every record is kept or counted", () => {
    const { kernels, report } = scene("crowd", 4000, { flags: ["--buffer", "256K"] });
    const { groups, zones } = kernels.visits;
    expect(groups + zones[0].count + report.defects.dropped).toBe(4 * 4000 * 4);
    expect(zones[0].totalNs).toBeCloseTo(10 * zones[0].count, 3);
  });
});

describe("a full buffer", () => {
  // 2K has 50 slots. Chunks of 7, 7, 14 and the rest each give one to a link.
  const capacity = 46;

  test.for([capacity - 1, capacity, capacity + 1, 10 * capacity])("counts exactly at %d records", (count) => {
    const { kernels, report } = scene("visits", count, { flags: ["--buffer", "2K"] });
    const kept = Math.min(count, capacity);
    expect([treeOf(kernels.visits), report.defects.dropped]).toEqual([
      [`stage ${kept} ${10 * kept}`],
      count - kept,
    ]);
  });

  test("counts past 32 bits", () => {
    const { defects } = scene("endless", 100, { flags: ["--buffer", "2K"] }).report;
    expect(defects.dropped).toBe(200 + 0xffffffff - capacity);
  });

  test("counts the streams that find no room, with their zones", () => {
    const { report, warnings } = scene("launches", 1, { flags: ["--buffer", "2K"] });
    expect([report.kernels[0].groups, report.defects.dropped, warnings]).toEqual([
      4,
      4 + 1 + 20,
      ["buffer-full"],
    ]);
    expect(report.kernels[0].dropped).toBe(0);
  });

  test("that a long stream keeps from being emptied counts every later launch, and names the cause", () => {
    const { report } = scene("enclosed", 10, { flags: ["--buffer", "8K"] });
    const kept = report.kernels.reduce(
      (sum, { streams, zones }) => sum + streams + (zones[0]?.count ?? 0),
      0,
    );
    expect(kept + report.defects.dropped).toBe(1 + 10 * (8 + 1 + 20));
    expect(report.warnings[0].message).toMatch(/cannot empty it while a block with KC_KERNEL is running/);
  });
});

describe("the program", () => {
  test("runs and writes nothing outside `kclock record`", () => {
    const cwd = scratch();
    expect(execute([scenes, "launches", 3], { cwd })).toMatchObject({
      status: 0,
      stdout: "done\n",
      stderr: "",
    });
    expect(readdirSync(cwd)).toEqual([]);
  });

  test("runs without a session, and is told of the cause", () => {
    const { report, stdout } = scene("nested", 0, { env: { NO_SESSION: "1" } });
    expect([stdout, report.kernels]).toEqual(["done\n", []]);
    expect(report.warnings[0].message).toMatch(/no block with KC_KERNEL ran after a KC_SESSION/);
  });

  test("keeps its drained launches if it ends abruptly", () => {
    const { kernels, warnings } = scene("crash", 0, { status: 3 });
    expect([kernels.visits.launches, warnings]).toEqual([1, ["launches-lost"]]);
  });

  test("may fork, and the child needs no session of its own", () => {
    const { kernels, warnings } = scene("forks");
    expect([countsOf(kernels.visits), warnings]).toEqual([{ stage: 101 }, []]);
  });

  test("reaches plug-ins that have no session, whenever they are loaded", () => {
    const build = (...flags) => program(["gcc", ...flags, zonesFile("guests.c")]);
    const guests = ["early", "late"].map((name) => build("-shared", "-fPIC", `-DGUEST="${name}"`));
    const { report, warnings } = recorded([build(), ...guests]);
    const counts = Object.fromEntries(report.kernels.map((kernel) => [kernel.name, countsOf(kernel)]));
    expect([counts, warnings]).toEqual([{ early: { inside: 1 }, late: { inside: 1 } }, []]);
  });

  test("may unload a library that has a session and zones", () => {
    const { kernels } = scene("plug-in", 0, { env: { PLUG_IN: library() } });
    expect([countsOf(kernels["plug-in"]), countsOf(kernels.visits)]).toEqual([{ plugged: 1 }, { stage: 1 }]);
  });

  test("is told that --measure-overhead cannot take its zones out", () => {
    const { report } = scene("nested", 0, { flags: ["--measure-overhead"] });
    expect(report.kernels).toMatchObject([{ launches: 1, slowdown: null }]);
    expect(report.warnings).toMatchObject([
      { code: "overhead-unknown", message: expect.stringContaining("KC_DISABLE") },
    ]);
  });

  test.for([
    [
      "an older release is recorded",
      /KC_VERSION ".*"/,
      'KC_VERSION "0.0.1"',
      1,
      /kclock 0\.0\.1, and this is .* all the same/,
    ],
    [
      "another interface is not",
      /KC_DETAIL_INTERFACE \d+/,
      "KC_DETAIL_INTERFACE 999",
      0,
      /cannot be recorded\. Build it again/,
    ],
  ])("with the header of %s, and is told", ([, pattern, replacement, kernels, message]) => {
    const include = scratch();
    cpSync(join(root, "include"), include, { recursive: true });
    const layout = join(include, "kclock/detail/zones/layout.generated.h");
    writeFileSync(layout, readFileSync(layout, "utf8").replace(pattern, replacement));
    const { report, stdout } = recorded([
      compiled(["gcc", "-O2", "-pthread", `-I${include}`, zonesExample("primes.c")]),
    ]);
    expect([stdout, report.kernels.length]).toEqual(["564163 primes below 8388608\n", kernels]);
    expect(report.warnings[0]).toEqual({ code: "header-version", message: expect.stringMatching(message) });
  });
});
