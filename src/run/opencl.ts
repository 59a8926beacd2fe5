/** `kclock run` for OpenCL C and kernel-model SPIR-V. The driver compiles the kernel, and says what it takes. */

import { resolve } from "node:path";
import { inFile, KclockError } from "../base/diagnostic.js";
import { digest, readInput } from "../base/files.js";
import { withClockSupplied } from "../capture/clock-only.js";
import { buildOptionsOf, refuseCompileOptions } from "../languages/common/compile-options.js";
import { isSpirv, readSpirv } from "../languages/spirv/core/read.js";
import { openclLauncher, runOpenclJob } from "../launchers/opencl/client.js";
import type { ProgramCode } from "../launchers/opencl/device.js";
import type { Parameter, Signature } from "../launchers/opencl/jobs.js";
import { type Argument, badArgument } from "./arguments.js";
import { scalarNames } from "./elements.js";
import { checkOpenclElements } from "./opencl-elements.js";
import {
  asProgram,
  chooseKernel,
  jobBufferOf,
  matchArguments,
  type Prepared,
  type Request,
  type RunOptions,
  settleGroupSize,
  usage,
  wantedDevice,
} from "./request.js";
import { specialise } from "./specialise.js";

export async function prepareOpencl(request: Request): Promise<Prepared> {
  const { file, args, grid, wantedSize, rounds, options } = request;
  if (options.sharedBytes)
    throw usage("--shared does nothing in OpenCL", "give a local argument, such as --arg 'local[1024]'");
  const program = { ...codeOf(file, options), ...(await wantedDevice(openclLauncher, options)) };
  const { result: described } = await withClockSupplied(options, (env) =>
    runOpenclJob("describe", program, { env, isUnlimited: true }),
  );
  const { shortKernelName } = await import("../languages/common/kernel-names.js");
  const kernel = inFile(file, () =>
    chooseKernel(described.signatures, options.entry, ({ name }) => [name, shortKernelName(name)], "kernel"),
  );
  checkArguments(kernel, args);
  await checkOpenclElements(request, program, kernel);
  checkLocalMemory(kernel, args);
  const job = {
    ...program,
    key: described.key,
    entry: kernel.name,
    args: args.map((arg) =>
      arg.kind === "buffer"
        ? jobBufferOf(arg, options)
        : { value: arg.kind === "local" ? arg.size : arg.bytes },
    ),
    grid,
    groupSize: groupSizeOf(kernel, wantedSize),
    ...rounds,
  };
  return {
    name: shortKernelName(kernel.name),
    launch: (env) => runOpenclJob("launch", job, asProgram(env)),
  };
}

function codeOf(file: string, options: RunOptions): ProgramCode {
  const bytes = readInput(file);
  if (isSpirv(bytes)) {
    refuseCompileOptions(file, options);
    const module = inFile(file, () => readSpirv(bytes));
    const { values } = specialise(module, [], options.spec ?? {}, undefined);
    return { code: new Uint8Array(module.words.buffer), options: "-cl-kernel-arg-info", constants: values };
  }
  if (Object.keys(options.spec ?? {}).length > 0) throw usage("--spec does nothing to OpenCL C", "use -D");
  // Included, so that errors and sites name the file, and its own includes are found beside it.
  const code = `#include "${resolve(file)}"\n// ${digest(bytes)}\n`;
  return { code, options: `${buildOptionsOf(options)} -cl-kernel-arg-info` };
}

const describe = ({ name, type, space }: Parameter) =>
  [space === "private" ? "" : space, type, name].filter(Boolean).join(" ") || "unnamed";

function checkArguments({ parameters }: Signature, args: readonly Argument[]): void {
  const takes = `the kernel takes ${parameters.map(describe).join(", ") || "no arguments"}`;
  matchArguments(parameters, args, takes, checkArgument, describe);
}

/** A driver takes any eight bytes for a pointer, and any four for a float. */
function checkArgument(arg: Argument, parameter: Parameter): void {
  const kind = { global: "buffer", constant: "buffer", local: "local", private: "scalar", "": arg.kind }[
    parameter.space
  ];
  const scalar = scalarNames.get(parameter.type);
  const example = { buffer: "f32[1024]=zeros", local: "local[1024]" }[kind] ?? `${scalar ?? "u32"}=1`;
  if (/^(image|sampler|pipe)/.test(parameter.type)) {
    throw badArgument(
      arg,
      `kclock run cannot make a ${parameter.type}`,
      "run your own host program under kclock record",
    );
  }
  if (arg.kind !== kind || (arg.kind === "scalar" && scalar && arg.type.name !== scalar)) {
    throw badArgument(
      arg,
      `the kernel wants ${describe(parameter)} there`,
      `give one such as --arg '${example}'`,
    );
  }
}

/** PoCL aborts on too much. */
function checkLocalMemory({ freeLocalBytes }: Signature, args: readonly Argument[]): void {
  let left = freeLocalBytes;
  for (const arg of args.filter((arg) => arg.kind === "local")) {
    if (arg.size > left)
      throw badArgument(arg, `the device has only ${left} bytes of local memory left`, "make it smaller");
    left -= arg.size;
  }
}

function groupSizeOf(
  { groupSize, mostItems }: Signature,
  wanted: readonly number[] | undefined,
): readonly number[] {
  const words = { option: "--group-size", group: "work-group", example: 64 };
  const size = settleGroupSize(wanted, groupSize[0] > 0 ? groupSize : undefined, words);
  const items = size.reduce((product, count) => product * count);
  if (items <= mostItems) return size;
  const message = `the work-group size is ${items}, and the device allows ${mostItems} for this kernel`;
  throw new KclockError({
    code: "device-limit",
    message,
    help: "make it smaller, or choose another --device",
  });
}
