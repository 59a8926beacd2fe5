/** Kernel-model SPIR-V with probes, run without the layer: the test supplies the launch's buffer and reads it. */

import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { readSpirv } from "../../../src/languages/spirv/core/read.ts";
import { instrumentKernelModel } from "../../../src/languages/spirv/opencl/instrument.ts";
import { siteChoiceOf } from "../../../src/planner/choice.ts";
import { LaunchBuffer } from "../../../src/records/launch-buffer.ts";
import {
  detailOf,
  kindOf,
  RecordKind,
  recordSlots,
  Stream,
  slotWords,
  Zone,
} from "../../../src/records/layout.ts";
import { clangIr, spirv, spirvFromLlc, spirvWithImports } from "../header/lowering.ts";
import { execute, scratchFile } from "../tools.ts";
import { type Launch, type OpenclRuntime, runKernel } from "./runtimes.ts";

export const translated = (file, ...flags) =>
  spirvWithImports(clangIr(15, file, "--target=spir64", "-cl-std=CL2.0", ...flags));

export const fromLlc = (file, ...flags) =>
  spirvFromLlc(clangIr(22, file, "--target=spirv64", "-cl-std=CL2.0", ...flags));

const errorsIn = (file, tools) => execute([tools.tool("spirv-val"), file]).stderr.replace(/line \d+/, "");

/** The validator must say of the result what it says of the input, which is mostly nothing. */
export function probed(
  input: string,
  { probes = [], maxSites = undefined, tools = spirv, ...settings } = {},
) {
  const program = instrumentKernelModel(readSpirv(readFileSync(input)), {
    clocks: { cycle: "device", steady: "device" },
    cycleBits: 64,
    timeline: false,
    everyGroup: 1,
    stream: "work_group",
    clockForm: "cycle-counter",
    readsCore: false,
    choice: siteChoiceOf({ probes, maxSites }),
    ...settings,
  });
  const file = scratchFile("probed.spv", program.code);
  expect(errorsIn(file, tools)).toBe(errorsIn(input, tools));
  return { ...program, file };
}

const guard = 0xdeadbeef;

/** Runs a kernel's twin with room for `slots`, and checks that nothing was written after them. */
export function runTwin(runtime: OpenclRuntime, { file, kernels }, launch: Launch, slots = 1 << 16) {
  const { entry, sites, nodes } = kernels.get(launch.kernel);
  const end = LaunchBuffer.records + slots * slotWords;
  const before = new Uint32Array(end + 1024).fill(guard, end);
  before[LaunchBuffer.limit] = slots;
  const bufferFile = scratchFile("buffer.bin", before);
  const output = runKernel(runtime, file, { ...launch, kernel: entry, bufferFile });
  const words = new Uint32Array(new Uint8Array(readFileSync(bufferFile)).buffer);
  expect(words.subarray(end).every((word) => word === guard)).toBe(true);

  const [streams, zones] = [[], []];
  for (let at = LaunchBuffer.records; at < end; at += recordSlots(words[at]) * slotWords) {
    const record = words.subarray(at);
    if (kindOf(record[0]) === RecordKind.stream) streams.push(streamOf(record, nodes.length));
    if (kindOf(record[0]) !== RecordKind.zone) continue;
    const [stream, begin, finish] = [Zone.stream, Zone.begin, Zone.end].map((word) => record[word]);
    zones.push({ node: detailOf(record[0]), stream, begin, end: finish });
  }
  const sum = (field, node) => streams.reduce((total, stream) => total + stream[field][node], 0);
  const pathOf = (node) => (node < 0 ? "" : `${pathOf(nodes[node].parent)}/${sites[nodes[node].site].name}`);
  return {
    output,
    streams,
    zones,
    nodes: nodes.map(({ site }, node) => ({
      ...sites[site],
      path: pathOf(node),
      count: sum("counts", node),
      total: sum("totals", node),
    })),
    grid: [...words.subarray(LaunchBuffer.grid, LaunchBuffer.grid + 3)],
    dropped: words[LaunchBuffer.droppedLow],
  };
}

function streamOf(record: Uint32Array, nodeCount: number) {
  const wide = (at) => (BigInt(record[at + 1]) << 32n) | BigInt(record[at]);
  const counters = (half) =>
    Array.from({ length: nodeCount }, (_, node) => record[Stream.counters + 2 * node + half]);
  return {
    group: [...record.subarray(Stream.group, Stream.group + 3)],
    subGroup: record[Stream.subGroup] & 0xffff,
    subGroups: record[Stream.subGroup] >>> 16,
    unit: record[Stream.unit],
    entry: wide(Stream.steadyEntry),
    exit: wide(Stream.steadyExit),
    cycles: Number(wide(Stream.cycles)),
    id: record[Stream.id],
    counts: counters(0),
    totals: counters(1),
  };
}
