/** Edits OpenCL C and runs the result with no layer in between, so that tests can choose any settings and buffer. */

import { readFileSync } from "node:fs";
import { root } from "../../../scripts/tools.js";
import type {
  InstrumentedKernel,
  InstrumentedProgram,
  ProgramSettings,
} from "../../../src/languages/common/program.ts";
import { instrumentOpenclC, type OpenclSource } from "../../../src/languages/opencl-c/instrument.ts";
import { siteChoiceOf } from "../../../src/planner/choice.ts";
import { LaunchBuffer } from "../../../src/records/launch-buffer.ts";
import { kindOf, RecordKind, recordSlots, Stream, slotWords } from "../../../src/records/layout.ts";
import { scratch, scratchFile } from "../tools.ts";
import { type Launch, type OpenclRuntime, pocl3, pocl7, runKernel } from "./runtimes.ts";

export const includeFlag = `-I ${root}include`;
export const allSites = siteChoiceOf({ probes: ["all"], maxSites: 256 });

/** What every x86-64 runtime here has. */
export const preludeOf = (stream: ProgramSettings["stream"]) => `
  ulong kclock_counter(void) __asm__("llvm.readcyclecounter");
  static inline ulong kclock_cycles(void) { return kclock_counter(); }
  static inline ulong kclock_steady(void) { return kclock_counter(); }
  static inline uint kclock_unit(void) { return 7; }
#if ${Number(stream === "sub_group")}
  static inline uint kclock_lane(void) { return get_sub_group_local_id(); }
  static inline uint kclock_sub_group(void) { return get_sub_group_id(); }
  static inline uint kclock_sub_groups(void) { return get_num_sub_groups(); }
#endif`;

/** Those by which the editor knows a runtime. */
export function macrosOn(runtime: OpenclRuntime): Record<string, string> {
  if (runtime !== pocl3 && runtime !== pocl7) return {};
  return { POCL_DEVICE_ADDRESS_BITS: "64", __clang_major__: runtime === pocl3 ? "15" : "20" };
}

export interface EditOptions extends Partial<OpenclSource>, Partial<ProgramSettings> {
  /** The device's. */
  readonly macros?: Readonly<Record<string, string>>;
  readonly checksMacros?: boolean;
  readonly prelude?: string;
}

export function edit(
  code: string | Uint8Array,
  { macros, checksMacros = false, ...options }: EditOptions = {},
) {
  const defined = Object.entries({
    __OPENCL_VERSION__: "300",
    __OPENCL_C_VERSION__: "120",
    __clang__: "1",
    ...macros,
  });
  const { stream = "work_group" } = options;
  return instrumentOpenclC(
    { code: Buffer.from(code), options: "", directory: scratch(), headers: [], isUnit: false, ...options },
    {
      macros: async (names) => new Map(defined.filter(([name]) => names.includes(name))),
      prelude: options.prelude ?? preludeOf(stream),
      checksMacros,
    },
    {
      clocks: { cycle: "device", steady: "device" },
      cycleBits: 32,
      timeline: false,
      everyGroup: 1,
      ...options,
      stream,
    },
  );
}

export function kernelIn({ kernels }: InstrumentedProgram, name: string): InstrumentedKernel {
  const kernel = kernels.get(name);
  if (!kernel || "refusal" in kernel) throw new Error(`${name} has no probes: ${kernel?.refusal}`);
  return kernel;
}

const guard = 0xdeadbeef;

/** Runs an edited kernel with room for `slots`, or with a null pointer. */
export function runEdited(
  runtime: OpenclRuntime,
  program: InstrumentedProgram,
  launch: Launch,
  slots: number | null = 1 << 14,
) {
  const end = LaunchBuffer.records + (slots ?? 0) * slotWords;
  const before = new Uint32Array(slots === null ? 0 : end + 64).fill(guard, end);
  before[LaunchBuffer.limit] = slots ?? 0;
  const file = scratchFile("buffer.bin", before);
  const kernel = kernelIn(program, launch.kernel);
  const output = runKernel(runtime, scratchFile("edited.cl", program.code), {
    ...launch,
    kernel: kernel.entry,
    bufferFile: file,
  });

  const words = new Uint32Array(new Uint8Array(readFileSync(file)).buffer);
  const [streams, zones]: Uint32Array[][] = [[], []];
  for (let at: number = LaunchBuffer.records; at < end; at += recordSlots(words[at]) * slotWords) {
    const record = words.subarray(at, at + recordSlots(words[at]) * slotWords);
    if (kindOf(words[at]) !== RecordKind.free)
      (kindOf(words[at]) === RecordKind.stream ? streams : zones).push(record);
  }
  return {
    output,
    streams,
    zones,
    visits: visitsOf(kernel, streams),
    grid: [...words.subarray(LaunchBuffer.grid, LaunchBuffer.grid + 3)],
    dropped: words[LaunchBuffer.droppedLow],
    isGuardIntact: words.subarray(end).every((word) => word === guard),
  };
}

export const labelOfSite = ({ kind, name, line }: InstrumentedKernel["sites"][number]) =>
  kind === "zone" || kind === "mark" ? name : `${kind}:${line}`;

/** The sites that work-items may not pass together. */
export const partedSites = ({ sites, nodes, parted }: InstrumentedKernel) =>
  sites.filter((_, site) => [...parted].some((node) => nodes[node].site === site));

/** By path of sites, such as `/load/loop:12`. */
function visitsOf(
  { sites, nodes }: InstrumentedKernel,
  streams: readonly Uint32Array[],
): Record<string, number> {
  const paths: string[] = [];
  const rows = nodes.map(({ site, parent }, node) => {
    paths.push(`${paths[parent] ?? ""}/${labelOfSite(sites[site])}`);
    return [paths[node], streams.reduce((sum, words) => sum + words[Stream.counters + 2 * node], 0)] as const;
  });
  return Object.fromEntries(rows.filter(([, count]) => count > 0));
}
