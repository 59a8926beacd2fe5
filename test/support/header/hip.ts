/** HIP without a GPU: stand-ins for AMD's runtimes, and programs whose device code runs on the CPU. */

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "../../../scripts/tools.js";
import { madeOnce } from "../run/made-once.ts";
import { missingCommand, missingEnvironment, scratchFile, succeed } from "../tools.ts";
import { clangFlags, compiled, includeFlag, strict } from "./compilers.ts";

export const missingHip = () => missingEnvironment(conda.rocm) || missingCommand("clang-22");

const hipHeaders = ["-D__HIP_PLATFORM_AMD__", "-Wno-unused-parameter"];

const standIns = () =>
  madeOnce("amd-runtimes", (directory) => {
    mkdirSync(directory, { recursive: true });
    const library = (source, name, ...flags) =>
      succeed([
        ...["c++", "-std=c++17", ...strict, "-shared", "-fPIC", ...flags],
        ...[join(root, "test/simulators", source), "-o", join(directory, name)],
      ]);
    library("hsa.cpp", "libhsa-runtime64.so.1", "-isystem", join(conda.rocm.prefix, "include"));
    library("hip.cpp", "libamdhip64.so", ...hipHeaders);
  });

/** The stand-ins' first lines explain these. */
export const runtimes = (HSA_GPUS, HIP_KILOHERTZ = "fail", HIP_TRUE_HERTZ = "0") => ({
  env: { LD_LIBRARY_PATH: standIns(), HSA_GPUS, HIP_KILOHERTZ, HIP_TRUE_HERTZ },
});

/** AMD's intrinsics become the stand-in's functions, and the rest of the target goes. */
function forTheCpu(ir) {
  const own = /llvm\.amdgcn\.(s\.mem\w+|dispatch\.\w+|ballot|readfirstlane)[\w.]*/g;
  const declared = new Set();
  return ir
    .replace(own, (_, name) => `stand_in_${name.replace(".", "_")}`)
    .replaceAll("externally_initialized constant", "global")
    .replace(/llvm\.amdgcn\.[\w.]+/g, "stand_in_zero")
    .replace(/^declare .*@(stand_in_\w+).*/gm, (line, name) =>
      declared.has(name) ? "" : declared.add(name) && line,
    )
    .replace(
      /^target .*|amdgpu_kernel|"target-(cpu|features)"="[^"]*"|^!llvm.module.flags.*|^@llvm.*used.*/gm,
      "",
    );
}

/** Clang's device code for gfx90a, with its clock and calling convention swapped for ones that a CPU runs. */
function objectFor(file, part) {
  const hip = ["clang-22", ...clangFlags(22, "HIP", "gfx90a"), ...hipHeaders, ...strict, "-O3", includeFlag];
  const source = [`-DPART=${part}`, `-cuid=${part}`, file];
  const ir = forTheCpu(readFileSync(compiled([...hip, "-S", "-emit-llvm", ...source]), "utf8"));
  const device = compiled(["clang-22", "-w", "-shared", "-fPIC", scratchFile("device.ll", ir)]);
  const binary = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", scratchFile("binary", `${device}\0`)];
  return compiled([...hip, "--offload-host-only", "-fPIC", "-c", ...binary, ...source], "host.o");
}

/** Each file finds its number in `PART`. */
export const hipProgram = (...files) =>
  compiled(["c++", ...files.map(objectFor), `-L${standIns()}`, "-lamdhip64"]);
