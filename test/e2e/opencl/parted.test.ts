/** Zones that a group's work-items do not pass together, against the cycles that the work-items count themselves. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { openTrace } from "../../../src/open-trace.ts";
import { Stream } from "../../../src/records/layout.ts";
import { clangIr, missingLlvm, spirvWithImports } from "../../support/header/lowering.ts";
import { recorded } from "../../support/header/zones.ts";
import { gpu, intelCpu, openclRuntimes, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { edit, includeFlag, kernelIn, macrosOn, runEdited } from "../../support/opencl/sources.ts";
import { probed, runTwin } from "../../support/opencl/twins.ts";
import { built, describeEach, need } from "../../support/tools.ts";

const source = join(root, "test/inputs/kernels/parted.cl");
const [items, groupSize, guard] = [64, 16, 40];
const launchOf = (kernel) => ({
  kernel,
  count: 3 * items,
  global: [items],
  local: [groupSize],
  numbers: [guard],
});

const compiled = () =>
  spirvWithImports(
    clangIr(15, source, "--target=spir64", "-cl-std=CL2.0", "-O2", ...includeFlag.split(" ")),
    "--spirv-allow-unknown-intrinsics",
  );

/** Each gives the kernel's output, and for each stream its work-group, its life, and the count and total of "in". */
const editors = {
  async openclC(runtime, kernel, settings) {
    const program = await edit(readFileSync(source), {
      macros: macrosOn(runtime),
      cycleBits: 64,
      ...settings,
    });
    const { sites, nodes } = kernelIn(program, kernel);
    const counter = Stream.counters + 2 * nodes.findIndex(({ site }) => sites[site].name === "in");
    const { output, streams } = runEdited(runtime, program, launchOf(kernel));
    const fields = { group: Stream.group, life: Stream.cycles, count: counter, total: counter + 1 };
    const read = (words) => Object.fromEntries(Object.entries(fields).map(([name, at]) => [name, words[at]]));
    return { output, streams: streams.map(read) };
  },
  async spirv(runtime, kernel, settings) {
    const program = probed(compiled(), settings);
    const { output, streams, nodes } = runTwin(runtime, program, launchOf(kernel));
    const node = nodes.findIndex(({ name }) => name === "in");
    return {
      output,
      streams: streams.map(({ group: [group], cycles: life, counts, totals }) => ({
        group,
        life,
        count: counts[node],
        total: totals[node],
      })),
    };
  },
};

const subjects = [
  ...[pocl3, pocl7, intelCpu].map((runtime) => ({ runtime, language: "OpenCL C", run: editors.openclC })),
  ...[pocl7, intelCpu].map((runtime) => ({ runtime, language: "SPIR-V", run: editors.spirv })),
]
  .filter(() => !openclRuntimes.includes(gpu))
  .map(({ runtime, language, run }) => ({
    name: `${language} on ${runtime.name}`,
    tags: runtime.tags,
    missing: runtime.missing || (language === "SPIR-V" && missingLlvm),
    file: () => (language === "SPIR-V" ? compiled() : source),
    runtime,
    run,
  }));

describeEach("in %s", subjects, ({ runtime, run, file }) => {
  test.for([
    ["guard", [1, 1, 1, 0]],
    ["sides", [1, 1, 1, 1]],
    ["leaving", [1, 1, 1, 1]],
    ["across", [1, 1, 1, 1]],
    ["widening", [3, 3, 3, 3]],
  ] as const)(
    "the zone of %s has all the cycles inside it, and none from outside",
    async ([kernel, counts]) => {
      const { output, streams } = await run(runtime, kernel, {});
      expect(streams.map(({ count }) => count)).toEqual(counts);
      for (const { group, life, total } of streams) {
        const own = output.slice(2 * group * groupSize, 2 * (group + 1) * groupSize).map(Number);
        const [inside, outside] = [0, 1].map((half) =>
          own.reduce((sum, it, at) => sum + (at % 2 === half ? it : 0), 0),
        );
        expect(total).toBeGreaterThanOrEqual(inside);
        expect(total).toBeLessThanOrEqual(life - outside);
      }
    },
  );

  test("on a timeline, each turn has its own visit, inside that turn", () => {
    const host = [
      built("opencl-host", "-lOpenCL"),
      file(),
      "widening",
      "",
      3 * items,
      items,
      groupSize,
      guard,
    ];
    const { trace, report } = recorded(host, { env: runtime.env, flags: ["--timeline"] });
    expect(report.kernels[0].findings.map(({ code }) => code)).toContain("per-item-probes");
    const [launch] = openTrace(trace).launches();
    const streams = [...launch.groups()].flatMap(({ subGroups }) => subGroups);
    expect(streams).toHaveLength(items / groupSize);
    for (const { zones } of streams) {
      expect(zones.map(({ site, payload }) => [site.name, payload])).toEqual(
        [1, 4, 16].flatMap((width) => [
          ["turn", null],
          ["in", width],
        ]),
      );
      for (const [turn, inner] of [0, 2, 4].map((at) => zones.slice(at))) {
        const lead = inner.startNs - turn.startNs;
        expect(Math.min(lead, turn.durationNs - lead - inner.durationNs)).toBeGreaterThan(-0.01);
      }
    }
  });

  // This runtime has sub-groups, and runs their lanes in step.
  test.runIf(runtime === intelCpu)(
    "by sub-groups, the side without lane 0 is counted too",
    async (context) => {
      need(context, missingLlvm);
      const { streams } = await run(runtime, "sides", {
        stream: "sub_group",
        electsLanes: true,
      });
      expect(streams.length).toBeGreaterThanOrEqual(items / groupSize);
      for (const { count, total, life } of streams)
        expect([count, total > 0, total < life]).toEqual([1, true, true]);
    },
  );
});
