/** Markers in CUDA, from nvcc to the report: in the interpreter, and on a GPU under `check:gpu`. */
// @module-tag full

import { expect, test } from "vitest";
import { needToolkit, nvcc, onGpu } from "../../support/cuda/device.ts";
import { cudaProgram, cudaStandIn } from "../../support/cuda/stand-in.ts";
import { compiled, includeFlag } from "../../support/header/compilers.ts";
import { countsOf, recorded, treeOf, zonesExample } from "../../support/header/zones.ts";
import { succeed } from "../../support/tools.ts";

const build = (...words) =>
  onGpu ? compiled(nvcc("-O3", includeFlag, ...words)) : cudaProgram("-O3", ...words);
const envFor = (settings = {}) => (onGpu ? {} : cudaStandIn({ settings }).env);
const record = (command, { settings, flags = [] } = {}) =>
  recorded(command, { flags: ["--buffer", "1M", ...flags], env: envFor(settings) });

needToolkit();

function blurredChecksum(size) {
  let pixels = Array.from({ length: size }, (_, at) => (at * 37) % 256);
  for (let pass = 0; pass < 3; pass++) {
    const around = (at) =>
      Array.from({ length: 17 }, (_, offset) => pixels[Math.min(Math.max(at + offset - 8, 0), size - 1)]);
    pixels = pixels.map((_, at) => Math.floor(around(at).reduce((a, b) => a + b) / 17));
  }
  return pixels.reduce((sum, pixel, at) => sum + pixel * ((at % 7) + 1), 0);
}

test("the example gives the right output, and the times that the virtual clock implies", () => {
  // Of the last block's four warps, the third has six pixels and the fourth none.
  const [size, warps] = [2 * 128 + 70, 3 * 3 * 4];
  const command = [build("--Werror=all-warnings", zonesExample("blur.cu")), size];
  const { stdout, kernels, report } = record(command, {
    settings: { costs: { "ld.global": 400, "ld.shared": 10, default: 0 } },
  });
  expect(stdout).toBe(`checksum ${blurredChecksum(size)}\n`);
  expect(succeed(command, { env: envFor() }).stdout).toBe(stdout);
  expect(report).toMatchObject({
    kernels: [{ api: "cuda", launches: 3, groups: 9 }],
    skipped: [],
    warnings: [],
  });
  expect(countsOf(kernels.blur)).toEqual({ load: warps, wait: warps, sum: warps - 3 });
  if (onGpu) return;
  // A block's first warp loads twice, and the other three wait for it.
  expect(treeOf(kernels.blur)).toEqual([
    `load ${warps} ${9 * 5 * 400}`,
    `wait ${warps} ${9 * 3 * 400}`,
    `sum ${warps - 3} ${(warps - 3) * 17 * 10}`,
  ]);
});
