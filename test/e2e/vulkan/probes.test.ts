import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { expectWaits } from "../../support/expected/waits.ts";
import {
  expectTime,
  glsl,
  kclock,
  scratchFile,
  shader,
  system,
  uncalibratedCache,
} from "../../support/tools.ts";
import { findingCodes, median, onEachDriver, totalsIn, validation } from "../../support/vulkan/drivers.ts";
import { toSsa } from "../../support/vulkan/passes.ts";

const treeOf = ({ zoneTree, streams }) =>
  zoneTree.map(({ depth, name, count }) => `${"  ".repeat(depth)}${name} ${count / streams}`);

onEachDriver((driver) => {
  // One worker thread leaves a core to everything else, so that lavapipe is seldom interrupted.
  const quiet = driver.with({ LP_NUM_THREADS: "1" });

  /** One launch under the validation layer. Gives the first buffer as words. */
  function compute(module, args, ...options) {
    const saved = scratchFile("values.bin");
    const checked = validation.missing ? driver : driver.with(validation.env);
    const result = checked.run(
      module,
      "--repeat",
      1,
      ...args.flatMap((arg) => ["--arg", arg]),
      "--save",
      `0=${saved}`,
      ...options,
    );
    expect(validation.messagesIn(result)).toEqual([]);
    return { ...result, values: [...new Uint32Array(new Uint8Array(readFileSync(saved)).buffer)] };
  }

  const unmarked = (...options) => {
    const args = ["--groups", 64, "--repeat", 60, "--arg", "f32[512]=iota", "--arg", "u32=600"];
    const { kernel, trace } = quiet.run(shader("unmarked.comp"), "--probes", "loops", ...args, ...options);
    // The hottest comes first.
    expectTime(kernel.lines.map(({ line }) => line)).toEqual([13, 10]);
    return { kernel, trace };
  };

  test("two unmarked loops that do 1 : 3 work measure so on their lines, within 5 percent", {
    tags: "timed",
  }, () => {
    const { kernel, trace } = unmarked();
    const streams = totalsIn(trace);
    expectTime(Math.abs(median(streams.map(([short, long]) => long / short)) / 3 - 1)).toBeLessThan(0.05);
    // An interruption spoils a sum but not a median, so the lines are held to the sums of those same streams.
    const [short, long] = [0, 1].map((node) => streams.reduce((sum, totals) => sum + totals[node], 0));
    expect(kernel.lines[0].selfNs / kernel.lines[1].selfNs / (long / short)).toBeCloseTo(1, 2);
  });

  test("probes slow a loop with a return in it by under 20 percent", { tags: "timed" }, () => {
    expectTime(unmarked("-D", "SEARCH").kernel.slowdown).toBeLessThan(1.2);
  });

  test("the trace has the source, which the report shows as inert text", () => {
    const file = glsl(
      "layout(binding = 0) buffer B { uint n; };\nvoid main() {\n\twhile (n < 900) n++; // \x1b[2J é\n}",
    );
    const { trace, kernel } = driver.run(file, "--probes", "all", "--arg", "u32[1]=0");
    rmSync(file);
    expect(kernel.lines).toMatchObject([
      { file, line: 7, text: "\twhile (n < 900) n++; // \x1b[2J é", sites: ["loop in main"] },
    ]);
    expect(kclock(["report", trace]).stdout).toMatch(
      /hottest lines.*\n +kernel\.comp:7 .*% {2}while \(n < 900\) n\+\+; \/\/ \\u001b\[2J é\n/,
    );
  });

  test.for([
    ["as compiled", (file) => file],
    ["in SSA form", toSsa],
  ])("every way out of a loop, %s, keeps the results and counts each entry once", ([, transform]) => {
    const module = transform(system.compile(shader("exits.comp"), "-g"));
    const args = ["u32[4]=zeros", "u32=3"];
    const { kernel, values } = compute(module, args, "--probes", "loops");
    expect(values).toEqual(compute(module, args).values);
    expect(new Set(values).size).toBe(4);
    expect(treeOf(kernel).sort()).toEqual([
      "  loop 2 in fromTwoLevels 3",
      "loop 1 in fromTwoLevels 1",
      "loop in beforeDefinition 1",
      "loop in fromSwitch 1",
      "loop in main 1",
      "loop in onlyByReturn 1",
    ]);
  });

  test("a loop with two ways in, and one that is left into another's header, count once", () => {
    const module = system.assemble(
      readFileSync(shader("bare-loops.spvasm"), "utf8"),
      "--target-env",
      "vulkan1.1",
    );
    const { kernel, values } = compute(module, ["u32[4]=zeros"], "--probes", "loops");
    expect(values).toEqual([13, 23, 34, 44]);
    // Nothing in this module brings its lanes together again, and a GPU leaves them apart.
    const visits = driver.isLavapipe ? "1" : "[1-4]";
    expect(treeOf(kernel).join()).toMatch(new RegExp(`^loop 1 in main ${visits},loop 2 in main ${visits}$`));
    expect(findingCodes(kernel)).toContain("no-lines");
  });

  test("a zone that lanes begin on different turns of a loop has the time after it only once", () => {
    const file = glsl(`
      layout(local_size_x = 4) in;
      layout(binding = 0) buffer Values { uint values[]; };
      void main() {
        uint lane = gl_LocalInvocationID.x, value = values[lane];
        for (uint turn = 0; ; turn++) if (turn == lane) { KC_BEGIN("rest"); break; }
        for (uint step = 0; step < 20000; step++) value = value * value + 1;
        values[lane] = value;
        KC_END("rest");
      }`);
    const { kernel } = compute(file, ["u32[4]=iota"]);
    expect(kernel.zones[0].totalNs).toBeGreaterThan(0);
    expect(kernel.zones[0].totalNs).toBeLessThanOrEqual(kernel.totalNs);
  });

  test("HLSL's zones nest with automatic sites", () => {
    const module = system.compile(shader("zones.hlsl"), "-D", "-S", "comp", "-e", "main", "-g");
    const { kernel, values } = compute(module, ["u32[5]=2"], "--sites", "loop|barrier");
    expect(values).toEqual([2, 28, 19, 10, 1]);
    expect(treeOf(kernel).map((row) => row.replace(/ in \S+/, ""))).toEqual([
      "all 1",
      "  scramble 1",
      "    loop 1",
      "  barrier 1",
    ]);
  });

  test.runIf(driver.isLavapipe)(
    "a barrier's time is its wait, which on a CPU is the other sub-groups' work",
    { tags: "timed" },
    () => {
      const file = glsl(`
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Values { float values[]; };
      void main() {
        float value = values[gl_LocalInvocationID.x];
        for (uint step = 0; step < 5000; step++) value = sqrt(value + 1);
        barrier();
        values[gl_LocalInvocationID.x] = value;
      }`);
      const { kernel } = quiet.run(file, "--probes", "all", "--repeat", 200, "--arg", "f32[64]=iota");
      const [loop, barrier] = kernel.zoneTree;
      // Each waits for those after it, so on average for half of the others.
      const others = kernel.streams / kernel.groups - 1;
      expectTime(Math.abs(barrier.totalNs / loop.totalNs / (others / 2) - 1)).toBeLessThan(0.15);
      expect(findingCodes(kernel)).toEqual(["cpu-barriers"]);
    },
  );

  test.skipIf(driver.isLavapipe)(
    "a barrier's time is the wait for the slowest sub-group",
    { tags: "timed" },
    () => {
      expectWaits(driver.run(shader("waits.comp"), "--arg", "f32[128]=iota").kernel);
    },
  );

  test("the budget shows in the report, and the outer sites keep their counts", () => {
    const args = [...Array(3).fill("f32[1024]=random"), "u32=32"];
    const { kernel, stdout } = compute(shader("matmul.comp"), args, "--probes", "all", "--max-sites", 2);
    expect(treeOf(kernel)).toEqual(["loop 1 in main 1", "  loop 2 in main 2"]);
    expect(stdout).toMatch(/note: the budget of 2 sites leaves out 2,.*matmul\.comp:21/s);
  });

  test.for([
    ["summary", []],
    ["timeline", ["--timeline"]],
  ])("in %s mode, correction takes out most of what probes add to a loop", { tags: "timed" }, ([, mode]) => {
    const file = glsl(`
      layout(local_size_x = 8) in;
      layout(binding = 0) buffer Values { uint values[]; };
      layout(push_constant) uniform Push { uint steps; };
      uint next(uint value) { return value * value + 1; }
      void main() {
        uint value = gl_GlobalInvocationID.x;
        for (uint step = 0; step < steps; step++) value = next(value);
        values[gl_GlobalInvocationID.x] = value;
      }`);
    // The machine's speed drifts, so the cost is measured just before.
    const calibratedNow = quiet.with(uncalibratedCache());
    const loopWith = (probes) => {
      const { kernel } = calibratedNow.run(
        file,
        "--probes",
        probes,
        "--groups",
        16,
        "--repeat",
        20,
        "--arg",
        "u32[128]=0",
        "--arg",
        "u32=300",
        ...mode,
      );
      return { kernel, loop: kernel.zoneTree[0] };
    };
    const [probed, plain] = [loopWith("all"), loopWith("loops")];
    const added = probed.loop.totalNs - plain.loop.totalNs;
    expectTime(added).toBeGreaterThan(3 * plain.loop.totalNs);
    expectTime(Math.abs(probed.loop.probeNs / added - 1)).toBeLessThan(0.35);
    expectTime([probed.loop.mostlyProbe, plain.loop.mostlyProbe]).toEqual([true, false]);
    expectTime(findingCodes(probed.kernel)).toContain("mostly-probe");
  });
});
