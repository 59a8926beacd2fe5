/** AMD's GPUs, as the HSA runtime lists them. This runs in the launcher. */

import koffi, { type LibraryHandle } from "koffi";
import { KclockError } from "../../base/diagnostic.js";

export interface HsaGpu {
  readonly product: string;
  /** Such as `gfx90a`. */
  readonly processor: string;
  /** Of the steady clock. Null where the runtime does not know the question, or answers 0. */
  readonly hertz: number | null;
}

const libraries = ["libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1"];

/** `hsa_agent_info_t` and `hsa_amd_agent_info_t`. The system's attribute of a like name is another clock's. */
const AgentInfo = { name: 0, device: 17, productName: 0xa009, timestampFrequency: 0xa016 } as const;
const deviceTypeGpu = 1;
const success = 0;
const nameBytes = 64;

function loadRuntime(): LibraryHandle | undefined {
  for (const name of libraries) {
    try {
      return koffi.load(name);
    } catch {
      // Most machines have no ROCm.
    }
  }
  return undefined;
}

/** None without the runtime, or where it does not start, as on a machine without such a GPU. */
export function listGpus(): HsaGpu[] {
  const runtime = loadRuntime();
  if (runtime?.func("int hsa_init()")() !== success) return [];
  const visitor = koffi.pointer(koffi.proto("int", ["uint64_t", "void*"]));
  const iterate = runtime.func("hsa_iterate_agents", "int", [visitor, "void*"]);
  const getInfo = runtime.func("int hsa_agent_get_info(uint64_t agent, int attribute, void* value)");

  const agents: unknown[] = [];
  const visit = (agent: unknown) => {
    agents.push(agent);
    return success;
  };
  const status = iterate(visit, null);
  if (status !== success) {
    throw new KclockError({ code: "hsa-failed", message: `hsa_iterate_agents failed with status ${status}` });
  }

  const ask = (agent: unknown, attribute: number) => {
    const value = Buffer.alloc(nameBytes);
    return getInfo(agent, attribute, value) === success ? value : value.fill(0);
  };
  const text = (value: Buffer) => value.toString().split("\0")[0];
  const gpus = agents
    .filter((agent) => ask(agent, AgentInfo.device).readUInt32LE() === deviceTypeGpu)
    .map((agent) => ({
      product: text(ask(agent, AgentInfo.productName)),
      processor: text(ask(agent, AgentInfo.name)),
      hertz: Number(ask(agent, AgentInfo.timestampFrequency).readBigUInt64LE()) || null,
    }));
  runtime.func("int hsa_shut_down()")();
  return gpus;
}
