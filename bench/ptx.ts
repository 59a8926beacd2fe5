/** The benchmarks of the PTX editor: what its probes add to a kernel, and how fast it places them. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "../scripts/tools.js";
import { includeDirectory, writeOutput } from "../src/base/files.js";
import { instrumentPtx } from "../src/languages/ptx/instrument.js";
import { kernelsOf } from "../src/languages/ptx/kernels.js";
import { readPtx } from "../src/languages/ptx/read.js";
import { type ProbeWord, siteChoiceOf } from "../src/planner/choice.js";
import { findTool } from "../src/toolchains/cuda/toolkit.js";
import { execute, type Figure, inTurns, milliseconds } from "./measure.js";

const tool = (name: "nvcc" | "ptxas") => findTool(name) ?? join(conda.cuda.prefix, "bin", name);

function compile(directory: string, source: string, ...flags: string[]): Buffer {
  const output = join(directory, "compiled.ptx");
  execute(tool("nvcc"), "-O3", "-arch=sm_90", "-ptx", ...flags, join(root, source), "-o", output);
  return readFileSync(output);
}

/** All that happens to a module when it is loaded, but for ptxas. */
function withProbes(ptx: Uint8Array, probes: ProbeWord[]): Uint8Array {
  const module = readPtx(ptx);
  kernelsOf(module);
  return instrumentPtx(module, { timeline: false, everyGroup: 1, choice: siteChoiceOf({ probes }) }).code;
}

export function ptxProbes(directory: string): Figure[] {
  const plain = compile(directory, "bench/probe-cost.cu", "-DKC_DISABLE", `-I${includeDirectory}`);
  const [before, after] = [plain, withProbes(plain, [])].map((ptx) => {
    const [input, cubin] = [join(directory, "kernel.ptx"), join(directory, "kernel.cubin")];
    writeOutput(input, ptx);
    execute(tool("ptxas"), "-arch=sm_90", input, "-o", cubin);
    const listing = execute(join(conda.cuda.prefix, "bin/nvdisasm"), cubin);
    const code = listing.slice(listing.indexOf(".text.steps:"));
    return {
      instructions: code.match(/^\s+\/\*\w{4}\*\/\s+[@A-Z](?!OP\b)/gm)?.length ?? Number.NaN,
      registers: Number(/EIATTR_REGCOUNT[\s\S]*?\.word\s+(0x\w+)/.exec(listing)?.[1]),
    };
  });
  const figure = (field: keyof typeof before, most: number): Figure => ({
    what: `${field} that entry and exit probes add to probe-cost.cu, for sm_90`,
    measured: `${after[field] - before[field]} (${before[field]} to ${after[field]})`,
    target: `≤ ${most}`,
    isMet: after[field] - before[field] <= most,
  });
  return [figure("instructions", 47), figure("registers", 4)];
}

export function ptxSpeed(directory: string): Figure[] {
  const ptx = compile(directory, "test/inputs/ptx/library.cu", "-lineinfo");
  const copies = Math.ceil(5e6 / ptx.length);
  const choices: ProbeWord[][] = [[], ["all"]];
  const instrumenting = (probes: ProbeWord[]) =>
    milliseconds(() => Array.from({ length: copies }, () => withProbes(ptx, probes)));
  return inTurns(7, ...choices.map(instrumenting)).map((ms, index) => {
    const megabytesPerSecond = (copies * ptx.length) / ms / 1000;
    return {
      what: `instrumenting CUB's PTX, ${index === 0 ? "entry and exit" : "--probes all"}`,
      measured: `${megabytesPerSecond.toFixed(1)} MB/s`,
      target: "≥ 10 MB/s",
      isMet: megabytesPerSecond >= 10,
    };
  });
}
