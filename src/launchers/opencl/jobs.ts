/** What the launcher process can be asked to do. */

import { kernelNameInfo } from "../../capture/protocol.js";
import type { Clock } from "../../clocks/clock.js";
import { longBurst, measureClocks, type Sampler } from "../../clocks/measure.js";
import { sampleBytes, samplerOf } from "../sampler.js";
import { bytesOf, create, type Handle, Info, must, numberOf, textOf, words } from "./api.js";
import { type ClockSource, calibrationText } from "./clock-source.js";
import { allDevices, ComputeDevice, type ProgramCode } from "./device.js";
import type { OpenclFacts } from "./facts.js";

export interface Parameter {
  /** Each is empty where the driver does not tell. */
  readonly name: string;
  readonly type: string;
  readonly space: "global" | "local" | "constant" | "private" | "";
}

export interface Signature {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  /** Zeros unless the kernel demands a size. */
  readonly groupSize: readonly number[];
  readonly mostItems: number;
  /** What its own variables leave of the device's local memory. */
  readonly freeLocalBytes: number;
}

export interface LaunchJob extends ProgramCode {
  readonly key: string;
  readonly entry: string;
  readonly args: readonly (
    | { scalar: Uint8Array }
    | { localBytes: number }
    | { content: Uint8Array; isWanted: boolean }
  )[];
  readonly grid: readonly number[];
  readonly groupSize: readonly number[];
  /** The kernel is made once under each name. A round launches each copy once, and the last copy last. */
  readonly debugNames: readonly string[];
  readonly rounds: number;
}

/** `CL_KERNEL_ARG_ADDRESS_GLOBAL` and those after it. */
const [firstSpace, spaces] = [0x119b, ["global", "local", "constant", "private"] as const];

const fullPadding = 4096;
const mostTextBytes = 1 << 20;

export const jobs = {
  list: (): OpenclFacts[] => allDevices().map(({ facts }) => facts),

  /** Whether every clock of the source moves. A source that the driver cannot take may end the process instead. */
  tryClock({ key, source }: { key: string; source: ClockSource }): boolean {
    const { samples } = samplerOn(ComputeDevice.withKey(key), source).burst(longBurst);
    return [...samples.values()].every((all) => new Set(all.flat()).size > 1);
  },

  calibrate: ({ key, source }: { key: string; source: ClockSource }): Clock[] =>
    measureClocks(source.scopes, samplerOn(ComputeDevice.withKey(key), source)),

  /** What the program's kernel `text` writes to its one argument, up to the first NUL. */
  runText({ key, ...program }: ProgramCode & { key: string }): string {
    const device = ComputeDevice.withKey(key);
    const [kernel, buffer] = [
      create("CreateKernel", device.build(program), "kclock_text"),
      device.buffer(mostTextBytes),
    ];
    device.setArguments(kernel, [words(buffer)]);
    device.launch(kernel);
    return device.read(buffer, mostTextBytes).toString("latin1").split("\0", 1)[0];
  },

  describe({ key, ...code }: ProgramCode & { key: string }): Signature[] {
    const device = ComputeDevice.withKey(key);
    const program = device.build(code);
    const names = textOf("GetProgramInfo", program, Info.kernelNames).split(";").filter(Boolean);
    return names.map((name) => signatureOf(device, name, create("CreateKernel", program, name)));
  },

  /** Gives the wanted buffers as the last launch left them, at their arguments' places. */
  launch(job: LaunchJob): (Uint8Array | null)[] {
    const device = ComputeDevice.withKey(job.key);
    const program = device.build(job);
    const buffers = job.args.map((arg) =>
      "content" in arg ? { ...arg, handle: device.buffer(arg.content.length) } : null,
    );
    const values = job.args.map((arg, index) =>
      "scalar" in arg
        ? arg.scalar
        : "localBytes" in arg
          ? arg.localBytes
          : words(buffers[index]?.handle ?? 0),
    );
    const kernels = job.debugNames.map((name) => {
      const kernel = create("CreateKernel", program, job.entry);
      must("SetKernelExecInfo", kernel, kernelNameInfo, name.length, Buffer.from(name));
      device.setArguments(kernel, values);
      return kernel;
    });
    // If kclock is killed, nobody wants the rest.
    for (let round = 0, parent = process.ppid; round < job.rounds && process.ppid === parent; round++) {
      for (const kernel of kernels) {
        for (const buffer of buffers) if (buffer) device.write(buffer.handle, buffer.content);
        device.launch(kernel, job.grid, job.groupSize);
      }
    }
    return buffers.map((buffer) =>
      buffer?.isWanted ? device.read(buffer.handle, buffer.content.length) : null,
    );
  },
};

function signatureOf({ handle }: ComputeDevice, name: string, kernel: Handle): Signature {
  const required = bytesOf("GetKernelWorkGroupInfo", kernel, handle, Info.requiredGroupSize);
  return {
    name,
    parameters: Array.from({ length: numberOf("GetKernelInfo", kernel, Info.argumentCount) }, (_, index) => ({
      name: textOf("GetKernelArgInfo", kernel, index, Info.argumentName),
      type: textOf("GetKernelArgInfo", kernel, index, Info.argumentType),
      space: spaces[numberOf("GetKernelArgInfo", kernel, index, Info.argumentSpace) - firstSpace] ?? "",
    })),
    groupSize: [0, 1, 2].map((axis) =>
      required.length > 0 ? Number(required.readBigUInt64LE(8 * axis)) : 0,
    ),
    mostItems: numberOf("GetKernelWorkGroupInfo", kernel, handle, Info.mostGroupSize),
    freeLocalBytes:
      numberOf("GetDeviceInfo", handle, Info.localMemorySize) -
      numberOf("GetKernelWorkGroupInfo", kernel, handle, Info.kernelLocalMemory),
  };
}

function samplerOn(device: ComputeDevice, source: ClockSource): Sampler {
  const { scopes } = source;
  const kernel = create(
    "CreateKernel",
    device.build({ code: calibrationText(source), options: "" }),
    "calibrate",
  );
  const buffer = device.buffer((longBurst * scopes.length + 1) * sampleBytes);
  return samplerOf(scopes, {
    prepare(length, isPadded) {
      const numbers = [length, isPadded ? fullPadding : 0].map((value) => Uint32Array.of(value));
      device.setArguments(kernel, [words(buffer), ...numbers]);
    },
    launch: () => device.launch(kernel),
    read: (bytes) => device.read(buffer, bytes),
  });
}
