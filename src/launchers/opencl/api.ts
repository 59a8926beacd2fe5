/** The part of OpenCL that the launcher calls, through koffi. Handles are 64-bit numbers here. */

import koffi, { type LibraryHandle } from "koffi";
import { KclockError } from "../../base/diagnostic.js";
import { loaderVariable } from "./facts.js";

export type Handle = bigint | number;

const info = "size_t capacity, void* value, void* size";
const waits = "uint32_t waitCount, void* waits, void* event";

const prototypes = {
  GetPlatformIDs: ["int", "uint32_t capacity, void* platforms, void* count"],
  GetPlatformInfo: ["int", `uint64_t platform, uint32_t name, ${info}`],
  GetDeviceIDs: ["int", "uint64_t platform, uint64_t type, uint32_t capacity, void* devices, void* count"],
  GetDeviceInfo: ["int", `uint64_t device, uint32_t name, ${info}`],
  CreateContext: [
    "uint64_t",
    "void* properties, uint32_t count, void* devices, void* notify, void* data, void* status",
  ],
  CreateCommandQueue: ["uint64_t", "uint64_t context, uint64_t device, uint64_t flags, void* status"],
  CreateBuffer: ["uint64_t", "uint64_t context, uint64_t flags, size_t size, void* host, void* status"],
  CreateProgramWithSource: [
    "uint64_t",
    "uint64_t context, uint32_t count, const char** texts, void* sizes, void* status",
  ],
  CreateProgramWithIL: ["uint64_t", "uint64_t context, void* il, size_t size, void* status"],
  SetProgramSpecializationConstant: ["int", "uint64_t program, uint32_t id, size_t size, void* value"],
  BuildProgram: [
    "int",
    "uint64_t program, uint32_t count, void* devices, const char* options, void* notify, void* data",
  ],
  CompileProgram: [
    "int",
    "uint64_t program, uint32_t count, void* devices, const char* options, uint32_t headerCount, void* headers, const char** names, void* notify, void* data",
  ],
  GetProgramInfo: ["int", `uint64_t program, uint32_t name, ${info}`],
  GetProgramBuildInfo: ["int", `uint64_t program, uint64_t device, uint32_t name, ${info}`],
  CreateKernel: ["uint64_t", "uint64_t program, const char* name, void* status"],
  GetKernelInfo: ["int", `uint64_t kernel, uint32_t name, ${info}`],
  GetKernelArgInfo: ["int", `uint64_t kernel, uint32_t index, uint32_t name, ${info}`],
  GetKernelWorkGroupInfo: ["int", `uint64_t kernel, uint64_t device, uint32_t name, ${info}`],
  SetKernelArg: ["int", "uint64_t kernel, uint32_t index, size_t size, void* value"],
  SetKernelExecInfo: ["int", "uint64_t kernel, uint32_t name, size_t size, void* value"],
  EnqueueNDRangeKernel: [
    "int",
    `uint64_t queue, uint64_t kernel, uint32_t axes, void* offset, void* global, void* local, ${waits}`,
  ],
  EnqueueReadBuffer: [
    "int",
    `uint64_t queue, uint64_t buffer, uint32_t blocks, size_t offset, size_t size, void* to, ${waits}`,
  ],
  EnqueueWriteBuffer: [
    "int",
    `uint64_t queue, uint64_t buffer, uint32_t blocks, size_t offset, size_t size, void* from, ${waits}`,
  ],
  WaitForEvents: ["int", "uint32_t count, void* events"],
  GetEventInfo: ["int", `uint64_t event, uint32_t name, ${info}`],
  ReleaseEvent: ["int", "uint64_t event"],
} as const;

export type FunctionName = keyof typeof prototypes;

export const Info = {
  platformName: 0x0902,
  deviceType: 0x1000,
  computeUnits: 0x1002,
  localMemorySize: 0x1023,
  deviceName: 0x102b,
  driverVersion: 0x102d,
  extensions: 0x1030,
  ilVersion: 0x105b,
  clockCapabilities: 0x1076,
  kernelNames: 0x1168,
  buildLog: 0x1183,
  argumentCount: 0x1191,
  argumentSpace: 0x1196,
  argumentType: 0x1198,
  argumentName: 0x119a,
  mostGroupSize: 0x11b0,
  requiredGroupSize: 0x11b1,
  kernelLocalMemory: 0x11b2,
  executionStatus: 0x11d3,
} as const;

let loader: LibraryHandle | undefined;
const functions = new Map<FunctionName, (...args: unknown[]) => number | bigint>();

export function noDriver(message: string): KclockError {
  const help = "install your device's OpenCL driver, or PoCL (Debian: pocl-opencl-icd)";
  return new KclockError({ code: "no-device", message, help });
}

export function call(name: FunctionName, ...args: unknown[]): number | bigint {
  try {
    loader ??= koffi.load(process.env[loaderVariable] || "libOpenCL.so.1");
  } catch {
    throw noDriver("there is no OpenCL loader (libOpenCL.so.1)");
  }
  const [result, parameters] = prototypes[name];
  const bound = functions.get(name) ?? loader.func(`${result} cl${name}(${parameters})`);
  functions.set(name, bound);
  return bound(...args);
}

export function failure(what: string, status: number | bigint): KclockError {
  const help = "check the kernel's arguments and sizes; OpenCL's cl.h names the error";
  return new KclockError({
    code: "opencl-failed",
    message: `${what} failed with OpenCL error ${status}`,
    help,
  });
}

export function must(name: FunctionName, ...args: unknown[]): void {
  const status = call(name, ...args);
  if (status !== 0) throw failure(`cl${name}`, status);
}

/** For a function that gives a handle, and its status through its last parameter. */
export function create(name: FunctionName, ...args: unknown[]): Handle {
  const status = new Int32Array(1);
  const handle = call(name, ...args, status);
  if (status[0] !== 0) throw failure(`cl${name}`, status[0]);
  return handle;
}

export const words = (...values: readonly Handle[]) => BigUint64Array.from(values, BigInt);

/** The answer of a `clGet*Info` function, which is empty if the driver has none. */
export function bytesOf(name: FunctionName, ...leading: unknown[]): Buffer {
  const size = words(0);
  if (call(name, ...leading, 0, null, size) !== 0) return Buffer.alloc(0);
  const value = Buffer.alloc(Number(size[0]));
  return call(name, ...leading, value.length, value, null) === 0 ? value : Buffer.alloc(0);
}

export const textOf = (name: FunctionName, ...leading: unknown[]) =>
  bytesOf(name, ...leading)
    .toString()
    .split("\0")[0];

/** Its low 48 bits. */
export function numberOf(name: FunctionName, ...leading: unknown[]): number {
  const value = bytesOf(name, ...leading);
  return value.length > 0 ? value.readUIntLE(0, Math.min(value.length, 6)) : 0;
}

export function handlesOf(name: "GetPlatformIDs" | "GetDeviceIDs", ...leading: unknown[]): Handle[] {
  const count = new Uint32Array(1);
  if (call(name, ...leading, 0, null, count) !== 0 || count[0] === 0) return [];
  const handles = new BigUint64Array(count[0]);
  return call(name, ...leading, handles.length, handles, null) === 0 ? [...handles] : [];
}
