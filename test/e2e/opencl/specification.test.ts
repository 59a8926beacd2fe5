/** What OpenCL allows, and few programs or drivers do. */

import { expect, test } from "vitest";
import { openclDevice, openclLauncher, runOpenclJob } from "../../../src/launchers/opencl/client.ts";
import { intelCpu, oddly, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { built, kclock, need, reportOf, scratchFile } from "../../support/tools.ts";

function record(context, runtime, oddity, scene, ...options) {
  need(context, runtime.missing);
  const trace = scratchFile("trace.kct");
  const command = oddly(oddity, [built("opencl-scenes", "-lOpenCL"), ...scene]);
  const result = kclock(["record", "-o", trace, ...options, "--", ...command], { env: runtime.env });
  expect(result.status, result.stdout + result.stderr).toBe(0);
  const { kernels, skipped, warnings } = reportOf(trace);
  return { ...result, launches: kernels.map(({ launches }) => launches), skipped, warnings };
}

test("records are read only after a synchronisation point", (context) => {
  expect(record(context, pocl3, "late", ["growing", 1]).launches).toEqual([1]);
});

test("a null local size for a kernel that requires one is the driver's to refuse", {
  tags: "full",
}, (context) => {
  expect(record(context, intelCpu, "none", ["required-size"]).stdout).toMatch(/^(-54 )+buffer/);
});

test("a twin with other sub-groups is used only if the program cannot know of its own", {
  tags: "full",
}, (context) => {
  expect(record(context, pocl7, "sub-groups", ["sub-groups"])).toMatchObject({
    launches: [1],
    skipped: ["tally", "wide"].map((kernel) => ({ kernel, reason: expect.stringContaining("sub-groups") })),
  });
});

test("launches in flight leave a small device most of its memory", (context) => {
  expect(record(context, pocl3, "small", ["backlog", 8], "--buffer", "4K")).toMatchObject({
    launches: [5],
    warnings: [{ message: expect.stringContaining("no memory") }],
  });
});

test("kernels that are made in the callback of a build or a link need no build there", (context) => {
  expect(record(context, pocl3, "callbacks", ["notified"])).toMatchObject({ launches: [1, 1], skipped: [] });
});

test("what is kept about a device holds for one target of its compiler", () => {
  const facts = { platform: "p", name: "n", driverVersion: "1", extensions: "", isCpu: true, units: 1 };
  const keyUnder = (env) => openclDevice({ ...facts, clockCapabilities: 0 }, env).cacheKey;
  for (const name of ["CL_CONFIG_CPU_TARGET_ARCH", "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME"])
    expect(keyUnder({ [name]: "other" })).not.toBe(keyUnder({}));
  expect(keyUnder({ POCL_CACHE_DIR: "elsewhere" })).toBe(keyUnder({}));
});

test("the second of two like devices can be chosen, and shares what is kept about the first", async (context) => {
  need(context, pocl3.missing);
  const env = { ...process.env, ...pocl3.env, POCL_DEVICES: "pthread pthread" };
  const [first, second] = await openclLauncher.list(env);
  expect([second.key === first.key, second.cacheKey]).toEqual([false, first.cacheKey]);
  const job = { key: second.key, code: "kernel void nothing(void) {}", options: "" };
  expect((await runOpenclJob("describe", job, { env })).key).toBe(second.key);
});

test("a driver that fails in a job of kclock's own is not blamed on the user's kernel", async () => {
  const env = { ...process.env, NODE_OPTIONS: "--import=data:text/javascript,process.exit(3)" };
  await expect(openclLauncher.list(env)).rejects.toMatchObject({
    diagnostic: {
      message: expect.stringContaining("status 3"),
      help: expect.stringContaining("kclock doctor"),
    },
  });
});
