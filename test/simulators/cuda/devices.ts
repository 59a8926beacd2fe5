/** Devices and contexts. */

import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { write, write32, write64, writeString } from "./program.ts";
import {
  Context,
  constants,
  type Functions,
  giveString,
  gpu,
  nameOf,
  type Options,
  options,
  refuse,
  type Thread,
} from "./state.ts";
import { idle } from "./streams.ts";

export const driverVersion = options.version ?? 13_000;
const deviceCount = options.devices ?? 1;
const checked = (device: number) => (device >= 0 && device < deviceCount ? device : refuse("INVALID_DEVICE"));

/** Those of an H100, where the interpreter has none of its own. */
const attributes = () => ({
  MULTIPROCESSOR_COUNT: gpu().settings.sms,
  MAX_BLOCKS_PER_MULTIPROCESSOR: gpu().settings.blocksPerSm,
  CLOCK_RATE: gpu().settings.hertz / 1000,
  COMPUTE_CAPABILITY_MAJOR: Math.floor((options.capability ?? 90) / 10),
  COMPUTE_CAPABILITY_MINOR: (options.capability ?? 90) % 10,
  WARP_SIZE: 32,
  MEMORY_CLOCK_RATE: 2_619_000,
  GLOBAL_MEMORY_BUS_WIDTH: 5120,
  MAX_THREADS_PER_BLOCK: 1024,
  MAX_THREADS_PER_MULTIPROCESSOR: 2048,
  MAX_REGISTERS_PER_BLOCK: 65_536,
  MAX_REGISTERS_PER_MULTIPROCESSOR: 65_536,
  MAX_SHARED_MEMORY_PER_BLOCK: 48 * 1024,
  MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: 227 * 1024,
  UNIFIED_ADDRESSING: 1,
  COOPERATIVE_LAUNCH: 1,
  COMPUTE_MODE: constants().get(`CU_COMPUTEMODE_${options.exclusive ? "EXCLUSIVE_PROCESS" : "DEFAULT"}`),
});

/** In exclusive-process mode, a device belongs to the first process that has a context there, until that ends. */
function occupy(device: number) {
  if (!options.exclusive) return;
  const [file, program] = [`${options.exclusive}${device}`, process.argv[3]];
  const holder = existsSync(file) ? readFileSync(file, "utf8") : program;
  if (holder !== program && existsSync(`/proc/${holder}`)) refuse("DEVICE_UNAVAILABLE");
  writeFileSync(file, program);
}

const primaries: { context: Context; users: number; isActive: boolean }[] = [];

function primaryOf(device: number) {
  primaries[checked(device)] ??= { context: new Context(device), users: 0, isActive: false };
  return primaries[device];
}

/** A primary context keeps its handle, and loses all else. */
async function reset(device: number) {
  const primary = primaryOf(device);
  const { context } = primary;
  await idle(context);
  context.destroyOwned();
  context.streams.clear();
  context.renew();
  Object.assign(context, { error: undefined, launchCount: 0 });
  primary.isActive = false;
}

function retain(device: number) {
  const primary = primaryOf(device);
  occupy(device);
  return Object.assign(primary, { users: primary.users + 1, isActive: true }).context;
}

function release(device: number) {
  if (primaryOf(device).users === 0) refuse("INVALID_CONTEXT");
  return --primaryOf(device).users === 0 && reset(device);
}

async function destroy(handle: number) {
  const context = Context.of(handle, "INVALID_CONTEXT");
  await idle(context);
  context.destroy();
  return context;
}

function create(thread: Thread, result: number, device: number) {
  occupy(checked(device));
  thread.contexts.push(new Context(device));
  thread.context.giveTo(result);
}

function describeError(error: number, result: number) {
  const name =
    error === 0 ? "CUDA_SUCCESS" : `CUDA_ERROR_${nameOf("CUDA_ERROR_", error) || refuse("INVALID_VALUE")}`;
  giveString(result, name);
}

/** A GPU with other clocks is another GPU, whose calibration is not to be found in the cache. */
export const uuidOf = (device: number, { settings, followsHostClock }: Partial<Options>) =>
  createHash("md5")
    .update(JSON.stringify([device, settings, followsHostClock]))
    .digest();

const giveUuid = (result: number, device: number) => write(result, uuidOf(checked(device), options));

export const deviceFunctions: Functions = {
  cuInit: () => deviceCount > 0 || refuse("NO_DEVICE"),
  cuDriverGetVersion: (result) => write32(result, driverVersion),
  cuGetErrorName: describeError,
  cuGetErrorString: describeError,
  cuGetExportTable: () => refuse("NOT_SUPPORTED"),
  cuProfilerStart() {},
  cuProfilerStop() {},

  cuDeviceGetCount: (result) => write32(result, deviceCount),
  cuDeviceGet: (result, device) => write32(result, checked(device)),
  cuDeviceGetName: (result, capacity, device) =>
    writeString(result, capacity, `Interpreted GPU ${checked(device)}`),
  cuDeviceGetUuid: giveUuid,
  cuDeviceGetUuid_v2: giveUuid,
  cuDeviceGetAttribute(result, attribute, device) {
    checked(device);
    write32(result, attributes()[nameOf("CU_DEVICE_ATTRIBUTE_", attribute)] ?? refuse("NOT_SUPPORTED"));
  },

  cuDevicePrimaryCtxRetain: (result, device) => retain(device).giveTo(result),
  cuDevicePrimaryCtxRelease_v2: release,
  cuDevicePrimaryCtxReset_v2: reset,
  cuDevicePrimaryCtxGetState(device, flags, isActive) {
    write32(flags, 0);
    write32(isActive, Number(primaryOf(device).isActive));
  },

  cuCtxCreate_v2(result, _flags, device) {
    create(this, result, device);
  },
  cuCtxCreate_v4(result, _parameters, _flags, device) {
    create(this, result, device);
  },
  async cuCtxDestroy_v2(handle) {
    if ((await destroy(handle)) === this.contexts.at(-1)) this.contexts.pop();
  },
  cuCtxGetCurrent(result) {
    write64(result, this.contexts.at(-1)?.handle ?? 0);
  },
  cuCtxSetCurrent(handle) {
    this.contexts.splice(-1, 1, ...(handle ? [Context.of(handle, "INVALID_CONTEXT")] : []));
  },
  cuCtxPushCurrent_v2(handle) {
    this.contexts.push(Context.of(handle, "INVALID_CONTEXT"));
  },
  cuCtxPopCurrent_v2(result) {
    (this.contexts.pop() ?? refuse("INVALID_CONTEXT")).giveTo(result);
  },
  cuCtxGetDevice(result) {
    write32(result, this.context.device);
  },
  cuCtxGetLimit: () => refuse("UNSUPPORTED_LIMIT"),
  cuCtxSetLimit: () => refuse("UNSUPPORTED_LIMIT"),
  cuCtxGetId(handle, result) {
    write64(result, (handle ? Context.of(handle, "INVALID_CONTEXT") : this.context).id);
  },

  cuGreenCtxCreate: (result, _resources, device) => new Context(device, retain(device)).giveTo(result),
  cuCtxFromGreenCtx: (result, green) => Context.of(green, "INVALID_CONTEXT").giveTo(result),
  cuGreenCtxDestroy: async (green) => release((await destroy(green)).device),
};
