/** Traces that state no traits. The words here are those that their own kclock printed, where those were true. */

import { describe, expect, test } from "vitest";
import { editors, headers } from "../../src/capture/emitters.ts";
import { analyse, diff } from "../../src/index.ts";
import { writeTrace } from "../support/traces.ts";

const stream = { exit: 1000, zones: [[1, 100]] };
const launches = [
  { streams: [stream], grid: [3, 1, 1], inferred: true },
  { streams: [stream], dropped: 99 },
];

const traceOf = (api, about) =>
  writeTrace({ zones: ["zone"], launches, device: { api }, about: { timeline: true, ...about } });

const earlyTrace = (api, series?) => traceOf(api, { traits: undefined, series });

function wordsOf(trace) {
  const [{ findings, missingGroups }] = analyse(trace).kernels;
  const said = (code) => findings.find((finding) => finding.code === code)?.message;
  return {
    missingGroups,
    incomplete: said("incomplete"),
    inferred: said("launches-inferred"),
    dropped: said("dropped"),
    diff: diff(trace, trace).warnings.some(({ message }) => message.includes("lost visits")),
  };
}

describe("a kernel of an early trace is reported as it always was", () => {
  const skipped = "conditional rendering skipped them, or the kernel ran on another queue at the same time";

  test.for([
    ["vulkan", skipped],
    ["opencl", "the driver ran them in a way that kclock could not time"],
    ["cuda", "running blocks cancelled them, or another stream switched the probes meanwhile"],
  ])("with probes, in %s", ([api, cause]) => {
    expect(wordsOf(earlyTrace(api))).toEqual({
      missingGroups: 2,
      incomplete: `1 of 2 launches lack 2 work-groups, though nothing was dropped: ${cause}`,
      inferred:
        "1 of 2 launches had to be inferred from the records, as when a graph or the device launches them",
      dropped:
        "99 records found no room in the 4K buffer; " +
        "try --buffer 8K, or record less with --every-group, -k or -c, or without --timeline",
      diff: false,
    });
  });

  const unfinished =
    "1 of 2 launches lack work-groups, though nothing was dropped: they were still running at a KC_LAUNCH()";

  test.for([
    ["cuda", unfinished],
    ["hip", unfinished],
    ["sycl", unfinished],
    ["openmp", undefined],
    ["host", undefined],
  ])("with KC_KERNEL, in %s", ([api, incomplete]) => {
    expect(wordsOf(earlyTrace(api, 0))).toEqual({
      missingGroups: null,
      incomplete,
      inferred:
        "1 of 2 launches had to be inferred from the records; KC_LAUNCH() after each makes them exact",
      dropped:
        "99 records found no room in the 4K buffer, and work-groups that lost some or all are left out, " +
        "and the zones' totals lack those visits; " +
        "try --buffer 32K, or empty it with KC_LAUNCH() after each launch, or record less with --every-group, -k or -c",
      diff: true,
    });
  });
});

test.for([
  ["cuda", undefined, editors.ptx],
  ["vulkan", undefined, editors["spirv/vulkan"]],
  ["opencl", undefined, editors["opencl-c"]],
  ["opencl", undefined, editors["spirv/opencl"]],
])(
  "an early trace and one of today have one kernel between them: %s, series %s",
  ([api, series, emitter]) => {
    const today = traceOf(api, { traits: emitter.traits, series: series && 0 });
    expect(analyse([earlyTrace(api, series), today]).kernels).toMatchObject([{ launches: 4 }]);
  },
);

test.for(Object.entries(headers))(
  "an early kernel with KC_KERNEL, whose totals lack its dropped visits, is not added to one of today: %s",
  ([api, { traits }]) => {
    const { kernels } = analyse([earlyTrace(api, 3), traceOf(api, { traits, series: 0 })]);
    const lacksVisits = ({ findings }) => findings.some(({ message }) => message.includes("totals lack"));
    expect(kernels.map((kernel) => [kernel.launches, lacksVisits(kernel)]).sort()).toEqual([
      [2, false],
      [2, true],
    ]);
  },
);

test("what a kernel states counts, and not its API or its series", () => {
  const { traits } = editors.ptx;
  expect(wordsOf(traceOf("host", { traits, series: 0 }))).toEqual(wordsOf(earlyTrace("cuda")));
});
