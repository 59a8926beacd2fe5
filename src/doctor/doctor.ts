/** What can be profiled on this machine. Each answer comes from trying what `record` and `run` would do. */

import { type Diagnostic, KclockError, oneLine } from "../base/diagnostic.js";
import { type Attached, attachShims } from "../capture/backends/registry.js";
import { socketVariable } from "../capture/channel/protocol.js";
import { serveShims } from "../capture/channel/server.js";
import { runPreprocessor } from "../languages/opencl-c/clang.js";
import { type DeviceOptions, type ListedDevice, listDevices } from "../launchers/devices.js";
import { findTool } from "../toolchains/cuda/toolkit.js";
import { glslang } from "../toolchains/glsl/compile.js";
import { type Installable, installCommand } from "./packages.js";

export interface Lack {
  readonly problem: string;
  /** For a shell on this system. Null where none is known that would help. */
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

type State = Omit<Ability, "what">;

interface Api {
  readonly name: string;
  readonly title: string;
  /** Variables that can hide its devices. */
  readonly filters: readonly string[];
  /** For an API whose shim is a layer: what builds that, and what gives it a device. */
  readonly packages?: { readonly headers: Installable; readonly driver: Installable };
}

const apis: readonly Api[] = [
  {
    name: "vulkan",
    title: "Vulkan",
    filters: ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"],
    packages: { headers: "vulkanHeaders", driver: "vulkanDriver" },
  },
  {
    name: "opencl",
    title: "OpenCL",
    filters: ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"],
    packages: { headers: "openclHeaders", driver: "openclDriver" },
  },
  { name: "cuda", title: "CUDA", filters: ["CUDA_VISIBLE_DEVICES"] },
];

/** It builds the shims, so the first recording need not. */
export async function doctor({ onProgress, onWarning }: DoctorOptions = {}): Promise<Ability[]> {
  const examiner = new Examiner(await listDevices({ onWarning }), onProgress);
  const states = [];
  for (const api of apis) states.push(await examiner.recording(api));
  const [vulkan, opencl, cuda] = states;
  const clang = () => runPreprocessor(new Uint8Array(), [], "/");
  const needing = (base: State, lacks: Lack[]) => ({ ...base, lacks: [...base.lacks, ...lacks] });
  return [
    { what: "Zones in C and C++", devices: [], lacks: (await examiner.shim("header")).lacks },
    { what: "Vulkan programs", ...vulkan },
    { what: "GLSL files", ...needing(vulkan, await examiner.tool("glslang", () => glslang(["--version"]))) },
    { what: "OpenCL programs, and SYCL through OpenCL", ...opencl },
    {
      what: "OpenCL C, in programs and files",
      ...needing(opencl, await examiner.tool("clang", clang, "KCLOCK_CLANG")),
    },
    { what: "CUDA programs and PTX files", ...cuda },
    { what: "CUDA files", ...needing(cuda, examiner.toolkit("nvcc")) },
    { what: "Registers and spills of CUDA probes", devices: [], lacks: examiner.toolkit("ptxas") },
  ];
}

class Examiner {
  constructor(
    private readonly listed: readonly ListedDevice[],
    private readonly onProgress: DoctorOptions["onProgress"],
  ) {}

  async recording(api: Api): Promise<State> {
    const all = this.listed.filter((device) => device.api === api.name);
    const devices = all.filter(({ refusal }) => refusal === null).map(({ name }) => name);
    const { attached, lacks } = await this.shim(api.name, api.packages?.headers);
    if (all.length === 0) return { devices, lacks: [await this.noDevice(api), ...lacks] };
    // A device that is refused counts only if there is no other.
    const refused = all.map(({ name, refusal }) => ({ problem: `${name}: ${refusal}`, command: null }));
    if (devices.length === 0) return { devices, lacks: [...refused, ...lacks] };
    if (!attached || !api.packages || (await isLoaded(attached))) return { devices, lacks };
    const problem = `the ${api.title} loader does not load kclock's layer; it is too old, or has layers turned off`;
    return { devices, lacks: [{ problem, command: null }] };
  }

  async shim(api: string, headers?: Installable): Promise<{ attached?: Attached; lacks: Lack[] }> {
    try {
      return { attached: await attachShims(process.env, api, this.onProgress), lacks: [] };
    } catch (error) {
      const diagnostic = diagnosticOf(error);
      // A fault of the cache, for one, has its own remedy.
      if (diagnostic.code !== "shim-build")
        return { lacks: [{ problem: oneLine(diagnostic), command: null }] };
      const overriding = headers && /cannot find/.test(diagnostic.message) ? undefined : "CXX";
      const command = this.install(headers ? ["compiler", headers] : ["compiler"], overriding);
      return { lacks: [{ problem: diagnostic.message, command }] };
    }
  }

  async tool(name: Installable, attempt: () => unknown, overriding?: string): Promise<Lack[]> {
    try {
      await attempt();
      return [];
    } catch (error) {
      return [{ problem: diagnosticOf(error).message, command: this.install([name], overriding) }];
    }
  }

  toolkit(tool: "nvcc" | "ptxas"): Lack[] {
    const problem = `${tool} is neither on PATH nor in CUDA_HOME; it comes with NVIDIA's CUDA toolkit`;
    return findTool(tool) ? [] : [{ problem, command: null }];
  }

  /** No package helps while a variable names another program. */
  private install(wanted: Installable[], overriding?: string): string | null {
    const command = installCommand(wanted);
    if (!overriding || !process.env[overriding]) return command;
    return command ? `unset ${overriding} && ${command}` : `unset ${overriding}`;
  }

  private async noDevice({ name, title, filters, packages }: Api): Promise<Lack> {
    const set = filters.filter((variable) => variable in process.env);
    const unset = set.length > 0 ? `unset ${set.join(" ")}` : undefined;
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([variable]) => !set.includes(variable)),
    );
    if (unset && (await listDevices({ env })).some(({ api }) => api === name))
      return { problem: `the environment hides the ${title} devices`, command: unset };
    if (!packages)
      return { problem: "there is no NVIDIA GPU, or its driver is not installed", command: null };
    const install = installCommand([packages.driver]);
    return {
      problem: `there is no ${title} device`,
      command: install && unset ? `${unset} && ${install}` : install,
    };
  }
}

/** A layer says when it is loaded, and listing the devices is enough for that. */
async function isLoaded({ env, backends }: Attached): Promise<boolean> {
  let hasSpoken = false;
  const onLoaded = () => {
    hasSpoken = true;
  };
  const service = {
    backends,
    recording: { stop: undefined, addNote() {} },
    connect: () => undefined,
    onLoaded,
  };
  await serveShims(service, (socketPath) => listDevices({ env: { ...env, [socketVariable]: socketPath } }));
  return hasSpoken;
}

function diagnosticOf(error: unknown): Diagnostic {
  if (error instanceof KclockError) return error.diagnostic;
  throw error;
}
