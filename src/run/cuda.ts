/** `kclock run` for CUDA C++, PTX, and a fatbin or cubin that holds PTX. */

import { extname } from "node:path";
import { inFile, KclockError } from "../base/diagnostic.js";
import { readInput } from "../base/files.js";
import { refuseCompileOptions } from "../languages/common/compile-options.js";
import { instrumentPtx, probedOf } from "../languages/ptx/instrument.js";
import { CallGraph, kernelsOf } from "../languages/ptx/kernels.js";
import { sizesIn } from "../languages/ptx/launch-shape.js";
import type { Parameter, PtxModule } from "../languages/ptx/module.js";
import { readPtx } from "../languages/ptx/read.js";
import { deleteRecorder } from "../languages/ptx/untimed-zones.js";
import { hasMarkers } from "../languages/ptx/zones.js";
import { cudaLauncher, runCudaJob } from "../launchers/cuda/client.js";
import { chooseDevice } from "../launchers/devices.js";
import { headerPrefix } from "../records/header-buffer.js";
import { compileCuda } from "../toolchains/cuda/compile.js";
import { forcesJit, isImage, ptxOfImage } from "../toolchains/cuda/containers/image.js";
import { type Argument, badArgument } from "./arguments.js";
import { checkCudaElements } from "./cuda-elements.js";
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
} from "./request.js";

const pointerBytes = 8;

/** From here on, a GPU has instructions that only its own architecture has. */
const firstSpecific = 90;

export async function prepareCuda(request: Request): Promise<Prepared> {
  const { file, args, grid, wantedSize, rounds, options } = request;
  if (Object.keys(options.spec ?? {}).length > 0) throw usage("--spec does nothing in CUDA", "use -D");
  const { key, capability, version } = await chooseDevice(cudaLauncher, options);
  const image = await imageOf(file, options, capability, version);
  // Text that is not PTX is for the parser to explain.
  const { ptx } = isImage(image)
    ? inFile(file, () => ptxOfImage(image, capability, forcesJit(process.env)))
    : { ptx: image };
  // A line of compiled PTX is no line of the file.
  const module = extname(file) === ".ptx" ? inFile(file, () => readPtx(ptx)) : readPtx(ptx);
  const kernels = kernelsOf(module).filter(({ symbol }) => !symbol.includes(headerPrefix));
  const { entry, symbol, name, recordsItself } = inFile(file, () =>
    chooseKernel(kernels, options.entry, (kernel) => [kernel.name, kernel.symbol], "__global__"),
  );
  if (recordsItself) {
    throw usage(
      `${name} has KC_KERNEL, which records through a host program's KC_SESSION`,
      `${deleteRecorder(new CallGraph(module), entry)}, or run that program under kclock record`,
    );
  }
  inFile(file, () => checkMarkers(module, symbol));
  const { parameters, head } = entry;
  const values = args.map((arg) => {
    if (arg.kind === "local")
      throw badArgument(arg, "CUDA has no local arguments", `give --shared ${arg.size}`);
    return arg.kind === "buffer" ? jobBufferOf(arg, options) : { value: arg.bytes };
  });
  checkArguments(parameters, args);
  checkCudaElements(request, symbol);
  const job = {
    key,
    image,
    symbol,
    args: values,
    variables: module.variables.flatMap(({ name, space, isExtern }) =>
      space === "global" && !isExtern ? name : [],
    ),
    grid: checkedGrid(grid),
    block: blockOf(head.directives, wantedSize),
    sharedBytes: options.sharedBytes ?? 0,
    ...rounds,
  };
  if (job.sharedBytes >= 2 ** 31) throw usage(`--shared is ${job.sharedBytes}`, "no GPU has that much");
  return { name, launch: (env) => runCudaJob("launch", job, asProgram(env)) };
}

/** The driver is given all of a fatbin, so that it chooses the code as it would for a program. */
async function imageOf(
  file: string,
  options: RunOptions,
  device: number,
  driverVersion: number,
): Promise<Uint8Array> {
  if (extname(file).toLowerCase() === ".cu") {
    return compileCuda(file, {
      ...options,
      device,
      driverVersion,
      suffix: device >= firstSpecific ? "a" : "",
    });
  }
  refuseCompileOptions(file, options, "CUDA code");
  return readInput(file);
}

/** What the shim would only note is an error here, where the user can correct it at once. */
function checkMarkers(module: PtxModule, symbol: string): void {
  if (!module.functions.some(hasMarkers)) return;
  const instrumented = instrumentPtx(module, { timeline: false, everyGroup: 1, only: new Set([symbol]) });
  const problem = probedOf(instrumented).get(symbol)?.problems.at(0);
  if (problem) throw new KclockError(problem);
}

/** PTX keeps a parameter's size, but neither its sign nor whether it is a pointer. */
function checkArguments(parameters: readonly Parameter[], args: readonly Argument[]): void {
  const describe = ({ type, bytes }: Parameter) => (type === "b8" && bytes > 1 ? `${bytes} bytes` : type);
  const takes = `the kernel takes ${parameters.map(describe).join(", ") || "no arguments"}, and a pointer is a u64`;
  const check = (arg: Argument, parameter: Parameter) => {
    const [bytes, isFloat] =
      arg.kind === "scalar" ? [arg.bytes.length, arg.type.isFloat] : [pointerBytes, false];
    const isTyped = !parameter.type.startsWith("b") && parameter.bytes > 2;
    if (bytes === parameter.bytes && (!isTyped || isFloat === parameter.type.startsWith("f"))) return;
    const help =
      parameter.bytes > pointerBytes
        ? "for a structure, run your own host program under kclock record"
        : takes;
    throw badArgument(arg, `the kernel wants ${describe(parameter)} there`, help);
  };
  matchArguments(
    parameters,
    args,
    takes,
    check,
    (missing) => `parameter ${args.length}, of ${describe(missing)}`,
  );
}

/** The limits of every compute capability from 3.0 on. */
function checkedGrid(grid: readonly number[]): readonly number[] {
  const most = [2 ** 31 - 1, 65535, 65535];
  if (grid.every((size, axis) => size <= most[axis])) return grid;
  throw new KclockError({
    code: "device-limit",
    message: `--grid is ${grid}`,
    help: `CUDA allows up to ${most}`,
  });
}

function blockOf(directives: string, wanted: readonly number[] | undefined): readonly number[] {
  const required = sizesIn(directives, "reqntid");
  return settleGroupSize(wanted, required, { option: "--block", group: "block", example: 256 });
}
