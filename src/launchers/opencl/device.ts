/** An OpenCL device in the launcher. The process ends with its job, so nothing is released. */

import { KclockError } from "../../base/diagnostic.js";
import type { OpenclSource } from "../../languages/opencl-c/options.js";
import { findDevice, type Memory, type OnDevice } from "../launch.js";
import {
  bytesOf,
  call,
  create,
  failure,
  type Handle,
  handlesOf,
  Info,
  must,
  noDriver,
  numberOf,
  textOf,
  words,
} from "./api.js";
import { deviceKey, type OpenclFacts, summaryOf } from "./facts.js";

const DeviceType = { cpu: 2, all: 0xffffffff } as const;

export interface ProgramCode {
  /** OpenCL C, or SPIR-V. */
  readonly code: string | Uint8Array;
  readonly options: string;
  readonly constants?: ReadonlyMap<number, Uint8Array> | undefined;
}

/** Never none. */
export function allDevices(): { handle: Handle; facts: OpenclFacts }[] {
  const devices = handlesOf("GetPlatformIDs").flatMap((platform) =>
    handlesOf("GetDeviceIDs", platform, DeviceType.all).map((handle) => ({
      handle,
      facts: {
        platform: textOf("GetPlatformInfo", platform, Info.platformName),
        name: textOf("GetDeviceInfo", handle, Info.deviceName),
        driverVersion: textOf("GetDeviceInfo", handle, Info.driverVersion),
        extensions: textOf("GetDeviceInfo", handle, Info.extensions),
        isCpu: (numberOf("GetDeviceInfo", handle, Info.deviceType) & DeviceType.cpu) !== 0,
        clockCapabilities: numberOf("GetDeviceInfo", handle, Info.clockCapabilities),
        units: numberOf("GetDeviceInfo", handle, Info.computeUnits),
      },
    })),
  );
  if (devices.length === 0) throw noDriver("there is no OpenCL device");
  const keys = devices.map(({ facts }) => deviceKey(facts));
  return devices.map(({ handle, facts }, index) => {
    const alikeBefore = keys.slice(0, index).filter((key) => key === keys[index]).length;
    return { handle, facts: { ...facts, alikeBefore } };
  });
}

export class ComputeDevice implements Memory {
  readonly handle: Handle;
  readonly facts: OpenclFacts;
  private readonly context: Handle;
  private readonly queue: Handle;

  constructor(wanted: OnDevice) {
    ({ handle: this.handle, facts: this.facts } = findDevice(allDevices(), summaryOf, wanted));
    this.context = create("CreateContext", null, 1, words(this.handle), null, null);
    this.queue = create("CreateCommandQueue", this.context, this.handle, 0);
  }

  build({ code, options, constants }: ProgramCode): Handle {
    if (
      typeof code !== "string" &&
      !textOf("GetDeviceInfo", this.handle, Info.ilVersion).includes("SPIR-V")
    ) {
      const help = "give the OpenCL C source, or choose another --device";
      throw new KclockError({ code: "no-spirv", message: "the device's driver takes no SPIR-V", help });
    }
    const program =
      typeof code === "string"
        ? create("CreateProgramWithSource", this.context, 1, [code], null)
        : create("CreateProgramWithIL", this.context, code, code.length);
    for (const [id, value] of constants ?? [])
      must("SetProgramSpecializationConstant", program, id, value.length, value);
    const status = call("BuildProgram", program, 0, null, options, null, null);
    if (status === 0) return program;
    throw new KclockError({
      code: "compile",
      message: `the OpenCL driver could not build the kernel (error ${status})`,
      output: textOf("GetProgramBuildInfo", program, this.handle, Info.buildLog),
      help: "correct the kernel; -D and -I give it macros and include directories",
    });
  }

  /** As a program would have it built or compiled. The log has one character a byte. */
  compile({ code, options, headers, isUnit }: OpenclSource): { succeeded: boolean; log: string } {
    const programOf = (text: Uint8Array) =>
      create("CreateProgramWithSource", this.context, 1, [Buffer.concat([text, Buffer.of(0)])], null);
    const program = programOf(code);
    const embedded =
      headers.length > 0
        ? [words(...headers.map(({ code }) => programOf(code))), headers.map(({ name }) => name)]
        : [null, null];
    const device = [1, words(this.handle)];
    const status = isUnit
      ? call("CompileProgram", program, ...device, options, headers.length, ...embedded, null, null)
      : call("BuildProgram", program, ...device, options, null, null);
    const log = bytesOf("GetProgramBuildInfo", program, this.handle, Info.buildLog).toString("latin1");
    return { succeeded: status === 0, log };
  }

  allocate(bytes: number): bigint {
    return BigInt(create("CreateBuffer", this.context, 0, bytes, null));
  }

  write(buffer: Handle, bytes: Uint8Array): void {
    must("EnqueueWriteBuffer", this.queue, buffer, 1, 0, bytes.length, bytes, 0, null, null);
  }

  read(buffer: Handle, size: number): Buffer {
    const bytes = Buffer.alloc(size);
    must("EnqueueReadBuffer", this.queue, buffer, 1, 0, size, bytes, 0, null, null);
    return bytes;
  }

  /** An argument is its bytes, or the size of local memory. */
  setArguments(kernel: Handle, args: readonly (ArrayBufferView | number)[]): void {
    for (const [index, value] of args.entries()) {
      const status =
        typeof value === "number"
          ? call("SetKernelArg", kernel, index, value, null)
          : call("SetKernelArg", kernel, index, value.byteLength, value);
      if (status !== 0) throw failure(`setting argument ${index}`, status);
    }
  }

  /** Waits for it. A launch can fail after it was taken, as when PoCL makes its machine code. */
  launch(kernel: Handle, groups: readonly number[] = [1], size: readonly number[] = [1]): void {
    const [global, event] = [words(...groups.map((count, axis) => count * size[axis])), words(0)];
    must(
      "EnqueueNDRangeKernel",
      this.queue,
      kernel,
      groups.length,
      null,
      global,
      words(...size),
      0,
      null,
      event,
    );
    const waited = call("WaitForEvents", 1, event);
    const outcome = bytesOf("GetEventInfo", event[0], Info.executionStatus);
    const status = outcome.length > 0 ? outcome.readInt32LE() : waited;
    call("ReleaseEvent", event[0]);
    if (status !== 0) throw failure("the launch", status);
  }
}
