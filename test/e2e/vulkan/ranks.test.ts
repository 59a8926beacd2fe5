/** Jobs under MPICH's launcher, on this host's loopback interface. */
// @module-tag full

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { readTrace } from "../../../src/trace/reader.ts";
import {
  bin,
  built,
  expectTime,
  missingCommand,
  need,
  reportOf,
  scratch,
  succeed,
} from "../../support/tools.ts";
import { csvOf } from "../../support/viewers/exports.ts";
import { host, onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

const eventsIn = (trace, wanted) => [...readTrace(trace)].filter(({ type }) => type === wanted);

onDriver(systemDriver, (driver) => {
  beforeEach((context) => need(context, missingCommand("mpiexec.mpich")));

  function job(ranks, options, env = {}, groups = [4, 6]) {
    const cwd = scratch();
    const launcher = [
      "mpiexec.mpich",
      "-launcher",
      "fork",
      "-hosts",
      "127.0.0.1",
      "-iface",
      "lo",
      "-n",
      ranks,
    ];
    const program = [built("rank", "-l:libmpich.so.12"), ...host("each", ...groups)];
    const result = succeed([...launcher, process.execPath, bin, "record", ...options, "--", ...program], {
      cwd,
      env: { ...driver.env, UCX_TLS: "self,sm", ...env },
    });
    const names = readdirSync(cwd).sort();
    return { ...result, names, traces: names.map((name) => join(cwd, name)) };
  }

  test("four ranks with an empty cache build once, calibrate once, and write a trace each", () => {
    const cache = scratch();
    const compiler = join(cache, "compiler");
    writeFileSync(
      compiler,
      '#!/bin/sh\necho "$@" | grep -o "libkclock_[a-z]*.so" >> "$0.log"\nexec c++ "$@"\n',
      { mode: 0o755 },
    );
    const { stdout, stderr, names, traces } = job(4, [], { KCLOCK_CACHE_DIR: cache, CXX: compiler });
    expect(stdout.match(/one of 4 ranks/g)).toHaveLength(4);
    expect(names).toEqual([0, 1, 2, 3].map((rank) => `trace-${rank}.kct`));
    expect(stderr.match(/Trace: \S+/g)).toEqual(["Trace: trace-0.kct,"]);
    expect(traces.flatMap((trace) => eventsIn(trace, "program"))).toMatchObject(
      [0, 1, 2, 3].map((rank) => ({ rank, host: hostname() })),
    );

    const builds = readFileSync(`${compiler}.log`, "utf8").trim().split("\n");
    expect(builds).toEqual([...new Set(builds)]);
    // Two measurements never agree to the last digit.
    const { devices, kernels } = reportOf(...traces);
    expect([devices.length, kernels[0].launches, kernels[0].groups]).toEqual([1, 8, 40]);
  });

  test("each rank's launches are exported on the host's time base", { tags: "timed" }, () => {
    const { traces } = job(4, [], {}, Array(20).fill(4));
    expectTime(csvOf(traces).bases.map(({ kind }) => kind)).toEqual(Array(4).fill("host"));
  });

  test("ranks that are given one name still get a file each, and none is run twice", () => {
    const { stdout, stderr, names } = job(2, ["-o", "run.kct", "--measure-overhead"]);
    expect(names).toEqual(["run-0.kct", "run-1.kct"]);
    expect(stdout.match(/one of 2 ranks/g)).toHaveLength(2);
    expect(stderr).toContain("join its job only once");
  });
});
