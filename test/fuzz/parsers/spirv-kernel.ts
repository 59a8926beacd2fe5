import { join } from "node:path";
import { readSpirv } from "../../../dist/languages/spirv/core/read.js";
import { instrumentKernelModel } from "../../../dist/languages/spirv/opencl/instrument.js";
import { check, lower } from "../../../dist/lowering/clock-file.js";
import { offlineSettings } from "../../../dist/toolchains/kernel-files/offline.js";
import { mutateSpirv } from "../mutate-spirv.ts";
import { type Parser, probeOptions, produce, testFile } from "../parser.ts";

export default {
  seeds(scratch) {
    const [bitcode, output] = ["kernel.bc", "kernel.spv"].map((name) => join(scratch, name));
    const translated = (...flags: string[]) => {
      const clang = ["clang-15", "--target=spir64", "-cl-std=CL2.0", "-Xclang", "-no-opaque-pointers"];
      produce(bitcode, [...clang, "-c", "-emit-llvm", ...flags, testFile("fuzz/seeds/kernel.cl")]);
      return produce(output, ["llvm-spirv-15", bitcode]);
    };
    const optimised = translated("-O1", "-gline-tables-only");
    return [
      optimised,
      Buffer.from(lower(translated("-O0"), { target: "opencl" }).code),
      produce(output, ["spirv-as", "--target-env", "spv1.4", testFile("inputs/modules/tangles.spvasm")]),
    ];
  },
  mutate: mutateSpirv,
  read: (input) => readSpirv(input),

  use(module, random) {
    const target = random.pick(["opencl", "opencl-cpu"]);
    if (random.oneIn(2)) return random.pick([check, lower])(new Uint8Array(module.words.buffer), { target });
    return instrumentKernelModel(module, {
      ...offlineSettings(probeOptions(random)),
      stream: random.pick(["work_group", "sub_group"]),
      clockForm: random.pick(["instruction", "import", "cycle-counter"]),
      readsCore: random.oneIn(2),
    });
  },
} satisfies Parser<ReturnType<typeof readSpirv>>;
