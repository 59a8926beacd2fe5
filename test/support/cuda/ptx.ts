/** PTX from real compilers, and ptxas as its judge. */

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { conda, root } from "../../../scripts/tools.js";
import { instrumentPtx } from "../../../src/languages/ptx/instrument.ts";
import { readPtx } from "../../../src/languages/ptx/read.ts";
import { siteChoiceOf } from "../../../src/planner/choice.ts";
import { symbolsOf } from "../../../src/toolchains/cuda/containers/image.ts";
import { compiled, cudaTool, includeFlag, missingCuda } from "../header/compilers.ts";
import { missingCommand, missingEnvironment, scratchFile, succeed } from "../tools.ts";

export const ptxFile = (name) => join(root, "test/inputs/ptx", name);
export const missingToolkit = missingCuda("nvcc", "ptxas");

/** A PATH on which kclock finds the toolkit that the tests use. */
export const toolkitPath = `${dirname(cudaTool("ptxas"))}:${process.env.PATH}`;

const built = new Map();

/** Runs a compiler once for each command line, and gives the file. */
export function once(command, name) {
  const key = command.join(" ");
  if (!built.has(key)) built.set(key, compiled(command, name));
  return built.get(key);
}

export const nvcc = (file, ...flags) => once([cudaTool("nvcc"), ...flags, ptxFile(file)], "built");

const byNvcc = (flag) => ({
  name: `nvcc ${flag}`,
  missing: missingToolkit,
  compile: (file) => readFileSync(nvcc(file, "-ptx", "-arch=sm_90", includeFlag, flag)),
});

const clang = [
  "clang-22",
  "-xcuda",
  "--offload-arch=sm_90",
  "--offload-device-only",
  "-S",
  "--cuda-feature=+ptx80",
];
const noToolkit = ["-nogpuinc", "-nogpulib", "--cuda-path=/none", "-Qunused-arguments"];
const byClang = (...flags) => ({
  name: `Clang ${flags.join(" ")}`,
  missing: missingCommand("clang-22") || missingToolkit,
  compile: (file) =>
    readFileSync(once([...clang, ...noToolkit, includeFlag, ...flags, ptxFile(file)], "built.ptx")),
});

export const optimised = byNvcc("-lineinfo");
export const debug = byNvcc("-G");
export const producers = [optimised, debug, byClang("-O2", "-gline-tables-only"), byClang("-O0", "-g")];

export const assemble = (code, ...flags) =>
  compiled([cudaTool("ptxas"), "-arch=sm_90", ...flags, scratchFile("module.ptx", code)], "module.cubin");

export function settingsOf({ probes = ["all"], timeline = false, everyGroup = 1, ...rest } = {}) {
  return { timeline, everyGroup, choice: siteChoiceOf({ probes, maxSites: 256, ...rest }) };
}

export const withProbes = (ptx, options?, settingsByKernel?) =>
  instrumentPtx(readPtx(Buffer.from(ptx)), settingsOf(options), settingsByKernel);

/** The number of the line that ends with this comment. */
export function lineOf(file, comment) {
  const lines = readFileSync(ptxFile(file), "utf8").split("\n");
  const line = lines.findIndex((text) => text.endsWith(`// ${comment}`)) + 1;
  if (line === 0) throw new Error(`${file} has no comment ${comment}`);
  return line;
}

/** A module around the text of its functions. */
export const moduleOf = (text) => `.version 8.0\n.target sm_90\n.address_size 64\n${text}\n`;

/** A ptxas whose cubins do not note their options. */
export const olderPtxas = join(conda.olderPtxas.prefix, "bin/ptxas");
export const missingOlderPtxas = missingEnvironment(conda.olderPtxas);

/** `open-rounding.ptx` as a cubin that does not say how it was made. */
export const unnotedCubin = (...flags) =>
  once([olderPtxas, "-arch=sm_90", "-lineinfo", ...flags, ptxFile("open-rounding.ptx")], "unnoted.cubin");

/** Those of a kernel's machine instructions that match, as nvdisasm lists them. */
export function listed(cubin, kernel, pattern = /\bF(MUL|ADD|FMA)\b/g) {
  const sections = succeed([cudaTool("nvdisasm"), "-c", cubin]).stdout.split(/^\.text\./m);
  return sections.find((text) => text.startsWith(`${kernel}:`)).match(pattern) ?? [];
}

export const gencode = (...targets) =>
  targets.map((target) => `-gencode=arch=compute_${target.split("_")[1]},code=${target}`);

export const kernelSymbolsOf = (image, device?) =>
  symbolsOf(image, device).flatMap(({ name, isKernel }) => (isKernel ? name : []));

/** A module in which each `<kind name>` or `<kind name payload>` is spelled out as a marker. */
export const marked = (text) =>
  moduleOf(
    text.replace(/<(\w+) (\w+)(?: (\S+?))?>/g, (_, kind, name, payload) => {
      const register = `kclock_${kind}_${Buffer.from(name).toString("hex")}`;
      return `{ .reg .b32 ${register}; ${payload ? `mov.b32 ${register}, ${payload}; ` : ""}}`;
    }),
  );
