/** What can be profiled on this machine. Each answer comes from trying what `record` and `run` would do. */

import { attachShims } from "./capture/shims.js";
import { KclockError } from "./diagnostic.js";
import { findTool } from "./languages/cuda/toolkit.js";
import { glslang } from "./languages/glsl/compile.js";
import { runPreprocessor } from "./languages/opencl-c/clang.js";
import { type DeviceOptions, type ListedDevice, listDevices } from "./launchers/devices.js";

export interface Lack {
  readonly problem: string;
  /** For Debian and its kin. Null where nothing that can be installed would help. */
  readonly command: string | null;
}

export interface Ability {
  readonly what: string;
  /** The names of those on which it works. */
  readonly devices: string[];
  /** Empty if it works. */
  readonly lacks: Lack[];
}

export type DoctorOptions = Pick<DeviceOptions, "onProgress" | "onWarning">;

const apt = (packages: string) => `sudo apt-get install ${packages}`;

/** What builds each API's shim, and what gives it a device. A CPU's driver serves where there is no GPU. */
const apis = {
  vulkan: { title: "Vulkan", build: apt("g++ libvulkan-dev"), driver: apt("mesa-vulkan-drivers") },
  opencl: { title: "OpenCL", build: apt("g++ opencl-c-headers"), driver: apt("pocl-opencl-icd") },
  cuda: { title: "CUDA", build: apt("g++"), driver: apt("nvidia-driver libcuda1") },
};

/** It builds the shims, so the first recording need not. */
export async function doctor({ onProgress, onWarning }: DoctorOptions = {}): Promise<Ability[]> {
  const listed = await listDevices({ onWarning });
  const shim = (api: string, command: string) =>
    lacksOf(() => attachShims(process.env, api, onProgress), command);
  const recording = async (api: keyof typeof apis) => {
    const { title, build, driver } = apis[api];
    const { devices, lacks } = devicesOf(listed, api, {
      problem: `there is no ${title} device`,
      command: driver,
    });
    return { devices, lacks: [...lacks, ...(await shim(api, build))] };
  };
  const [vulkan, opencl, cuda] = [
    await recording("vulkan"),
    await recording("opencl"),
    await recording("cuda"),
  ];
  const needing = (base: Omit<Ability, "what">, lacks: Lack[]) => ({
    ...base,
    lacks: [...base.lacks, ...lacks],
  });
  const clang = await lacksOf(() => runPreprocessor(new Uint8Array(), [], "/"), apt("clang"));
  const glsl = await lacksOf(async () => glslang(["--version"]), apt("glslang-tools"));
  const toolkit = (tool: "nvcc" | "ptxas") =>
    findTool(tool)
      ? []
      : [{ problem: `${tool} is neither on PATH nor in CUDA_HOME`, command: apt("nvidia-cuda-toolkit") }];
  return [
    { what: "Zones in C and C++", devices: [], lacks: await shim("header", apt("g++")) },
    { what: "Vulkan programs", ...vulkan },
    { what: "GLSL files", ...needing(vulkan, glsl) },
    { what: "OpenCL programs, and SYCL through OpenCL", ...opencl },
    { what: "OpenCL C, in programs and files", ...needing(opencl, clang) },
    { what: "CUDA programs and PTX files", ...cuda },
    { what: "CUDA files", ...needing(cuda, toolkit("nvcc")) },
    { what: "Registers and spills of CUDA probes", devices: [], lacks: toolkit("ptxas") },
  ];
}

/** A device that is refused counts only if there is no other. */
function devicesOf(listed: readonly ListedDevice[], api: string, none: Lack): Omit<Ability, "what"> {
  const all = listed.filter((device) => device.api === api);
  const devices = all.filter(({ refusal }) => refusal === null).map(({ name }) => name);
  const refused = all.map(({ name, refusal }) => ({ problem: `${name}: ${refusal}`, command: null }));
  return { devices, lacks: devices.length > 0 ? [] : all.length > 0 ? refused : [none] };
}

async function lacksOf(attempt: () => Promise<unknown>, command: string): Promise<Lack[]> {
  try {
    await attempt();
    return [];
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
    return [{ problem: error.diagnostic.message, command }];
  }
}
