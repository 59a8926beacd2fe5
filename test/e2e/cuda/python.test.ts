/** Kernels that Python compiles as it runs. Both libraries need a real GPU. */
// @module-tag full

import { expect, test } from "vitest";
import { onGpu, recorded } from "../../support/cuda/device.ts";
import { programFile } from "../../support/cuda/toolkit.ts";
import { execute, scratch } from "../../support/tools.ts";

test.runIf(onGpu).for([
  ["triton", "torch, triton"],
  ["cupy", "cupy"],
])("a kernel of %s has its blocks and its loop", ([library, modules], context) => {
  const isInstalled = execute(["sh", "-c", 'python3 -c "import $0"', modules]).status === 0;
  if (!isInstalled) context.skip(`python3 cannot import ${modules}`);
  const { kernel, stdout } = recorded(
    ["python3", programFile(`with-${library}.py`)],
    ["-k", "row_sums", "--probes", "loops"],
    { env: { TRITON_CACHE_DIR: scratch(), CUPY_CACHE_DIR: scratch(), CUPY_COMPILE_WITH_PTX: "1" } },
  );
  expect(JSON.parse(stdout)).toEqual(Array(8).fill(library === "cupy" ? 3 * 4096 : 4096));
  expect(kernel).toMatchObject({ name: "row_sums", launches: 3, groups: 24 });
  expect(kernel.zones.some(({ kind, totalNs }) => kind === "loop" && totalNs > 0)).toBe(true);
});
