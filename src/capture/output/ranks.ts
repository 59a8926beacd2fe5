/** Where this process stands in a job that a cluster's launcher started, and the names of its files. */

import { readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { extname } from "node:path";
import { standardOutput } from "../../base/files.js";
import type { Program } from "../../trace/schema.js";
import type { Environment } from "../backends/backend.js";

export interface Rank {
  readonly number: number;
  /** How many ranks the job has, if the launcher says. */
  readonly size: number | undefined;
  /** It says that some of them are on other hosts. */
  readonly spansHosts: boolean;
}

export const defaultRankTrace = "trace-%r.kct";

interface ClusterLauncher {
  readonly rank: string;
  readonly size?: string;
  /** The ranks on this host, or else the number of hosts. */
  readonly localSize?: string;
  readonly hosts?: string;
  readonly isActive?: (env: Environment) => boolean;
}

const pytorch = { rank: "RANK", size: "WORLD_SIZE", localSize: "LOCAL_WORLD_SIZE" };

/** The innermost comes first: `srun` starts torchrun and `mpiexec`, and their ranks inherit its variables. */
const clusterLaunchers: readonly ClusterLauncher[] = [
  { ...pytorch, isActive: (env) => "LOCAL_RANK" in env },
  { rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", localSize: "OMPI_COMM_WORLD_LOCAL_SIZE" },
  { rank: "PMI_RANK", size: "PMI_SIZE", localSize: "MPI_LOCALNRANKS", hosts: "SLURM_STEP_NUM_NODES" },
  { rank: "PMIX_RANK", size: "SLURM_STEP_NUM_TASKS", hosts: "SLURM_STEP_NUM_NODES" },
  {
    rank: "SLURM_PROCID",
    size: "SLURM_STEP_NUM_TASKS",
    hosts: "SLURM_STEP_NUM_NODES",
    // A batch script is process 0 too, but it is in no step and runs alone.
    isActive: (env) => env.SLURM_PROCID !== "0" || "SLURM_STEP_ID" in env || !("SLURM_JOB_ID" in env),
  },
  pytorch,
];

function numberIn(env: Environment, name: string | undefined): number | undefined {
  const text = name && env[name];
  return text && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/** Undefined where no launcher started this process. */
export function rankOf(env: Environment = process.env): Rank | undefined {
  for (const launcher of clusterLaunchers) {
    const [number, size, localSize, hosts = 1] = (["rank", "size", "localSize", "hosts"] as const).map(
      (fact) => numberIn(env, launcher[fact]),
    );
    if (number === undefined || launcher.isActive?.(env) === false) continue;
    return { number, size, spansHosts: hosts > 1 || (localSize ?? Infinity) < (size ?? 0) };
  }
  return undefined;
}

export function hasPeers(rank: Rank | undefined): rank is Rank {
  return rank !== undefined && (rank.number > 0 || (rank.size ?? 1) > 1);
}

/** Fills in `%r`, `%p`, `%h` and `%%`. A name that other ranks could have too gains this one's number. */
export function fileOfRank(pattern: string, rank: Rank | undefined): string {
  if (pattern === standardOutput) return pattern;
  const values = { r: rank?.number ?? 0, p: process.pid, h: hostname().replaceAll("/", "_"), "%": "%" };
  const used = new Set<string>();
  const file = pattern.replace(/%([rph%])/g, (_, letter: keyof typeof values) => {
    used.add(letter);
    return String(values[letter]);
  });
  if (!hasPeers(rank) || used.has("r") || isDevice(file)) return file;
  if (used.has("p") && (used.has("h") || !rank.spansHosts)) return file;
  const extension = extname(file);
  return `${file.slice(0, file.length - extension.length)}-${rank.number}${extension}`;
}

/** Such as `/dev/null`, which all may share. */
function isDevice(file: string): boolean {
  try {
    return statSync(file).isCharacterDevice();
  } catch {
    return false;
  }
}

/** What a trace says of the process that recorded it. */
export function identityOf(
  rank: Rank | undefined,
): Pick<Program, "rank" | "ranks" | "host" | "boot" | "pid"> {
  return { rank: rank?.number, ranks: rank?.size, host: hostname(), boot: bootId(), pid: process.pid };
}

function bootId(): string | undefined {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  } catch {
    return undefined;
  }
}
