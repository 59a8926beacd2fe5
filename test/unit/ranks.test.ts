import { spawn } from "node:child_process";
import { once } from "node:events";
import { hostname } from "node:os";
import { join } from "node:path";
import koffi from "koffi";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { withHostLock } from "../../src/base/host-lock.ts";
import { hostInterval, hostNow } from "../../src/capture/launches/host-time.ts";
import { fileOfRank, rankOf } from "../../src/capture/output/ranks.ts";

const slurm = { SLURM_JOB_ID: "9", SLURM_STEP_ID: "0", SLURM_PROCID: "1", SLURM_STEP_NUM_TASKS: "2" };

test.for([
  ["MPICH", { PMI_RANK: "3", PMI_SIZE: "4" }, 3],
  ["Open MPI", { OMPI_COMM_WORLD_RANK: "3", PMIX_RANK: "3" }, 3],
  ["PMIx", { PMIX_RANK: "5" }, 5],
  ["PyTorch's own convention", { RANK: "2" }, 2],
  ["srun", slurm, 1],
  ["mpiexec under Slurm", { ...slurm, PMI_RANK: "7" }, 7],
  ["torchrun under srun", { ...slurm, PMI_RANK: "1", RANK: "12", LOCAL_RANK: "4" }, 12],
  ["a batch script", { SLURM_JOB_ID: "9", SLURM_PROCID: "0" }, undefined],
  ["something else", { RANK: "../high" }, undefined],
])("the rank under %s", ([, env, rank]) => {
  expect(rankOf(env)?.number).toBe(rank);
});

describe("a rank's file", () => {
  const second = { PMI_RANK: "1", PMI_SIZE: "4", MPI_LOCALNRANKS: "4" };

  test.for([
    ["run-%r.kct", second, "run-1.kct"],
    ["run-%r.kct", {}, "run-0.kct"],
    ["100%%r-%d.kct", {}, "100%r-%d.kct"],
    ["a.b/run", second, "a.b/run-1"],
    ["run.kct", { PMI_RANK: "0", PMI_SIZE: "1" }, "run.kct"],
    ["%%r.kct", second, "%r-1.kct"],
    ["%h.kct", second, `${hostname()}-1.kct`],
    ["%p.kct", second, `${process.pid}.kct`],
    ["%p.kct", { ...second, MPI_LOCALNRANKS: "2" }, `${process.pid}-1.kct`],
    ["%h-%p.kct", { ...second, MPI_LOCALNRANKS: "2" }, `${hostname()}-${process.pid}.kct`],
    ["/dev/null", second, "/dev/null"],
  ])("is named from %s under %j", ([pattern, env, file]) => {
    expect(fileOfRank(pattern, rankOf(env))).toBe(file);
  });
});

test("the host lock waits for another process, and is free when that is killed", async () => {
  const holding = `const { withHostLock } = await import(process.argv[1]);
                   await withHostLock("test", () => new Promise(() => process.stdout.write("held")));`;
  const holder = spawn(process.execPath, [
    "--input-type=module",
    "-e",
    holding,
    join(root, "dist/base/host-lock.js"),
  ]);
  await once(holder.stdout, "data");
  setTimeout(() => holder.kill("SIGKILL"), 200);
  expect(await withHostLock("test", async () => holder.killed)).toBe(true);
});

describe("a launch's interval on the host", () => {
  const clockGettime = koffi.load(null).func("int clock_gettime(int, void *)");
  const read = (clock) => {
    const time = new BigInt64Array(2);
    clockGettime(clock, time);
    return time[0] * 1_000_000_000n + time[1];
  };
  const intervalOf = (isCpu, [start, end], known) =>
    hostInterval({ isCpu, anchorTickNs: 1 }, { start: String(start), end: String(end), bits: 64 }, known);

  test.for([
    ["CLOCK_REALTIME", 0],
    ["CLOCK_MONOTONIC", 1],
    ["CLOCK_MONOTONIC_RAW", 4],
  ])("is narrowed by a CPU driver's stamps of %s", ([, clock]) => {
    const [start, during, end] = [read(clock), hostNow(), read(clock)];
    const known = [during - 10n ** 12n, hostNow() + 10n ** 9n];
    const [from, to] = intervalOf(true, [start, end], known);
    expect([known[0] < from, from <= during, during <= to, to < known[1]]).toEqual([true, true, true, true]);
  });

  test("is not narrowed by a GPU's, nor by those of an unknown clock", () => {
    const now = hostNow();
    const known = [now - 1000n, now + 1000n];
    expect([intervalOf(false, [now, now], known), intervalOf(true, [5, 6], known)]).toEqual([known, known]);
  });
});
