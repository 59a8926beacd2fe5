/** `kclock run` refuses a buffer whose numbers the kernel would read as those of another type. */

import { beforeEach, describe, expect, test } from "vitest";
import { entryPoints } from "../../../src/languages/spirv/core/entry-points.ts";
import { reflect } from "../../../src/languages/spirv/vulkan/reflect.ts";
import { parseArgument } from "../../../src/run/arguments.ts";
import { checkCudaElements } from "../../../src/run/cuda-elements.ts";
import { writeNpy } from "../../../src/run/npy.ts";
import { loadKernel } from "../../../src/toolchains/kernel-files/kernel-file.ts";
import { environment } from "../../support/cuda/device.ts";
import { missingStandIn } from "../../support/cuda/stand-in.ts";
import { compiled, missingCuda } from "../../support/header/compilers.ts";
import { intelCpu, onEachRuntime } from "../../support/opencl/runtimes.ts";
import { kclock, missingCommand, need, refusal, scratchFile } from "../../support/tools.ts";

function npy(dtype, byte = 1) {
  const bytes = Buffer.alloc(4 * Number(dtype.slice(1)), byte);
  return `@${scratchFile("in.npy", writeNpy({ dtype, shape: [4], bytes }))}`;
}

const args = (...texts) => texts.flatMap((text) => ["--arg", text]);

describe("in Vulkan", () => {
  beforeEach((context) => need(context, missingCommand("glslangValidator")));
  const glsl = (text) => scratchFile("kernel.comp", `#version 450\nlayout(local_size_x = 1) in;\n${text}`);

  test.for(["i4", "f2"])("an array of %s is refused for floats", (dtype) => {
    const file = glsl("layout(binding = 0) buffer Data { float x[]; }; void main() { x[0] += 1; }");
    expect(refusal(["run", file, ...args(npy(dtype))])).toMatch(
      /elements of (int32|float16) .*"Data".* holds float32/,
    );
  });

  test("a block has a type if all its members do, in every view of it", async () => {
    const module = await loadKernel(
      glsl(`struct Body { vec3 place; float mass; mat2 spin; };
            layout(binding = 0) buffer Alike { Body bodies[]; };
            layout(binding = 1) buffer Mixed { uint count; float values[]; };
            layout(binding = 2) buffer Floats { float floats[]; };
            layout(binding = 2) buffer Words { uint words[]; };
            void main() { bodies[0].mass = values[count] + floats[words[0]]; }`),
      {},
    );
    const { buffers } = reflect(module, entryPoints(module)[0]);
    expect(buffers.map(({ elementType }) => elementType)).toEqual(["f32", undefined, undefined]);
  });
});

const openclSource = `
typedef float4 point;
typedef struct { int key; float value; } entry;
kernel void add(global const float* plain, global point* named, global entry* mixed) {
  named[0] += plain[mixed->key];
}`;
const openclArgs = (plain, named) => ["--group-size", "1", ...args(npy(plain), npy(named), npy("i4", 0))];

onEachRuntime((runtime) => {
  test("an array is refused for a pointer to another type, also through a typedef", () => {
    const file = scratchFile("add.cl", openclSource);
    expect(refusal(["run", file, ...openclArgs("f4", "i4")], runtime)).toContain("named holds float32");
    expect(refusal(["run", file, ...openclArgs("f2", "f4")], runtime)).toContain("plain holds float32");
  });
});

test("an OpenCL module's own types count, and a structure takes any array", { tags: "full" }, (context) => {
  need(context, intelCpu.missing || missingCommand("llvm-spirv-15"));
  const flags = ["-xcl", "--target=spir64", "-c", "-emit-llvm", "-Xclang", "-no-opaque-pointers"];
  const bitcode = compiled(["clang-15", ...flags, scratchFile("add.cl", openclSource)], "add.bc");
  const run = ["run", compiled(["llvm-spirv-15", bitcode], "add.spv"), "-o", scratchFile("trace.kct")];
  expect(refusal([...run, ...openclArgs("f4", "i4")], intelCpu)).toContain("holds float32");
  const { status, stderr } = kclock([...run, ...openclArgs("f4", "f4")], intelCpu);
  expect(status, stderr).toBe(0);
});

describe("in CUDA", () => {
  const source = `
    template <class T, int N> struct Tile { T cells[N]; };
    template <class T> __global__ void mangled(Tile<int, 2>* tile, const T* x) { tile->cells[0] = *x; }
    template __global__ void mangled(Tile<int, 2>*, const float*);
    extern "C" __global__ void plain(void* any, /* in */ const float* __restrict__ x) { *(float*)any = *x; }`;

  test("a name that OpenCL gives to a long vector is the program's own", () => {
    const file = scratchFile("own.cu", 'extern "C" __global__ void own(float16* x, float4* y) {}');
    const check = (...texts) =>
      checkCudaElements({ file, args: texts.map(parseArgument), options: {} }, "own");
    expect(() => check(npy("f2"), npy("f4"))).not.toThrow();
    expect(() => check(npy("f2"), npy("f2"))).toThrow("float4* y holds float32");
  });

  test.for(["mangled", "plain"])(
    "the kernel %s refuses integers for floats",
    { tags: "full" },
    (entry, context) => {
      need(context, missingStandIn || missingCuda("nvcc"));
      const words = [
        "run",
        scratchFile("kernels.cu", source),
        "--entry",
        entry === "plain" ? entry : "mangled<float>",
        "--block",
        "1",
      ];
      expect(refusal([...words, ...args(npy("f4"), npy("i4"))], { env: environment() })).toMatch(
        /argument 1\): it has elements of int32 .* holds float32/,
      );
    },
  );
});
