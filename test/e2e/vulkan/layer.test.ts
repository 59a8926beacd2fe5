import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { execute, glsl, need, reportOf, scratch, shader, system } from "../../support/tools.ts";
import {
  caveatsOf,
  findingCodes,
  host,
  launchesIn,
  newLavapipe,
  onEachDriver,
  validation,
} from "../../support/vulkan/drivers.ts";

const groupsOf = (trace) => launchesIn(trace).map((launch) => launch.groups);

/** A scenario, and the work-groups of each of its launches. */
const scenarios = [
  [
    ["each", 3, 1, 700],
    [3, 1, 700],
  ],
  [["vulkan-1.0", 3], [3]],
  [
    ["together", 3, 0, 5, 2],
    [3, 5, 2],
  ],
  [["resubmit"], [3, 3, 3, 3, 5, 3, 3]],
  [["secondary"], [2, 3, 5, 3, 5, 2, 3, 5, 3, 5]],
  [["indirect"], [24, 7, 0]],
  [["late-signal"], [3]],
  [["device-masks"], [3]],
  [["pipeline-cache"], [3, 5]],
];

onEachDriver((driver) => {
  describe("every record goes to its launch, and validation finds nothing", () => {
    // Lavapipe 22 has neither of the last two.
    const newer =
      driver.isLavapipe && driver !== newLavapipe
        ? []
        : [
            [["inline-module"], [3]],
            [["shader-object"], [3]],
          ];
    test.for([...scenarios, ...newer])("%j", ([scenario, groups], context) => {
      const checked = validation.missing ? driver : driver.with(validation.env);
      const recorded = checked.play(context, scenario);
      expect(validation.messagesIn(recorded)).toEqual([]);
      expect(groupsOf(recorded.trace)).toEqual(groups);
      expect(recorded.report).toMatchObject({
        skipped: [],
        warnings: [],
        defects: { dropped: 0, unmatched: 0 },
      });
    });
  });

  describe("with every probe in", () => {
    const checked = validation.missing ? driver : driver.with(validation.env);
    const loopVisits = ({ kernels }) =>
      kernels
        .map(({ specialisation, groups, streams, zones }) => [
          specialisation.factor,
          groups,
          zones[0].count / streams,
        ])
        .sort();

    test.for([
      ["base", [["1", 2, 1]]],
      ["pipeline-cache", [["7", 8, 1]]],
      [
        "two-devices",
        [
          ["1", 10, 1],
          ["7", 5, 1],
        ],
      ],
      ...(driver.isLavapipe && driver !== newLavapipe
        ? []
        : [
            ["inline-module", [["1", 3, 1]]],
            ["shader-object", [[undefined, 3, 1]]],
          ]),
    ])("%s", ([scenario, visits], context) => {
      const recorded = checked.play(context, [scenario], "--probes", "all");
      expect(validation.messagesIn(recorded)).toEqual([]);
      expect(loopVisits(recorded.report)).toEqual(visits);
      expect(recorded.report).toMatchObject({ skipped: [], warnings: [], defects: { unmatched: 0 } });
    });

    test("a vertex shader in the kernel's own module runs as it was", () => {
      const module = system.assemble(
        readFileSync(shader("two-stages.spvasm"), "utf8"),
        "--target-env",
        "vulkan1.1",
      );
      const recorded = checked.record([host("each")[0], "draws", module], "--probes", "all");
      expect([recorded.stdout, validation.messagesIn(recorded)]).toEqual(["0=24 1=9 \n", []]);
      expect(recorded.report.kernels).toMatchObject([
        { groups: 8, zoneTree: [{ count: 8 }, { name: "loop in add", count: 8 }] },
      ]);
    });
  });

  test("launches from several threads", (context) => {
    const { trace } = (validation.missing ? driver : driver.with(validation.env)).play(context, ["threads"]);
    const launches = launchesIn(trace);
    expect(launches.filter((launch) => launch.groups !== launch.grid[0])).toEqual([]);
    expect([1, 2, 3, 4].map((size) => launches.filter((launch) => launch.groups === size).length)).toEqual([
      20, 20, 20, 20,
    ]);
  });

  test("a submit does not wait for work that waits for the program", (context) => {
    expect(groupsOf(driver.play(context, ["late-event"]).trace)).toEqual([3]);
  });

  test("an indirect launch has its grid, and --by grid splits by it", (context) => {
    const { trace } = driver.play(context, ["indirect"]);
    const parts = reportOf(trace, "--by", "grid").kernels.map(({ grid, groups }) => `${grid}: ${groups}`);
    expect(parts.sort()).toEqual(["0,0,0: 0", "4,3,2: 24", "7,1,1: 7"]);
  });

  test("work-groups keep the ids that vkCmdDispatchBase gave them", () => {
    const source = glsl(`
      layout(binding = 0) buffer Cells { uint cells[]; };
      void main() { atomicAdd(cells[0], gl_WorkGroupID.x); atomicAdd(cells[1], gl_WorkGroupID.y); }`);
    const { status, stdout, report } = driver.record([host("base")[0], "base", system.compile(source)]);
    const [kernel] = report.kernels;
    expect([status, stdout]).toEqual([0, "0=21 1=40 \n"]);
    expect(kernel.slowestGroups.map(({ id }) => id.join()).sort()).toEqual(["10,20,0", "11,20,0"]);
  });

  test("work-groups get those ids also where a shader that ignores its own is not given the base", (context) => {
    const [kernel] = (driver.isLavapipe ? driver.odd("no-base") : driver).play(context, ["base"]).report
      .kernels;
    expect(kernel.slowestGroups.map(({ id }) => id.join()).sort()).toEqual(["10,20,0", "11,20,0"]);
  });

  test("the report says which dispatches were serialised, and only those", (context) => {
    const { trace, report } = driver.play(context, ["together", 1, 0, 2, 3, 4, 0, 5]);
    expect(launchesIn(trace).map((launch) => launch.serialised)).toEqual([false, false, true, true, false]);
    expect(caveatsOf(report.kernels[0])).toMatchObject([
      { code: "serialised", message: expect.stringContaining("2 of 5 launches (2, 3)") },
    ]);
    expect(caveatsOf(driver.play(context, ["secondary"]).report.kernels[0])).toEqual([]);
  });

  describe("names", () => {
    const summary = ({ kernels }) =>
      kernels
        .map((kernel) => `${kernel.name} factor=${kernel.specialisation.factor} ${kernel.groups}`)
        .sort();

    test("a debug name comes before the source file's, and specialisations stay apart", (context) => {
      const { report, stderr } = driver.play(context, ["variants"]);
      expect(summary(report)).toEqual([
        "named \x1b[31mpipeline factor=1 6",
        "tally.comp factor=1 5",
        "tally.comp factor=7 4",
      ]);
      expect(stderr).toContain("named \\u001b[31mpipeline");
      expect(stderr).not.toContain("\x1b");
    });

    test("a module's debug name serves its pipelines", (context) => {
      expect(summary(driver.play(context, ["variants", 1]).report)).toContain("named module factor=7 4");
    });

    test("modules without names stay apart, across processes too, and -k finds one by its id", () => {
      const [program] = host("each");
      const modules = [system.compile(shader("tally.comp")), system.compile(shader("tally.comp"), "-g0")];
      const command = [
        "sh",
        "-c",
        '"$0" each "$1" 3 && "$0" each "$2" 5 && "$0" each "$1" 4',
        program,
        ...modules,
      ];
      const { kernels } = driver.record(command).report;
      expect(kernels.map(({ name, launches, groups }) => [name, launches, groups]).sort()).toEqual([
        ["main", 1, 5],
        ["main", 2, 7],
      ]);
      const picked = driver.record(command, "-k", `#${kernels[0].id.slice(0, 6)}`).report.kernels;
      expect(picked.map(({ id }) => id)).toEqual([kernels[0].id]);
    });
  });

  describe("selection", () => {
    test("-s and -c count the launches that -k matches", (context) => {
      expect(groupsOf(driver.play(context, ["variants"], "-k", "^tally", "-s", 1, "-c", 1).trace)).toEqual([
        3,
      ]);
      expect(groupsOf(driver.play(context, ["variants"], "-k", "pipeline").trace)).toEqual([6]);
    });

    test("each run of a command buffer is chosen by itself", (context) => {
      expect(groupsOf(driver.play(context, ["secondary"], "-s", 3, "-c", 4).trace)).toEqual([3, 5, 2, 3]);
    });

    test("launches that are passed over take no room in the buffer", (context) => {
      const { trace, report } = driver.play(context, ["together", 5000, 5000, 3], "-s", 2, "--buffer", "4K");
      expect([groupsOf(trace), report.defects.dropped]).toEqual([[3], 0]);
    });

    test("--every-group keeps every Nth work-group, and says so", (context) => {
      const [kernel] = driver.play(context, ["each", 10], "--every-group", 4).report.kernels;
      expect(kernel.slowestGroups.map(({ id }) => id[0]).sort()).toEqual([0, 4, 8]);
      expect(findingCodes(kernel)).toEqual(["sampled"]);
    });
  });

  test("a small buffer serves any number of launches that each fit it", (context) => {
    const sizes = Array.from({ length: 60 }, (_, index) => 1 + (index % 17));
    const { trace, report } = driver.play(context, ["each", ...sizes], "--buffer", "4K");
    expect([groupsOf(trace), report.defects]).toEqual([
      sizes,
      expect.objectContaining({ dropped: 0, unmatched: 0 }),
    ]);
  });

  test.runIf(driver.isLavapipe)("a second recording adds nothing to the driver's shader cache", () => {
    const cache = scratch();
    const filesAfterRecording = () => {
      driver.with({ MESA_SHADER_CACHE_DIR: cache }).record(host("each", 3), "--probes", "all");
      return readdirSync(cache, { recursive: true }).sort();
    };
    const first = filesAfterRecording();
    expect(first.length).toBeGreaterThan(2);
    expect(filesAfterRecording()).toEqual(first);
  });

  describe("two queues", () => {
    // Lavapipe has one queue, so there the second is borrowed from a second device.
    const twoQueues = () => (driver.isLavapipe ? driver.odd("two-queues") : driver);

    test("different kernels overlap and are told apart", (context) => {
      const { kernels, defects } = twoQueues().play(context, ["two-queues", 0, 2000]).report;
      expect(kernels.map((kernel) => [kernel.launches, kernel.groups, findingCodes(kernel)]).sort()).toEqual([
        [10, 2000, []],
        [10, 3000, []],
      ]);
      expect(defects.unmatched).toBe(0);
    });

    test("a launch that -s and -c choose is whole, though its kernel is unwanted on the other queue", (context) => {
      const { report } = twoQueues().play(context, ["two-queues", 1, 2000], "-s", 4, "-c", 1);
      expect(report).toMatchObject({ kernels: [{ launches: 1, groups: 200 }], defects: { unmatched: 0 } });
    });

    test("a chosen launch has only its own number of records, though one that was passed over still runs", (context) => {
      const scenario = ["two-queues", 1, driver.isLavapipe ? 2000 : 2_000_000, 1];
      const { trace, report } = twoQueues().play(context, scenario, "-s", 3, "-c", 1);
      const [alone] = launchesIn(driver.play(context, ["each", 300]).trace);
      expect(launchesIn(trace)).toMatchObject([{ groups: 300, streams: alone.streams, ambiguous: true }]);
      expect(report.defects.unmatched).toBe(0);
    });

    test.for([
      ["one kernel", 1, 5000],
      ["one command buffer", 2, 4000],
    ])(
      "%s on both keeps every work-group, and the report says that launches are mixed",
      ([, sharing, groups], context) => {
        const { trace, report } = twoQueues().play(context, [
          "two-queues",
          sharing,
          driver.isLavapipe ? 2000 : 2_000_000,
        ]);
        expect(report.kernels).toMatchObject([{ launches: 20, groups }]);
        expect(launchesIn(trace).filter((launch) => launch.groups !== launch.grid[0])).toEqual([]);
        expect(findingCodes(report.kernels[0])).toContain("launches-ambiguous");
        expect(report.defects.unmatched).toBe(0);
      },
    );
  });

  test.runIf(driver.isLavapipe)(
    "a loader that ignores VK_ADD_LAYER_PATH finds the layer, and the user's own",
    (context) => {
      need(context, validation.missing);
      const checked = driver.with(validation.env);
      const command = [host("each")[0], "each", system.compile(shader("needs-int64.comp")), 3];
      const recorded = checked.record(["env", "-u", "VK_ADD_LAYER_PATH", ...command]);
      expect(groupsOf(recorded.trace)).toEqual([3]);
      expect(validation.messagesIn(recorded)).not.toEqual([]);
    },
  );

  test("validation sits below the layer: it finds fault with an instrumented module too", (context) => {
    need(context, validation.missing);
    // This module needs a feature that the program never enabled, and so does its twin.
    const [program] = host("each");
    const command = [program, "each", system.compile(shader("needs-int64.comp")), 1];
    const checked = driver.with({ ...validation.env, VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT: "false" });
    const refusedOffers = ({ stdout }) => stdout.match(/Validation Error:.*\n?.*Int64/g)?.length;
    const alone = refusedOffers(execute(command, { env: checked.env }));
    expect(alone).toBeGreaterThan(0);
    expect(refusedOffers(checked.record(command))).toBe(2 * alone);
  });
});
