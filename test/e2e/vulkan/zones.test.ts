import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { randomShader } from "../../support/random/shader.ts";
import { expectTime, glsl, scratchFile, shader, system } from "../../support/tools.ts";
import {
  caveatsOf,
  findingCodes,
  host,
  launchesIn,
  median,
  onEachDriver,
  totalsIn,
  validation,
} from "../../support/vulkan/drivers.ts";

const zonesByName = (kernel) => Object.fromEntries(kernel.zones.map((zone) => [zone.name, zone]));
const sum = (values) => values.reduce((total, value) => total + value, 0);

onEachDriver((driver) => {
  // One worker thread leaves a core to everything else, so that lavapipe is seldom interrupted.
  const ratio = (steps, slowGroup, slowFactor, ...options) =>
    driver
      .with({ LP_NUM_THREADS: "1" })
      .run(
        shader("ratio.comp"),
        "--groups",
        64,
        "--arg",
        "f32[512]=iota",
        ...["--arg", `u32=${steps}`, "--arg", `u32=${slowGroup}`, "--arg", `u32=${slowFactor}`],
        ...options,
      );

  test.for([
    ["summary", []],
    ["timeline", ["--timeline"]],
  ])(
    "zones that do 1 : 2 : 4 work measure so within 3 percent, in %s mode",
    { tags: "timed" },
    ([, mode]) => {
      const { kernel, trace, report } = ratio(600, 0, 1, "--repeat", 20, ...mode);
      const { hertz } = report.devices[0].clocks.find(({ scope }) => scope === "sub_group");
      expect(kernel.zoneTree.map(({ name }) => name)).toEqual(["one", "two", "four"]);
      const streams = totalsIn(trace);
      for (const [node, { totalNs }] of kernel.zoneTree.entries()) {
        const multiple = median(streams.map((totals) => totals[node] / totals[0]));
        expectTime(Math.abs(multiple / 2 ** node - 1)).toBeLessThan(0.03);
        // An interruption spoils a sum but not a median, so the report is held to the sum of those same streams.
        const ticks = sum(streams.map((totals) => totals[node]));
        expectTime(totalNs / ((ticks * 1e9) / hertz)).toBeCloseTo(1, 1.5);
      }
    },
  );

  test("a planted slow work-group tops the list", { tags: "timed" }, () => {
    const { slowestGroups, groupNs } = ratio(200, 37, 40, "--repeat", 1).kernel;
    expectTime(slowestGroups[0]).toMatchObject({ id: [37, 0, 0], launch: 0, ns: groupNs.max });
    expectTime(groupNs.max / groupNs.median).toBeGreaterThan(20);
  });

  test("a launch's span agrees with the driver's own timestamps", { tags: "timed" }, () => {
    // Long beside the time for which lavapipe's threads may wait for a core, before and after.
    const { spanNs, dispatchNs } = ratio(3000, 0, 40, "--repeat", 2).kernel;
    expectTime(spanNs / dispatchNs).toBeGreaterThan(0.8);
    expectTime(spanNs / dispatchNs).toBeLessThan(1.002);
  });

  describe.for([
    ["as compiled", (file) => file],
    ["optimised", system.optimise],
  ])("divergent zones, %s,", ([, transform]) => {
    const paths = (flags, ...options) => {
      const values = scratchFile("values.bin");
      const module = transform(system.compile(shader("paths.comp"), "-g", ...flags));
      const args = [
        "--groups",
        3,
        "--repeat",
        2,
        "--arg",
        "u32[12]=zeros",
        "--arg",
        "u32=6",
        "--save",
        `0=${values}`,
      ];
      const result = (validation.missing ? driver : driver.with(validation.env)).run(
        module,
        ...args,
        ...options,
      );
      return { ...result, values: readFileSync(values) };
    };

    test("keep their whole time when some lanes end them and return", { tags: "timed" }, () => {
      const module = transform(system.compile(shader("returns.comp"), "-g"));
      const { kernel } = driver.run(module, "--arg", "u32[8]=iota", "--arg", "u32=3", "--repeat", 20);
      expect(kernel.zoneTree.map(({ name, depth, count }) => [name, depth, count])).toEqual([
        ["whole", 0, 20],
        ["scan", 1, 20],
      ]);
      for (const { totalNs } of kernel.zoneTree) {
        expectTime(totalNs / kernel.totalNs).toBeGreaterThan(0.8);
        expect(totalNs / kernel.totalNs).toBeLessThanOrEqual(1);
      }
    });

    test.for([
      ["summary", []],
      ["timeline", ["--timeline"]],
    ])("count once per sub-group in %s mode", ([, mode]) => {
      const { kernel, values, report, ...output } = paths([], ...mode);
      const perStream = kernel.zoneTree.map(
        (zone) => `${"  ".repeat(zone.depth)}${zone.name} ${zone.count / kernel.streams}`,
      );
      expect(perStream.sort()).toEqual(
        [
          "outer 1",
          "  helper 1",
          "  uneven 4",
          "    helper 4",
          "lonely 6",
          "leaky 6",
          "case 1",
          "search 1",
          "tail 1",
          "  helper 1",
        ].sort(),
      );
      expect(zonesByName(kernel).helper).toMatchObject({ count: 6 * 6, kind: "zone", line: 11 });
      expect(values).toEqual(paths(["-DKC_DISABLE"]).values);
      expect(report.defects).toMatchObject({ dropped: 0, unmatched: 0 });
      expect(validation.messagesIn(output)).toEqual([]);
    });
  });

  test.for([4, 6, 9, 12])(
    "random shader %i gives the same results and counts before and after spirv-opt",
    (seed) => {
      const source = randomShader(seed, 4);
      const module = system.compile(source);
      const [bare, plain, optimised] = [
        system.compile(source, "-DKC_DISABLE"),
        module,
        system.optimise(module),
      ].map((file) => {
        const values = scratchFile("values.bin");
        const { kernel } = driver.run(
          file,
          "--groups",
          16,
          "--repeat",
          1,
          "--arg",
          "u32[64]=random",
          "--arg",
          "u32=3",
          "--save",
          `0=${values}`,
        );
        for (const zone of kernel.zones) expect(zone.totalNs).toBeLessThanOrEqual(kernel.totalNs);
        return {
          values: readFileSync(values),
          counts: kernel.zones.map(({ name, count }) => `${name} ${count}`).sort(),
        };
      });
      expect(optimised).toEqual(plain);
      expect(plain.values).toEqual(bare.values);
    },
  );

  test("self times add up to the kernel's", () => {
    const args = ["--groups", "8,8", "--arg", "u32[4096]=zeros", "--arg", "u32=61", "--arg", "u32=200"];
    const { kernel } = driver.run(shader("../../../examples/mandelbrot.comp"), ...args);
    const { sample, iterate } = zonesByName(kernel);
    expect((kernel.selfNs + sum(kernel.zones.map((zone) => zone.selfNs))) / kernel.totalNs).toBeCloseTo(1, 6);
    expect((sample.selfNs + iterate.totalNs) / sample.totalNs).toBeCloseTo(1, 6);
    expect(iterate.count).toBe(4 * sample.count);
  });

  test("a zone lasts until its last lane has left it, and counts once", { tags: "timed" }, () => {
    // Lane 0 returns at once, and the others from inside the loop, one after another.
    const file = glsl(`
      layout(local_size_x = 8) in;
      layout(binding = 0) buffer Values { float values[]; };
      void main() {
        float value = values[gl_GlobalInvocationID.x];
        KC_BEGIN("search");
        for (uint step = 0; step < 5000; step++) {
          if (step == 500 * gl_LocalInvocationID.x) { values[gl_GlobalInvocationID.x] = value; return; }
          value = sqrt(sqrt(sqrt(value + 1) + 2) + 3);
        }
        KC_END("search");
      }`);
    const { kernel } = driver.run(file, "--groups", 8, "--arg", "f32[64]=iota", "--timeline");
    const [search] = kernel.zoneTree;
    expect(search.count).toBe(kernel.streams);
    expectTime(search.totalNs / kernel.totalNs).toBeGreaterThan(0.9);
    expect(search.totalNs / kernel.totalNs).toBeLessThanOrEqual(1);
    expectTime(search.visitNs.median / kernel.groupNs.median).toBeCloseTo(1, 0.7);
  });

  test.for(["1,1,1", "12,1,1", "3,3,2", "10,2,1", "64,2,1"])(
    "a work-group of %s lanes, most of which return early, is counted whole",
    (size) => {
      const file = glsl(`
      #extension GL_KHR_shader_subgroup_basic : require
      layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
      layout(binding = 0) buffer Counts { uint subGroups; };
      void main() {
        KC_BEGIN("all");
        if (subgroupElect()) atomicAdd(subGroups, 1);
        if (gl_LocalInvocationIndex + 1 < gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z) return;
        KC_BEGIN("last");
        atomicAdd(subGroups, 1 << 16);
        KC_END("last");
        KC_END("all");
      }`);
      const counts = scratchFile("counts.bin");
      const { kernel } = driver.run(
        file,
        "--groups",
        "2,3,2",
        "--block",
        size,
        "--repeat",
        1,
        "--arg",
        "u32[1]=0",
        "--save",
        `0=${counts}`,
      );
      const subGroups = readFileSync(counts).readUInt16LE();
      expect(kernel).toMatchObject({ groups: 12, streams: subGroups });
      expect(zonesByName(kernel)).toMatchObject({ all: { count: subGroups }, last: { count: 12 } });
    },
  );

  test.for(["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"])("SPIR-V %s runs and counts", (version) => {
    const module = system.compile(shader("ratio.comp"), "--target-env", `spirv${version}`);
    const { kernel } = driver.run(
      module,
      "--groups",
      5,
      "--repeat",
      1,
      "--arg",
      "f32[40]=iota",
      ...["u32=3", "u32=0", "u32=1"].flatMap((arg) => ["--arg", arg]),
    );
    expect([kernel.groups, ...kernel.zones.map((zone) => zone.count / kernel.streams)]).toEqual([5, 1, 1, 1]);
  });

  test("names keep their spelling, whatever glslang makes of it", () => {
    const file = glsl(
      'void main() { KC_BEGIN("größe"); KC_END("größe"); KC_BEGIN("100% 日本"); KC_END("100% 日本"); }',
      "näme.comp",
    );
    const { kernel } = driver.run(file);
    expect([kernel.name, ...kernel.zoneTree.map((zone) => zone.name)]).toEqual([
      "näme.comp",
      "größe",
      "100% 日本",
    ]);
  });

  test("in a recorded program, an unbalanced zone costs that zone and no more", () => {
    const file = glsl(`
      layout(binding = 0) buffer Cells { uint cells[]; };
      void main() {
        KC_BEGIN("good"); cells[0] = 1; KC_END("good");
        KC_END("stray");
      }`);
    const { stdout, report } = driver.record([host("each")[0], "each", system.compile(file, "-g"), 3]);
    expect(stdout).toBe("0=1 \n");
    expect(report.kernels).toMatchObject([{ groups: 3, zones: [{ name: "good", count: 3 }] }]);
    // Whether so short a zone is mostly probe depends on the machine's load.
    expect(caveatsOf(report.kernels[0]).filter(({ code }) => code !== "mostly-probe")).toMatchObject([
      { code: "zone-never-begun", message: expect.stringContaining("kernel.comp:9") },
    ]);
    expect(report.defects.unmatched).toBe(1);
  });

  describe("a full buffer", () => {
    const guarded = () => (driver.isLavapipe ? driver.odd("guards") : driver);
    // 4K holds 85 records of 48 bytes, and a work-group of one lane writes one.
    const capacity = 85;

    test.for([capacity - 1, capacity, capacity + 1, 10 * capacity])(
      "with %i records drops just those that do not fit",
      (groups) => {
        const { kernel, report, stderr } = guarded().run(
          glsl("void main() {}"),
          "--groups",
          groups,
          "--buffer",
          "4K",
          "--repeat",
          3,
        );
        const dropped = 3 * Math.max(groups - capacity, 0);
        expect([kernel.groups, report.defects.dropped]).toEqual([3 * groups - dropped, dropped]);
        expect(kernel.missingGroups).toBe(dropped);
        expect(findingCodes(kernel)).toEqual(dropped ? ["dropped", "span-unknown"] : []);
        if (driver.isLavapipe) expect(stderr).toContain("guard intact");
      },
    );

    test("names a --buffer that is enough", () => {
      const args = [glsl("void main() {}"), "--groups", 850];
      const [, size] = /--buffer (\w+)/.exec(
        caveatsOf(driver.run(...args, "--buffer", "4K").kernel)[0].message,
      );
      expect(driver.run(...args, "--buffer", size).report.defects.dropped).toBe(0);
    });

    test("in timeline mode counts every zone that it loses, and keeps the totals", () => {
      const file = glsl(
        'void main() { for (uint step = 0; step < 50; step++) { KC_BEGIN("z"); KC_END("z"); } }',
      );
      const { trace, kernel } = guarded().run(
        file,
        "--groups",
        200,
        "--timeline",
        "--buffer",
        "16K",
        "--repeat",
        2,
      );
      for (const { streams, zones, dropped } of launchesIn(trace))
        expect(streams + zones + dropped).toBe(200 * 51);
      expect(kernel.dropped).toBeGreaterThan(0);
      expect(kernel.zones[0].count).toBe(50 * kernel.streams);
    });

    test("leaves out a work-group that lost some of its sub-groups", () => {
      const { kernel } = driver.run(
        glsl("layout(local_size_x = 128) in; void main() {}"),
        "--groups",
        100,
        "--buffer",
        "4K",
        "--repeat",
        1,
      );
      const perGroup = (kernel.streams + kernel.dropped) / 100;
      expect(kernel.groups * perGroup).toBeLessThan(kernel.streams);
      expect(kernel.missingGroups).toBe(100 - kernel.groups);
      expect(caveatsOf(kernel)[0].message).toContain(
        `${100 - kernel.groups} work-groups that lost some or all are left out`,
      );
    });
  });
});
