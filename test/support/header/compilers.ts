/** The compilers of the matrix. Each turns a source file into assembly for a target of the table. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { conda, gccOffload, hasCommand, llvm22, root } from "../../../scripts/tools.js";
import { targetNamed } from "../../../src/clocks/targets.ts";
import { madeOnce } from "../run/made-once.ts";
import { compiled, execute, missingCommand, missingEnvironment, scratchFile, succeed } from "../tools.ts";

export const kernelFile = (name) => join(root, "test/inputs/kernels", name);
export const includeFlag = `-I${join(root, "include")}`;
export const strict = ["-Wall", "-Wextra", "-Werror"];

const hasCondaCuda = !missingEnvironment(conda.cuda);
/** conda-forge's, or else the machine's own. */
export const cudaTool = (name) => (hasCondaCuda ? join(conda.cuda.prefix, "bin", name) : name);
export const missingCuda = (...names) => !names.every(hasCommand) && missingEnvironment(conda.cuda);
export const icpx = join(conda.intel.prefix, "bin/icpx");
/** Spares a third of a compile. The matrix, the header's tests and the long tests keep the whole `sycl.hpp`. */
export const leanSycl = process.env.KCLOCK_LONG_TESTS ? [] : [`-I${kernelFile("lean-sycl")}`];
export const openmpDevice = [
  "clang-22",
  "-fopenmp",
  "-fopenmp-targets=x86_64-pc-linux-gnu",
  `-Wl,-rpath,${llvm22}/lib`,
];

export { compiled };

/** Builds a C or C++ program that includes the header, with warnings as errors. */
export const program = ([compiler, ...rest]) =>
  compiled([compiler, ...strict, "-O2", includeFlag, ...rest], "program");

/** What a compiler said as it refused its input. */
export function errorsOf(command) {
  const { status, stdout, stderr } = execute([...command, "-o", scratchFile("output")]);
  if (status === 0) throw new Error(`this should not have compiled: ${command.join(" ")}`);
  return stdout + stderr;
}

const textOf = (command) => readFileSync(compiled(command), "utf8");
const architectureOf = (target) => targetNamed(target).architecture;
const ptxVersion = (version) => (version === 15 ? "+ptx75" : "+ptx87");

const triples = {
  nvptx: "nvptx64-nvidia-cuda",
  amdgcn: "amdgcn-amd-amdhsa",
  x86_64: "x86_64-linux-gnu",
  aarch64: "aarch64-linux-gnu",
  riscv64: "riscv64-linux-gnu",
};

export const nvidia = ["sm_75", "sm_90", "sm_120"];
export const amd = [
  "gfx700",
  "gfx803",
  "gfx906",
  "gfx90a",
  "gfx942",
  "gfx1030",
  "gfx1100",
  "gfx1201",
  "gfx1250",
];
export const cpus = ["x86_64", "aarch64", "riscv64"];
const afterClang15 = ["sm_90", "sm_120", "gfx942", "gfx1201", "gfx1250"];

/** Clang's flags for each language and target, with no vendor's headers or libraries. */
export function clangFlags(version, language, target) {
  const architecture = architectureOf(target);
  const triple = triples[architecture];
  const noVendor = ["-nogpuinc", "-nogpulib", "--cuda-path=/none", "--rocm-path=/none", "-Qunused-arguments"];
  const ptx = architecture === "nvptx" ? [`--cuda-feature=${ptxVersion(version)}`] : [];
  const processor = { nvptx: [`-march=${target}`], amdgcn: [`-mcpu=${target}`] }[architecture] ?? [];
  const direct = [`--target=${triple}`, ...processor, ...ptx, ...noVendor];
  const offload = ["-DSINGLE_SOURCE", "--offload-device-only", ...ptx, ...noVendor];
  return {
    C: ["-xc", "-std=c99", "-pedantic", "-ffreestanding", "-nostdinc", ...direct],
    "C++": ["-xc++", "-std=c++11", "-pedantic", "-ffreestanding", "-nostdinc", ...direct],
    "OpenCL C": ["-xcl", "-cl-std=CL1.2", "-Xclang", "-cl-ext=+cl_khr_fp64", ...direct],
    CUDA: ["-xcuda", `--offload-arch=${target}`, ...offload],
    HIP: ["-xhip", `--offload-arch=${target}`, ...offload],
    OpenMP: [
      "-xc",
      "-fopenmp",
      `-fopenmp-targets=${triple}`,
      "-Xopenmp-target",
      `-march=${target}`,
      ...offload,
    ],
  }[language];
}

/** Some drivers stop at LLVM IR. */
const assemblyOf = (version, file, target) =>
  /^(; ModuleID|BC)/.test(readFileSync(file, "latin1"))
    ? textOf([`llc-${version}`, "-O3", ...(cpus.includes(target) ? [] : [`-mcpu=${target}`]), file])
    : readFileSync(file, "utf8");

function clang(version, language, targets) {
  return {
    name: `Clang ${version}, ${language}`,
    missing: missingCommand(`clang-${version}`) || missingCommand(`llc-${version}`),
    version,
    targets: targets.filter((target) => version > 15 || !afterClang15.includes(target)),
    assembly(file, target, flags) {
      const command = [`clang-${version}`, ...clangFlags(version, language, target), ...strict, "-O3", "-S"];
      return assemblyOf(version, compiled([...command, includeFlag, ...flags, file]), target);
    },
  };
}

export const gccFor = (target) => (target === "x86_64" ? "gcc" : `${target}-linux-gnu-gcc`);

const gcc = {
  name: "GCC, C",
  missing: cpus.map((target) => missingCommand(gccFor(target))).find(Boolean),
  targets: cpus,
  assembly: (file, target, flags) =>
    textOf([
      gccFor(target),
      "-std=c99",
      "-pedantic",
      "-ffreestanding",
      "-nostdinc",
      ...strict,
      "-O3",
      "-S",
      includeFlag,
      ...flags,
      file,
    ]),
};

/** GCC's compiler for a GPU, on the intermediate code that the host's compiler left in an object. */
export function gccDeviceCommand(object, target) {
  const isNvidia = architectureOf(target) === "nvptx";
  const directory = join(gccOffload.prefix, "usr/lib/gcc/x86_64-linux-gnu/12/accel");
  const processor = isNvidia ? `-misa=${target}` : `-march=${target === "gfx803" ? "fiji" : target}`;
  const lto1 = join(directory, isNvidia ? "nvptx-none" : "amdgcn-amdhsa", "lto1");
  return [lto1, "-quiet", "-O3", "-fopenmp", "-foffload-abi=lp64", processor, object];
}

export const gccOpenmp = {
  name: "GCC, OpenMP",
  missing: missingEnvironment(gccOffload) || missingCommand("gcc-12"),
  targets: ["sm_75", "gfx803", "gfx906"],
  assembly(file, target, flags) {
    const object = compiled([
      "gcc-12",
      "-fopenmp",
      "-DSINGLE_SOURCE",
      ...strict,
      "-O3",
      "-c",
      includeFlag,
      ...flags,
      file,
    ]);
    const assembly = compiled(gccDeviceCommand(object, target));
    // GCC's PTX declares a function after its use, until its own assembler has sorted it.
    const sort = [join(gccOffload.prefix, "usr/bin/nvptx-none-as"), "--no-verify", assembly];
    return nvidia.includes(target) ? textOf(sort) : readFileSync(assembly, "utf8");
  },
};

export const nvcc = {
  name: "nvcc",
  missing: missingCuda("nvcc"),
  targets: nvidia,
  assembly: (file, target, flags) =>
    textOf([
      cudaTool("nvcc"),
      "-x",
      "cu",
      `-arch=${target}`,
      "--Werror=all-warnings",
      "-O3",
      "-ptx",
      includeFlag,
      ...flags,
      file,
    ]),
};

const nvrtc = {
  name: "NVRTC",
  missing: missingEnvironment(conda.cuda),
  targets: nvidia,
  assembly(file, target, flags) {
    const lib = join(conda.cuda.prefix, "lib");
    const source = join(root, "test/inputs/programs/nvrtc.cpp");
    const program = madeOnce("nvrtc", (output) =>
      succeed(["c++", source, join(lib, "libnvrtc.so.13"), `-Wl,-rpath,${lib}`, "-o", output]),
    );
    const paths = [includeFlag, `-I${kernelFile("")}`];
    const { stdout, stderr } = succeed([program, file, `-arch=${target}`, ...paths, ...flags]);
    if (stderr) throw new Error(stderr);
    return stdout;
  },
};

/** DPC++ gives bitcode for the device, which LLVM 22 reads. It has no CUDA or HIP runtime here to go further. */
export const dpcpp = {
  name: "DPC++",
  missing: missingEnvironment(conda.intel) || missingCommand("llc-22"),
  version: 22,
  targets: ["sm_90", "gfx90a", "gfx1100", "x86_64"],
  command(target) {
    const triple = triples[architectureOf(target)];
    const device = cpus.includes(target)
      ? ["-fsycl-targets=native_cpu", "-O0"]
      : [`-fsycl-targets=${triple}`, "-Xsycl-target-backend", `--offload-arch=${target}`, "-nogpulib"];
    return [
      icpx,
      "-xc++",
      "-fsycl",
      "-fsycl-device-only",
      "-fno-sycl-libspirv",
      ...strict,
      "-O3",
      ...device,
      includeFlag,
    ];
  },
  assembly(file, target, flags) {
    const bitcode = compiled([...this.command(target), ...flags, file]);
    if (!cpus.includes(target)) return assemblyOf(22, bitcode, target);
    // For the native CPU it gives bitcode only without its own optimisations.
    return textOf(["llc-22", "-O3", `-mtriple=${triples.x86_64}`, bitcode]);
  },
};

export const clangs = [15, 22].flatMap((version) => [
  clang(version, "C", [...nvidia, ...amd, ...cpus]),
  clang(version, "C++", cpus),
  clang(version, "CUDA", nvidia),
  clang(version, "HIP", amd),
  clang(version, "OpenMP", ["sm_75", "sm_90", "gfx90a", "gfx1100"]),
  clang(version, "OpenCL C", ["sm_75", "gfx700", "gfx90a", "gfx1100", "gfx1201", ...cpus]),
]);

export const compilers = [...clangs, gcc, gccOpenmp, nvcc, nvrtc, dpcpp];

/** The instructions of one function in PTX, in assembly, or in nvdisasm's listing. */
export function instructionsOf(assembly, name) {
  const start = new RegExp(`^(${name}:|.*\\.(entry|func) ${name} ?\\([^;{]*\\{)`, "m").exec(assembly);
  if (!start) throw new Error(`there is no function ${name} in:\n${assembly}`);
  const rest = assembly.slice(start.index + start[0].length);
  const text = rest.split(/^\}$|^\.Lfunc_end|^\s*\.(?:size|section)\s/m)[0];
  return text
    .split("\n")
    .map((line) => line.replace(/\/\*.*?\*\/|\/\/.*|\s#\s.*|^\s*[;#].*/g, "").trim())
    .filter((line) => line && !/^[.{}]|:$|^NOP\b/.test(line));
}

/** PTX through `ptxas`, and back as a listing of the machine code. */
export function machineCodeOf(ptx, target) {
  const isWhole = ptx.includes(".entry") && !ptx.includes(".extern .func");
  const file = scratchFile("kernel.ptx", ptx);
  const cubin = compiled([cudaTool("ptxas"), `-arch=${target}`, ...(isWhole ? [] : ["-c"]), file]);
  return succeed([cudaTool("nvdisasm"), "--print-code", cubin]).stdout;
}
