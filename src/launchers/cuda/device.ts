/** A CUDA device in the launcher. What it makes lasts until the process ends. */

import { KclockError } from "../../base/diagnostic.js";
import { findDevice, type Memory } from "../launch.js";
import {
  bytesFrom,
  call,
  check,
  constants,
  errorName,
  type Handle,
  handleFrom,
  must,
  numberFrom,
  withAddress,
} from "./api.js";
import { type CudaFacts, summaryOf } from "./facts.js";

const nameBytes = 256;
const logBytes = 1 << 14;

/** No parameter's type needs more. */
const parameterAlignment = 16;

export const upToNul = (bytes: Uint8Array) => Buffer.from(bytes).toString().split("\0", 1)[0];

export function allDevices(): { device: number; facts: CudaFacts }[] {
  const status = call("cuInit", 0);
  if (status === constants.CUDA_ERROR_NO_DEVICE || status === constants.CUDA_ERROR_STUB_LIBRARY) return [];
  check("cuInit", status, "see whether nvidia-smi works");
  return Array.from({ length: numberFrom("cuDeviceGetCount") }, (_, index) => {
    const device = numberFrom("cuDeviceGet", index);
    const attribute = (name: number) => numberFrom("cuDeviceGetAttribute", name, device);
    const facts = {
      name: upToNul(bytesFrom("cuDeviceGetName", nameBytes, nameBytes - 1, device)),
      uuid: bytesFrom("cuDeviceGetUuid", 16, device).toString("hex"),
      version: numberFrom("cuDriverGetVersion"),
      capability:
        10 * attribute(constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      multiprocessors: attribute(constants.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
    };
    return { device, facts };
  });
}

/** The calls below then use it. */
export function useDevice(key: string): void {
  const found = findDevice(allDevices(), summaryOf, { key });
  must("cuCtxSetCurrent", handleFrom("cuDevicePrimaryCtxRetain", found.device));
}

/** Of PTX, a fatbin or a cubin. */
export function loadModule(code: Uint8Array): Handle {
  const module = Buffer.alloc(8);
  const names = Int32Array.of(
    constants.CU_JIT_ERROR_LOG_BUFFER,
    constants.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
  );
  withAddress(new Uint8Array(logBytes), (address, log) => {
    const values = BigUint64Array.of(address, BigInt(logBytes));
    const image = Buffer.concat([code, Buffer.of(0)]);
    const status = call("cuModuleLoadDataEx", module, image, names.length, names, values);
    if (status === 0) return;
    throw new KclockError({
      code: "driver-refused",
      message: `the driver refused the kernel with ${errorName(status)}`,
      output: upToNul(log),
      help: "check it with ptxas, and that neither its .version nor its .target is too new for the driver and the GPU",
    });
  });
  return module.readBigUInt64LE();
}

export const memory: Memory = {
  allocate: (bytes) => handleFrom("cuMemAlloc_v2", bytes),
  write: (address, bytes) => must("cuMemcpyHtoD_v2", address, bytes, bytes.length),
  read: (address, length) => bytesFrom("cuMemcpyDtoH_v2", length, address, length),
};

/** Gives a function that puts these variables of a module back as they are now. The driver may have dropped unused ones. */
export function rememberVariables(module: Handle, names: readonly string[]): () => void {
  const variables = names.flatMap((name) => {
    const [found, size] = [Buffer.alloc(8), Buffer.alloc(8)];
    if (call("cuModuleGetGlobal_v2", found, size, module, name) !== 0) return [];
    const address = found.readBigUInt64LE();
    return { address, bytes: memory.read(address, Number(size.readBigUInt64LE())) };
  });
  return () => {
    for (const { address, bytes } of variables) memory.write(address, bytes);
  };
}

export interface Shape {
  readonly grid: readonly number[];
  readonly block: readonly number[];
  readonly sharedBytes: number;
}

/** Waits for the kernel to finish. */
export function launch(
  kernel: Handle,
  { grid, block, sharedBytes }: Shape,
  values: readonly Uint8Array[],
): void {
  const step =
    parameterAlignment * Math.ceil(Math.max(0, ...values.map(({ length }) => length)) / parameterAlignment);
  const packed = new Uint8Array(step * values.length);
  for (const [index, value] of values.entries()) packed.set(value, step * index);
  withAddress(packed, (address) => {
    const pointers = BigUint64Array.from(values, (_, index) => address + BigInt(step * index));
    const parameters = values.length > 0 ? pointers : null;
    const status = call("cuLaunchKernel", kernel, ...grid, ...block, sharedBytes, 0, parameters, null);
    check("cuLaunchKernel", status, "check --grid, --block and --shared against the device's limits");
  });
  const help = "check that the kernel stays inside its buffers and its shared memory";
  check("cuCtxSynchronize", call("cuCtxSynchronize"), help);
}
