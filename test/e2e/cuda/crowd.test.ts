/** The CUDA shim with many threads, under the sanitizers; in a long run; on a full disk; and in awkward paths. */
// @module-tag full

import { copyFileSync, cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import {
  builtOnce,
  environment,
  expectWhole,
  fatbin,
  needToolkit,
  onGpu,
} from "../../support/cuda/device.ts";
import { driverFlags } from "../../support/cuda/stand-in.ts";
import { programFile } from "../../support/cuda/toolkit.ts";
import { sanitizers } from "../../support/shims/sanitizers.ts";
import {
  bin,
  execute,
  kclock,
  reportOf,
  scratch,
  scratchFile,
  uncalibratedCache,
} from "../../support/tools.ts";
import { launchesIn } from "../../support/vulkan/drivers.ts";

needToolkit();
beforeEach((context) => context.skip(onGpu, "these are built against the stand-in"));

const source = programFile("crowd.cpp");
const crowd = () => builtOnce("crowd", () => ["c++", "-std=c++17", "-pthread", source, ...driverFlags()]);

/** The grids of the launches, which must all be whole. */
function gridsIn(trace) {
  const [report, launches] = [reportOf(trace), launchesIn(trace)];
  expectWhole({ launches, report, warnings: report.warnings });
  return launches.map(({ grid }) => grid[0]).sort();
}

test.for(sanitizers)(
  "eight threads that launch, load, replay and end contexts satisfy $name",
  (sanitizer) => {
    const rounds = 6;
    const { status, stdout, stderr, reports, trace } = sanitizer.record(
      "cuda",
      [sanitizer.build(source, ...driverFlags()), "crowd", fatbin(), rounds],
      { options: ["--buffer", "64K"], env: environment({}, { reusesHandles: true }) },
    );
    const grids = [1, 1, 2, 3, 4].flatMap((grid) => Array(2 * rounds).fill(grid));
    expect([reports, status, stdout], stderr).toEqual(["", 0, `${grids.reduce((a, b) => a + b)}\n`]);
    expect(gridsIn(trace)).toEqual(grids);
  },
);

test.runIf(process.env.KCLOCK_LONG_TESTS)(
  "100,000 launches are all there, in bounded memory",
  { timeout: 3_600_000 },
  () => {
    const trace = scratchFile("trace.kct");
    const command = [crowd(), "marathon", fatbin(), 100_000];
    // The stand-in's memory counts as the program's, so the buffer is small enough to be all touched early.
    const { stdout } = kclock(["record", "-o", trace, "--buffer", "1M", "--", ...command], {
      env: environment({}, { isLogged: false }),
      timeout: 3_600_000,
    });
    const [grownKilobytes, sum] = stdout.split("\n").map(Number);
    expect([sum, gridsIn(trace).length]).toEqual([100_000, 100_000]);
    expect(grownKilobytes).toBeLessThan(4 * 1024);
  },
);

test("on a full disk the program goes on, and the trace has whole launches", () => {
  const [trace, env] = [scratchFile("trace.kct"), environment({}, { isLogged: false })];
  const record = (count) => [
    process.execPath,
    bin,
    "record",
    "-o",
    trace,
    "--",
    crowd(),
    "marathon",
    fatbin(),
    count,
  ];
  execute(record(1), { env });
  // The stand-in's memory is a file too.
  const command = record(150).toSpliced(6, 0, "sh", "-c", 'ulimit -f unlimited; exec "$@"', "sh");
  const { status, stdout, stderr } = execute(["sh", "-c", 'ulimit -Sf 32; exec "$@"', "sh", ...command], {
    env,
  });
  expect([status, stdout.split("\n")[1]], stderr).toEqual([0, "150"]);
  expect(stderr).toMatch(/recording stopped/);
  expect(new Set(launchesIn(trace).map(({ streams }) => streams))).toEqual(new Set([3]));
});

test("the program, the trace, the cache and TMPDIR may have any letters, and those that the loader splits at", () => {
  const env = environment();
  const folder = join(scratch(), "größe 核: a;b $LIB");
  const [program, trace] = [join(folder, "program"), join(folder, "trace.kct")];
  // With a colon or a semicolon, the cache is refused.
  const cache = join(scratch(), "größe 核 $LIB");
  for (const directory of [folder, cache]) mkdirSync(directory, { mode: 0o700 });
  kclock(["record", "--", "true"], { env });
  cpSync(uncalibratedCache().KCLOCK_CACHE_DIR, cache, { recursive: true });
  symlinkSync(join(process.env.KCLOCK_CACHE_DIR, "clocks"), join(cache, "clocks"));
  copyFileSync(crowd(), program);
  const { status, stderr } = kclock(["record", "-o", trace, "--", program, "marathon", fatbin(), 2], {
    env: { ...env, KCLOCK_CACHE_DIR: cache, TMPDIR: folder },
  });
  expect([status, stderr], stderr).toEqual([0, expect.not.stringContaining("ld.so")]);
  expect(gridsIn(trace)).toEqual([1, 1]);
});
