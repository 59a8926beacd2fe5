/** Profiles one kernel with no host program: a recording of our own launcher. */

import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { defaultTrace } from "./capture/options.js";
import { capture, type Recorded, type RecordOptions } from "./capture/record.js";
import { inFile, KclockError } from "./diagnostic.js";
import { accessing, isSameFile, writeOutput } from "./files.js";
import type { CompileOptions } from "./languages/glsl/compile.js";
import { instrumentOffline, loadKernel } from "./languages/kernel-file.js";
import { computeEntryPoints, type EntryPoint, entryPoints } from "./languages/spirv/entry-points.js";
import { kernelName } from "./languages/spirv/kernel-name.js";
import type { SpirvModule } from "./languages/spirv/module.js";
import { reflect, sharedBytes } from "./languages/spirv/reflect.js";
import { type Argument, parseArgument, savedContent } from "./launchers/arguments.js";
import { chooseDevice } from "./launchers/devices.js";
import { Interrupted } from "./launchers/process.js";
import { bindArguments, sharedMemoryHelp, specialise } from "./launchers/vulkan/bind.js";
import { runVulkanJob } from "./launchers/vulkan/client.js";
import { deviceKey } from "./launchers/vulkan/facts.js";

export interface RunOptions extends RecordOptions, CompileOptions {
  readonly entry?: string | undefined;
  /** How many work-groups, on up to three axes. By default, one. */
  readonly groups?: readonly number[] | undefined;
  readonly groupSize?: readonly number[] | undefined;
  /** Shared memory sized at launch, in the APIs that have it. */
  readonly sharedBytes?: number | undefined;
  /** Specialisation constants, by number or name. */
  readonly spec?: Readonly<Record<string, string | number | boolean>> | undefined;
  /** Recorded launches. Each follows a plain one, and a warm-up comes first. */
  readonly repeat?: number | undefined;
  /** A device's number, or a part of its name. */
  readonly device?: string | undefined;
  /** Each as `--arg` takes it. */
  readonly args?: readonly string[] | undefined;
  /** Buffers to write out after the last launch, by their index in `args`. */
  readonly save?: readonly { readonly index: number; readonly file: string }[] | undefined;
}

export const defaultRepeat = 5;
const warmUps = 1;
const plainName = "plain";

function usage(message: string, help: string): KclockError {
  return new KclockError({ code: "usage", message, help });
}

export async function run(file: string, options: RunOptions = {}): Promise<Recorded> {
  const { repeat = defaultRepeat, save = [] } = options;
  if (!Number.isSafeInteger(repeat) || repeat < 1) throw usage(`--repeat is ${repeat}`, "give at least 1");
  if (options.sharedBytes) throw usage("--shared does nothing in Vulkan", sharedMemoryHelp);
  const grid = threeAxes("--groups", options.groups ?? [1]);
  const wantedSize = options.groupSize && threeAxes("--group-size", options.groupSize);
  const args = (options.args ?? []).map(parseArgument);
  checkOutputs(file, args, options);

  const module = await loadKernel(file, options);
  const entry = inFile(file, () => chooseEntry(module, options.entry));
  const takes = inFile(file, () => {
    // What the layer would only note is an error here, where the user can correct it at once.
    instrumentOffline(module, { entry: entry.name });
    return reflect(module, entry);
  });
  const { buffers, pushConstants } = bindArguments(takes, args);
  const { values, groupSize } = specialise(module, takes.groupSize, options.spec ?? {}, wantedSize);
  const job = {
    deviceKey: deviceKey(await chooseDevice(options)),
    source: {
      code: new Uint8Array(module.words.buffer),
      entry: entry.name,
      specialisation: values,
      pushConstants,
    },
    spirvMinor: (module.version >>> 8) & 0xff,
    buffers: buffers.map(({ slot, argument }) => {
      return {
        ...slot,
        content: argument.bytes,
        isWanted: save.some(({ index }) => index === argument.index),
      };
    }),
    sharedBytes: inFile(file, () => sharedBytes(module, entry, values)),
    grid,
    groupSize,
    debugNames: [plainName, "instrumented"],
    rounds: warmUps + repeat,
  };

  const launcher = { name: kernelName(module, entry.name, file), plainName, warmUps };
  return capture(options, { title: [file], launcher }, async (env, publish) => {
    try {
      const results = await runVulkanJob("launch", job, { env, showsOutput: true });
      publish();
      for (const [position, { argument }] of buffers.entries()) {
        const bytes = results[position];
        for (const target of save.filter(({ index }) => index === argument.index)) {
          if (bytes) writeOutput(target.file, savedContent(argument, bytes, target.file));
        }
      }
      return { exitStatus: 0, signal: null };
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      publish();
      return { exitStatus: error.exitStatus, signal: error.signal };
    }
  });
}

function threeAxes(option: string, sizes: readonly number[]): number[] {
  if (sizes.length > 3 || sizes.some((size) => !Number.isSafeInteger(size) || size < 1)) {
    throw usage(`${option} is ${sizes.join(",")}`, "give one to three whole numbers, each at least 1");
  }
  return [0, 1, 2].map((axis) => sizes[axis] ?? 1);
}

function chooseEntry(module: SpirvModule, name: string | undefined): EntryPoint {
  const entries = computeEntryPoints(entryPoints(module), name);
  if (entries.length === 1) return entries[0];
  const names = entries.map((entry) => entry.name).join(", ");
  throw usage("the module has several compute entry points", `choose one with --entry: ${names}`);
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
