/** Profiles one kernel with no host program: a recording of our own launcher. */

import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { accessing, isSameFile, writeOutput } from "../base/files.js";
import { Interrupted } from "../base/signals.js";
import { defaultTrace } from "../capture/options.js";
import { capture, type Recorded } from "../capture/record.js";
import { apiOfKernel, type KernelApi } from "../toolchains/kernel-files/kernel-file.js";
import { type Argument, parseArgument, savedContent } from "./arguments.js";
import { type Prepare, type RunOptions, usage } from "./request.js";

export type { RunOptions };

/** By the API that runs the kernel. Each brings its language's reader, so only the one in use is loaded. */
const preparers = {
  vulkan: async () => (await import("./vulkan.js")).prepareVulkan,
  opencl: async () => (await import("./opencl.js")).prepareOpencl,
  cuda: async () => (await import("./cuda.js")).prepareCuda,
} satisfies Record<KernelApi, () => Promise<Prepare>>;

const defaultRepeat = 5;
const warmUps = 1;
const plainName = "plain";

export async function run(file: string, options: RunOptions = {}): Promise<Recorded> {
  const { repeat = defaultRepeat, save = [] } = options;
  if (!Number.isSafeInteger(repeat) || repeat < 1) throw usage(`--repeat is ${repeat}`, "give at least 1");
  const grid = threeAxes("--groups", options.groups ?? [1]);
  const wantedSize = options.groupSize && threeAxes("--group-size", options.groupSize);
  const args = (options.args ?? []).map(parseArgument);
  checkOutputs(file, args, options);

  const api = apiOfKernel(file);
  const prepare = await preparers[api]();
  const rounds = { debugNames: [plainName, "instrumented"], rounds: warmUps + repeat };
  const { name, launch } = await prepare({ file, args, grid, wantedSize, rounds, options });

  return capture(
    options,
    { title: [file], api, launcher: { name, plainName, warmUps } },
    async (env, publish) => {
      try {
        const results = await launch(env);
        publish();
        for (const target of save) {
          const [argument, bytes] = [args[target.index], results[target.index]];
          if (bytes && argument.kind === "buffer")
            writeOutput(target.file, savedContent(argument, bytes, target.file));
        }
        return { exitStatus: 0, signal: null };
      } catch (error) {
        if (!(error instanceof Interrupted)) throw error;
        publish();
        return { exitStatus: error.exitStatus, signal: error.signal };
      }
    },
  );
}

function threeAxes(option: string, sizes: readonly number[]): number[] {
  if (sizes.length > 3 || sizes.some((size) => !Number.isSafeInteger(size) || size < 1)) {
    throw usage(`${option} is ${sizes.join(",")}`, "give one to three whole numbers, each at least 1");
  }
  return [0, 1, 2].map((axis) => sizes[axis] ?? 1);
}

/** Checked first, so that a slip costs neither a long run nor a file. */
function checkOutputs(
  kernelFile: string,
  args: readonly Argument[],
  { save = [], output = defaultTrace }: RunOptions,
) {
  for (const { index, file } of save) {
    if (args[index]?.kind !== "buffer") {
      const buffers = args.filter(({ kind }) => kind === "buffer").map((arg) => `${arg.index} (${arg.text})`);
      const help = `it counts all --args from 0; the buffers are: ${buffers.join(", ") || "none"}`;
      throw usage(`--save ${index}=${file}: argument ${index} is not a buffer`, help);
    }
    accessing(file, "write the file", () => accessSync(dirname(file), constants.W_OK));
  }
  const input = args.find(
    (arg) => arg.kind === "buffer" && arg.file !== undefined && isSameFile(arg.file, output),
  );
  if (input) throw usage(`the trace would replace the input ${input.text}`, "choose another file with -o");
  const files = [kernelFile, output, ...save.map(({ file }) => file)];
  const twice = files.find((file, index) => files.slice(0, index).some((other) => isSameFile(file, other)));
  if (twice !== undefined && twice !== "/dev/null") {
    throw usage(
      `${twice} is named twice among the kernel, the trace and the saved buffers`,
      "give each its own file",
    );
  }
}
