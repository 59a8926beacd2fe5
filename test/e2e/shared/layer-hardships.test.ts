/** Programs that fork, take signals or run short of things: each gets its result, and the trace its launches. */

import { beforeEach, describe, expect, test } from "vitest";
import { intelCpu, oddly, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { deprived, layers, openclLayer, record, wholeLaunchesIn } from "../../support/shims/hardships.ts";
import { built, execute, need, reportOf } from "../../support/tools.ts";
import { host, launchesIn, onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

const isLong = Boolean(process.env.KCLOCK_LONG_TESTS);

function expectWhole(layer, command, launches) {
  const { status, stdout, stderr, trace } = record(layer, command, { timeout: 900_000 });
  expect([status, stdout], stderr).toEqual([0, layer.resultOf(launches)]);
  expect(wholeLaunchesIn(trace)).toEqual({ 1: launches });
  return stderr;
}

describe.for(layers)("the $api layer", (layer) => {
  beforeEach((context) => need(context, layer.missing));

  test.for([
    ["children that exit or exec while other threads launch", "forks", 100, 201],
    ["a child that outlives the program", "daemon", 2, 2],
    ["a closed standard input, and later a file in its place", "closed-input", 2, 4],
    ["signals that interrupt its calls", "signals", 50, 50],
  ])("is not troubled by %s", ([, name, number, launches]) => {
    expectWhole(layer, layer.scene(name, number), launches);
  });

  test("records without a thread of its own, if it can have none", () => {
    expectWhole(layer, deprived(["NO_THREADS=1"], layer.scene("waited", 3)), 3);
  });

  test("records a launch from an exit handler that runs after its own", () => {
    const { status, trace } = record(layer, layer.scene("last-words", 2));
    expect([status, wholeLaunchesIn(trace)]).toEqual([0, { 1: 2, 2: 1 }]);
  });

  const many = isLong ? "100,000 launches, in memory that does not grow" : "3,000 launches";

  test(`keeps count of ${many}`, { timeout: 1_800_000 }, () => {
    const peakKibAfter = (launches) =>
      Number(/^peak (\d+)/m.exec(expectWhole(layer, layer.scene("many", launches), launches))[1]);
    // The first run may also compile the kernel, which takes more memory than all else.
    peakKibAfter(3000);
    // The margin is for the thousand launches by which kclock may be behind.
    if (isLong) expect(peakKibAfter(100_000) - peakKibAfter(10_000)).toBeLessThan(32 * 1024);
  });

  // Each process has another allocation refused, until one needs fewer than that.
  test("turns a lack of memory into an error code, or does without", { timeout: 1_800_000 }, () => {
    const script = `for at in $(seq 1 ${isLong ? 1 : 37} 5000); do
      said=$(NO_MEMORY_AT=$at "$@" 2>&1); echo $? $said; case $said in *refused*) ;; *) exit;; esac
    done`;
    const command = ["sh", "-c", script, "sh", ...deprived([], layer.scene("waited", 2))];
    const { stdout, trace } = record(layer, command, { timeout: 1_800_000 });
    const result = layer.resultOf(2).trim();
    const outcomes = stdout.trimEnd().split("\n");
    expect(outcomes.pop()).toBe(`0 ${result}`);
    expect(outcomes.length).toBeGreaterThan(2);
    const error = layer === openclLayer ? -6 : -1;
    for (const outcome of outcomes)
      expect(outcome).toMatch(new RegExp(`^(0 (?=.*refused).*${result}|70 refused .* gave ${error}$)`));
    expect(launchesIn(trace).filter(({ groups }) => groups !== 1)).toEqual([]);
  });
});

describe("the OpenCL layer", () => {
  const scene = (...words) => [built("opencl-scenes", "-lOpenCL"), ...words];

  function play(context, runtime, command) {
    need(context, runtime.missing);
    const recorded = record(runtime, command);
    const { stdout } = execute(command, { env: runtime.env });
    expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, stdout]);
    return recorded;
  }

  test("records launches that are made in the driver's callbacks", (context) => {
    expect(wholeLaunchesIn(play(context, pocl3, scene("callbacks", 50)).trace)).toEqual({ 2: 50 });
  });

  test("falls back on the program's own variables, if the twin's were never used", {
    tags: "full",
  }, (context) => {
    const { skipped } = reportOf(play(context, pocl7, oddly("launch", scene("static-variable"))).trace);
    expect(skipped.map(({ kernel }) => kernel)).toEqual(["count", "get"]);
  });

  test("stops using a twin once arguments can be set behind its back", (context) => {
    const { trace } = play(context, pocl3, oddly("none", scene("late-setter")));
    expect([launchesIn(trace).length, reportOf(trace).skipped.length]).toEqual([1, 1]);
  });

  // A thread that waits for a queue there runs other queues' tasks, and can end up waiting for itself.
  test("makes no queue of its own on Intel's CPU runtime", { tags: "full" }, (context) => {
    const { stderr, trace } = play(context, intelCpu, oddly("queues", scene("growing", 3)));
    expect(stderr).not.toContain("a queue is made");
    expect(wholeLaunchesIn(trace)).toEqual({ 1: 1, 2: 1, 3: 1 });
  });
});

onDriver(systemDriver, (driver) => {
  describe.runIf(driver.isLavapipe)("the Vulkan layer", () => {
    test("records the pipelines that a failed call did make", (context) => {
      const { stdout, trace } = driver.odd("half-pipelines").play(context, ["pair"]);
      expect([stdout.split("\n")[0], wholeLaunchesIn(trace)]).toEqual(["-2", { 3: 1 }]);
    });

    test("never says that work was not submitted when it was", () => {
      const { stderr } = driver.odd("no-empty-submits").record(host("threads"));
      expect(stderr).toContain("gave -4");
    });
  });
});
