/** The calls of CUDA's driver API that the launcher makes. Handles and addresses are 64-bit numbers. */

import koffi from "koffi";
import { KclockError } from "../../base/diagnostic.js";
import { driverName } from "./driver.js";

export type Handle = bigint;

const [int, unsigned, handle, size, pointer, text] = ["int", "uint", "uint64", "size_t", "void*", "str"];

/** A test compares these, and the constants, with NVIDIA's header. */
export const prototypes = {
  cuInit: [unsigned],
  cuGetProcAddress: [text, pointer, int, handle],
  cuGetErrorName: [int, pointer],
  cuDriverGetVersion: [pointer],
  cuDeviceGetCount: [pointer],
  cuDeviceGet: [pointer, int],
  cuDeviceGetName: [pointer, int, int],
  cuDeviceGetUuid: [pointer, int],
  cuDeviceGetAttribute: [pointer, int, int],
  cuDevicePrimaryCtxRetain: [pointer, int],
  cuCtxSetCurrent: [handle],
  cuCtxSynchronize: [],
  cuModuleLoadDataEx: [pointer, pointer, unsigned, pointer, pointer],
  cuLinkCreate_v2: [unsigned, pointer, handle, pointer],
  cuLinkAddData_v2: [handle, int, pointer, size, text, unsigned, pointer, pointer],
  cuLinkComplete: [handle, pointer, pointer],
  cuModuleGetFunction: [pointer, handle, text],
  cuModuleGetGlobal_v2: [pointer, pointer, handle, text],
  cuFuncGetAttribute: [pointer, int, handle],
  cuFuncSetAttribute: [handle, int, int],
  cuMemAlloc_v2: [pointer, size],
  cuMemcpyHtoD_v2: [handle, pointer, size],
  cuMemcpyDtoH_v2: [pointer, handle, size],
  cuLaunchKernel: [handle, ...Array<string>(7).fill(unsigned), handle, pointer, pointer],
};

export const constants = {
  CUDA_ERROR_STUB_LIBRARY: 34,
  CUDA_ERROR_NO_DEVICE: 100,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: 16,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 76,
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: 0,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: 8,
  CU_JIT_INPUT_PTX: 1,
  CU_JIT_INFO_LOG_BUFFER: 3,
  CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: 4,
  CU_JIT_ERROR_LOG_BUFFER: 5,
  CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: 6,
  CU_JIT_LOG_VERBOSE: 12,
} as const;

type Call = keyof typeof prototypes;

let library: ReturnType<typeof koffi.load> | undefined;
const functions = new Map<string, (...args: unknown[]) => unknown>();

function usingDriver<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    const message = `cannot use NVIDIA's driver: ${(error as Error).message}`;
    throw new KclockError({ code: "driver-failed", message, help: "see whether nvidia-smi works" });
  }
}

export function call(name: Call, ...args: unknown[]): number {
  const found = usingDriver(() => {
    library ??= koffi.load(driverName);
    return functions.get(name) ?? library.func(name, int, prototypes[name]);
  });
  functions.set(name, found);
  return found(...args) as number;
}

export function errorName(status: number): string {
  const name = Buffer.alloc(8);
  return call("cuGetErrorName", status, name) === 0 ? koffi.decode(name, text) : `error ${status}`;
}

export function check(name: Call, status: number, help?: string): void {
  if (status === 0) return;
  throw new KclockError({ code: "driver-failed", message: `${name} failed with ${errorName(status)}`, help });
}

export const must = (name: Call, ...args: unknown[]) => check(name, call(name, ...args));

/** For calls whose first parameter takes the result. */
export function bytesFrom(name: Call, length: number, ...args: unknown[]): Buffer {
  const result = Buffer.alloc(length);
  must(name, result, ...args);
  return result;
}

export const numberFrom = (name: Call, ...args: unknown[]) => bytesFrom(name, 4, ...args).readInt32LE();
export const handleFrom = (name: Call, ...args: unknown[]) => bytesFrom(name, 8, ...args).readBigUInt64LE();

/** Those that the loader finds in the library at that path. */
export function symbolsIn(driver: string, symbols: readonly string[]): string[] {
  const loaded = usingDriver(() => koffi.load(driver));
  return symbols.filter((symbol) => {
    try {
      return Boolean(loaded.func(symbol, int, []));
    } catch {
      return false;
    }
  });
}

/** Only under the shim: the module that it has replaced with `module`. */
export function originalOf(module: Handle, debugName: string): Handle {
  const address = Buffer.alloc(8);
  must("cuGetProcAddress", "kclockOriginalOf", address, 0, 0);
  const prototype = koffi.proto(handle, [handle, text]);
  return BigInt(koffi.call(koffi.decode(address, pointer), prototype, module, debugName));
}

/** A copy of the driver's bytes, whose address it has written to `pointer`. */
export const bytesAt = (pointer: Buffer, length: number) =>
  Buffer.from(new Uint8Array(koffi.view(koffi.decode(pointer, "void*"), length)));

/** Lends `work` a copy of `bytes` at an address that stays put, for calls that take pointers inside arrays. */
export function withAddress<T>(bytes: Uint8Array, work: (address: bigint, view: Uint8Array) => T): T {
  const memory = koffi.alloc("uint8", bytes.length + 1);
  try {
    const view = new Uint8Array(koffi.view(memory, bytes.length + 1));
    view.set(bytes);
    return work(koffi.address(memory), view);
  } finally {
    koffi.free(memory);
  }
}
