import { join } from "node:path";
import { includeDirectory } from "../../../dist/base/files.js";
import { computeEntryPoints, entryPoints } from "../../../dist/languages/spirv/core/entry-points.js";
import { readSpirv } from "../../../dist/languages/spirv/core/read.js";
import { describeSpecialisation } from "../../../dist/languages/spirv/core/specialisation.js";
import { kernelName } from "../../../dist/languages/spirv/vulkan/kernel-name.js";
import { reflect, sharedBytes } from "../../../dist/languages/spirv/vulkan/reflect.js";
import { check, lower } from "../../../dist/lowering/clock-file.js";
import { instrumentOffline } from "../../../dist/toolchains/kernel-files/kernel-file.js";
import { mutateSpirv } from "../mutate-spirv.ts";
import { type Parser, probeOptions, produce, testFile } from "../parser.ts";

export default {
  seeds(scratch) {
    const [plain, other] = ["plain.spv", "other.spv"].map((name) => join(scratch, name));
    const compile = ["glslangValidator", "-V", `-I${includeDirectory}`];
    const assembled = ["bare-loops", "escapes", "two-entries", "two-stages"].map((name) =>
      produce(other, ["spirv-as", "--target-env", "vulkan1.1", testFile(`inputs/shaders/${name}.spvasm`)]),
    );
    return [
      produce(plain, [...compile, testFile("fuzz/seeds/shader.comp")]),
      produce(other, ["spirv-opt", "-O", plain]),
      produce(other, [...compile, "-gVS", testFile("inputs/shaders/tally.comp")]),
      ...assembled,
    ];
  },
  mutate: mutateSpirv,
  read: (input) => readSpirv(input),

  use(module, random) {
    const code = new Uint8Array(module.words.buffer);
    if (random.oneIn(8))
      return random.pick([check, lower])(code, { target: random.pick(["vulkan", "opencl"]) });
    const entry = random.pick(computeEntryPoints(entryPoints(module)));
    if (random.oneIn(2))
      return instrumentOffline(module, {
        ...probeOptions(random),
        entry: random.pick([entry.name, undefined]),
      });
    const values = new Map([[0, Buffer.alloc(4, 1)]]);
    kernelName(module, entry.name);
    describeSpecialisation(module, values);
    sharedBytes(module, entry, values);
    return reflect(module, entry);
  },
} satisfies Parser<ReturnType<typeof readSpirv>>;
