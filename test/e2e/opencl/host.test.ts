/** The OpenCL host that other tests rest on. */

import { expect, test } from "vitest";
import { openclRuntimes, runKernel, tryKernel } from "../../support/opencl/runtimes.ts";
import { describeEach, scratchFile } from "../../support/tools.ts";

describeEach("the host on %s", openclRuntimes, (runtime) => {
  const source = () =>
    scratchFile(
      "fill.cl",
      `kernel void fill(global ulong* out, uint number) {
         out[get_global_id(2)] = BASE + 10 * number + get_local_size(2) + get_global_id(2);
       }`,
    );
  const launch = { kernel: "fill", count: 3, global: [1, 1, 2], local: [1, 1, 2], numbers: [7] };

  test("passes on options, sizes and arguments", () => {
    expect(runKernel(runtime, source(), { ...launch, options: "-DBASE=100" })).toEqual([172n, 173n, 0n]);
  });

  test("shows the log of a refused program", () => {
    expect(tryKernel(runtime, source(), launch)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("undeclared identifier 'BASE'"),
    });
  });
});
