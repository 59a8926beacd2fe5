import { openSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readTrace } from "../../../src/trace/reader.ts";
import { expectTime, glsl, need, reportOf, scratchFile, shader, system } from "../../support/tools.ts";
import {
  findingCodes,
  host,
  onDriver,
  onEachDriver,
  systemDriver,
  validation,
} from "../../support/vulkan/drivers.ts";

const flag = "--measure-overhead";

/** How many pairs the trace has for each size of launch. */
function pairsIn(trace) {
  const counts = {};
  for (const { comparison } of readTrace(trace)) {
    if (!comparison) continue;
    for (const ticks of comparison.pairs.flat()) expect(ticks).toBeGreaterThan(0);
    counts[comparison.grid[0]] = (counts[comparison.grid[0]] ?? 0) + comparison.pairs.length;
  }
  return counts;
}

/** The second run's output is discarded, so the validation layer writes to a file, which each run begins afresh. */
function validating(driver) {
  const log = scratchFile("validation.log", "");
  const settings = scratchFile(
    "vk_layer_settings.txt",
    `khronos_validation.log_filename = ${log}\nkhronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n`,
  );
  return {
    checked: validation.missing
      ? driver
      : driver.with({ ...validation.env, VK_LAYER_SETTINGS_PATH: settings }),
    refusedOffers: () => validation.messagesIn({ stdout: readFileSync(log, "utf8"), stderr: "" }),
  };
}

onEachDriver((driver) => {
  test("the control: validation finds fault with a faulty program's second run", (context) => {
    need(context, validation.missing);
    const { checked, refusedOffers } = validating(driver);
    checked.record([host("each")[0], "each", system.compile(shader("needs-int64.comp")), 1], flag);
    expect(refusedOffers()).not.toEqual([]);
  });

  test.for([
    [["resubmit"], [], { 3: 6, 5: 1 }],
    [["secondary"], [], { 2: 2, 3: 4, 5: 4 }],
    [["indirect"], [], { 4: 1, 7: 1, 0: 1 }],
    [["threads"], [], { 1: 20, 2: 20, 3: 20, 4: 20 }],
    [["each", 1, 2, 3, 4], ["-s", 1, "-c", 2], { 2: 1, 3: 1 }],
    [["variants"], ["-k", "pipeline"], { 6: 1 }],
  ])(
    "%j %j: each launch finds its plain twin, and the output appears once",
    ([scenario, options, pairs], context) => {
      const { checked, refusedOffers } = validating(driver);
      const { trace, report } = checked.play(context, scenario, flag, ...options);
      expect(pairsIn(trace)).toEqual(pairs);
      expect(report).toMatchObject({ kernels: [{ slowdown: expect.any(Number) }], warnings: [] });
      expect(refusedOffers()).toEqual([]);
    },
  );

  test("the slowdown is over 3 with a probe in the inner loop, and from 0.6 to 1.6 without", {
    tags: "timed",
  }, () => {
    const source = glsl(`
      layout(local_size_x = 8) in;
      layout(binding = 0) buffer Cells { uint cells[]; };
      uint next(uint value) { return value * value + 1; }
      void main() {
        uint value = gl_GlobalInvocationID.x;
        for (uint step = cells[1]; step < 5000; step++) value = next(value);
        atomicXor(cells[0], value);
      }`);
    const command = [host("each")[0], "each", system.compile(source), ...Array(15).fill(40)];
    const slowdownWith = (...options) =>
      driver.with({ LP_NUM_THREADS: "1" }).record(command, flag, ...options).report.kernels[0].slowdown;
    expectTime(slowdownWith("--probes", "calls")).toBeGreaterThan(3);
    expectTime(Math.abs(Math.log2(slowdownWith()))).toBeLessThan(0.7);
  });

  test.runIf(driver.isLavapipe)(
    "the second run puts nothing between dispatches that may overlap",
    (context) => {
      const log = scratchFile("commands.log", "");
      const { trace } = driver
        .odd("tells")
        .with({ ODD_LOG: log })
        .play(context, ["together", 1, 0, 2, 2, 2], flag);
      const runs = readFileSync(log, "utf8").split(".");
      const [alone, recorded, second] = [runs[0], ...runs.slice(-3)].map((run) => run.replace(/W+/g, "W"));
      expect([alone, recorded, second]).toEqual(["DWDDDW", "WDWDWDWDW", "DWDDDW"]);
      // The three that may overlap are compared as one.
      expect(pairsIn(trace)).toEqual({ 1: 1, 2: 1 });
    },
  );
});

onDriver(systemDriver, (driver) => {
  const script = (text, ...args) => ["sh", "-c", text, ...host("each").slice(0, 3), ...args];
  const warningsOf = ({ warnings }) => warnings.map(({ code, message }) => `${code}: ${message}`);

  test("a slowdown from a first launch alone says so", (context) => {
    expect(findingCodes(driver.play(context, ["each", 3], flag).report.kernels[0])).toEqual(["first-launch"]);
    expect(findingCodes(driver.play(context, ["each", 3, 3], flag).report.kernels[0])).toEqual([]);
  });

  test("--by grid gives each size its own slowdown", (context) => {
    const { trace } = driver.play(context, ["each", 3, 3, 900], flag);
    const slowdowns = reportOf(trace, "--by", "grid").kernels.map(({ slowdown }) => slowdown);
    expect(slowdowns.sort()).toEqual(reportOf(trace).kernels[0].slowdownRange.sort());
  });

  test("input from a file is given to both runs", () => {
    const [trace, input] = [scratchFile("trace.kct"), scratchFile("input", "5\n")];
    const command = script('read groups && "$0" "$1" "$2" $groups $groups');
    driver.kclock(["record", "-o", trace, flag, "--", ...command], {
      stdio: [openSync(input, "r"), "pipe", "pipe"],
    });
    expect(pairsIn(trace)).toEqual({ 5: 2 });
  });

  describe("the trace and the status are those of the first run when", () => {
    const twice = (second) =>
      driver.record(
        script(`if [ -e "$3" ]; then ${second}; else touch "$3"; "$0" "$1" "$2" 3 4; fi`, scratchFile("ran")),
        flag,
      );

    test.for([
      ["the second fails", "exit 9", /second run ended with status 9 and the first with 0/],
      ["the second launches other work", '"$0" "$1" "$2" 7', /tally.comp leaves out 2 launches/],
    ])("%s", ([, second, warning]) => {
      const { status, report } = twice(second);
      expect([status, report.kernels[0].launches, report.kernels[0].slowdown]).toEqual([0, 2, null]);
      expect(warningsOf(report)).toEqual([expect.stringMatching(warning)]);
    });

    test("the first is interrupted, and there is no second", () => {
      const runs = scratchFile("runs", "");
      const text =
        'echo run >> "$3"; "$0" "$1" "$2" 3; trap "exit 0" TERM; kill $PPID; while sleep 0.05; do :; done';
      const { status, report } = driver.record(script(text, runs), flag);
      expect([status, readFileSync(runs, "utf8")]).toEqual([0, "run\n"]);
      expect(warningsOf(report)).toEqual([expect.stringMatching(/^overhead-unknown: .*not run again/)]);
    });
  });
});
