/** The header on every compiler, language and target, against the table of targets. */
// @module-tag full

import { readFileSync } from "node:fs";
import { beforeEach, describe, expect, test } from "vitest";
import { clockScopes, counterFor, targetFamilies, targetNamed } from "../../src/clocks/targets.ts";
import {
  clangFlags,
  compiled,
  compilers,
  dpcpp,
  errorsOf,
  gccDeviceCommand,
  gccOpenmp,
  includeFlag,
  instructionsOf,
  kernelFile,
  leanSycl,
  machineCodeOf,
  missingCuda,
  nvcc,
  program,
} from "../support/header/compilers.ts";
import { missingCommand, need, scratchFile, succeed } from "../support/tools.ts";

const matrix = kernelFile("matrix.c");
const count = (lines, pattern) => lines.filter((line) => pattern.test(line)).length;

/** `rdtime` is short for the second. */
const patternOf = ({ instruction }) =>
  new RegExp(instruction === "rdtime" ? "rdtime|csrr.*time" : `${instruction}\\b`, "i");
const anyClock = /clock|timer|memtime|realtime|SHADER_CYCLES|rdtsc|cntvct|pmccntr|rdtime|rdcycle/i;

const widthFlags = (target) =>
  clockScopes.map((scope) => `-D${scope.toUpperCase()}_BITS=${counterFor(target, scope)?.widthBits ?? 0}`);

/** The compiler's own way to read a counter, where it has one. */
function builtinFor({ name, version }, counter) {
  if (name.includes("OpenCL") || name === "GCC, OpenMP") return undefined;
  // DPC++ gives no optimised code for the native CPU, and unoptimised code says nothing of cost.
  if (name === "DPC++" && counter === "tsc") return undefined;
  if (!version) return { clock64: "clock64()", tsc: "__builtin_ia32_rdtsc()" }[counter];
  const [cycles, steady] = ["__builtin_readcyclecounter()", version > 15 && "__builtin_readsteadycounter()"];
  return {
    clock64: "__nvvm_read_ptx_sreg_clock64()",
    globaltimer: steady,
    memtime: "__builtin_amdgcn_s_memtime()",
    memrealtime: "__builtin_amdgcn_s_memrealtime()",
    shaderCycles: cycles,
    shaderCyclesPair: cycles,
    shaderCycles64: cycles,
    realtimeMessage: steady,
    tsc: cycles,
    cntvct: version > 15 && cycles,
    time: steady,
  }[counter];
}

/** These answer late, and nothing but a wait holds back the first use. */
function expectWaitBeforeUse(lines) {
  const reads = lines.flatMap((line, index) =>
    /^s_(memtime|memrealtime|sendmsg_rtn_b64)/.test(line) ? [index] : [],
  );
  for (const index of reads) {
    const [low, high] = lines[index].match(/s\[(\d+):(\d+)\]/).slice(1);
    const use = new RegExp(`,.*\\bs(${low}|${high}|\\[${low}:\\d+\\])(?!\\d)`);
    const firstUse = lines.findIndex((line, later) => later > index && use.test(line));
    const covers = (line, at) => {
      const allowed = /(?:lgkmcnt\(|s_wait_kmcnt 0x|^s_waitcnt\s+(?=0$))(\d+)/.exec(line)?.[1];
      return (
        at > index && at < firstUse && allowed <= reads.filter((read) => read > index && read < at).length
      );
    };
    expect(firstUse < 0 || lines.some(covers), lines.join("\n")).toBe(true);
  }
}

function expectMachineReads(listing, scopes, builtins) {
  for (const scope of scopes) {
    const lines = instructionsOf(listing, `read_${scope}`);
    expect(count(lines, scope === "device" ? /SR_GLOBALTIMERLO/ : /SR_CLOCKLO/), lines.join("\n")).toBe(2);
    if (builtins[scope])
      expect(lines.length).toBeLessThanOrEqual(instructionsOf(listing, `bare_${scope}`).length);
  }
  if (listing.includes("unit:")) expect(count(instructionsOf(listing, "unit"), /SR_VIRTUALSMID/)).toBe(2);
}

describe.for(compilers)("$name", (compiler) => {
  beforeEach((context) => need(context, compiler.missing));

  test.for(compiler.targets)("reads the table's counters on %s, twice for twice", (name, context) => {
    const target = targetNamed(name);
    const scopes = clockScopes.filter((scope) => target.clocks[scope]);
    const builtins = Object.fromEntries(
      scopes.map((scope) => [scope, builtinFor(compiler, target.clocks[scope])]),
    );
    const bare = scopes.flatMap((scope) =>
      builtins[scope] ? [`-DBARE_${scope.toUpperCase()}=${builtins[scope]}`] : [],
    );
    const assembly = compiler.assembly(matrix, name, [...widthFlags(target), ...bare]);

    for (const scope of scopes) {
      const pattern = patternOf(counterFor(target, scope));
      for (const form of ["read", "hilo"]) {
        const lines = instructionsOf(assembly, `${form}_${scope}`);
        expect(count(lines, pattern), lines.join("\n")).toBe(2);
        expect(
          lines.filter((line) => anyClock.test(line) && !pattern.test(line) && !/CYCLES_HI/.test(line)),
        ).toEqual([]);
        expectWaitBeforeUse(lines);
      }
      if (builtins[scope] && target.architecture !== "nvptx") {
        const [ours, theirs] = ["read", "bare"].map((form) => instructionsOf(assembly, `${form}_${scope}`));
        expect(ours.length, `${ours.join("\n")}\n\n${theirs.join("\n")}`).toBeLessThanOrEqual(theirs.length);
      }
    }

    if (target.architecture === "nvptx") {
      need(context, missingCuda("ptxas", "nvdisasm"));
      expectMachineReads(machineCodeOf(assembly, name), scopes, builtins);
    } else if (target.architecture === "amdgcn" && compiler.version) {
      const llvmMc = [
        `llvm-mc-${compiler.version}`,
        "-triple=amdgcn-amd-amdhsa",
        `-mcpu=${name}`,
        "-filetype=obj",
      ];
      compiled([...llvmMc, scratchFile("kernel.s", assembly)]);
    }
  });
});

describe("with Clang 22", () => {
  beforeEach((context) => need(context, missingCommand("clang-22")));
  const clang = (language, target, ...rest) => [
    "clang-22",
    ...clangFlags(22, language, target),
    includeFlag,
    "-O3",
    "-S",
    ...rest,
  ];
  const using = (expression) =>
    scratchFile(
      "use.c",
      `#include <kclock/kclock.h>\n#include "${kernelFile("kernel.h")}"\nKERNEL(use) { *out = ${expression}; }\n`,
    );
  const assemblyOf = (command) => succeed([...command, "-o", "-"]).stdout;

  test("every AMD name in the table is one that the header serves alike", () => {
    for (const family of targetFamilies.filter(({ architecture }) => architecture === "amdgcn")) {
      for (const name of family.names) {
        const assembly = assemblyOf(clang("C", name, ...widthFlags(family), matrix));
        for (const scope of clockScopes.filter((scope) => family.clocks[scope]))
          expect(
            count(instructionsOf(assembly, `read_${scope}`), patternOf(counterFor(family, scope))),
            name,
          ).toBe(2);
      }
    }
  });

  test.for(["C", "HIP", "OpenCL C", "OpenMP"])(
    "a scope that gfx7 lacks is an error that says so, in %s",
    (language) => {
      for (const expression of ["kc_clock_device()", "kc_clock_hilo_device().x", "kc_wtime()"])
        expect(errorsOf(clang(language, "gfx700", using(expression)))).toContain(
          "kclock: gfx7 has no clock of device scope",
        );
    },
  );

  test.for([
    [["--target=wasm32"], "knows no clock on this processor"],
    [["--target=amdgcn-amd-amdhsa", "-nogpulib"], "depends on the AMD generation"],
    [
      ["-xcl", "--target=spir64", "-D__OPENCL_VERSION__=300", "-cl-std=CL1.2"],
      "offers no cl_khr_kernel_clock",
    ],
    [
      ["-xc++", "-D__ADAPTIVECPP__", "-D__ACPP_ENABLE_LLVM_SSCP_TARGET__"],
      "host and device code in one pass",
    ],
  ])("with %j there is no clock, and no silent 0", ([flags, message]) => {
    const command = ["clang-22", ...flags, includeFlag, "-fsyntax-only"];
    expect(errorsOf([...command, using("kc_clock_sub_group()")])).toContain(message);
    succeed([...command, "-Werror", using("sizeof(char[KC_HAS_CLOCK_SUB_GROUP ? -1 : 1])")]);
  });

  test.for([
    ["CUDA", "sm_90"],
    ["HIP", "gfx90a"],
  ])("one %s function gets the device's clock there and the host's on the host", ([language, target]) => {
    const source = scratchFile(
      "both.cpp",
      '#include <kclock/kclock.h>\nextern "C" __attribute__((host, device, used)) kc_u64 both() { return kc_clock_device(); }',
    );
    const [device, host] = [[], ["--offload-host-only"]].map((flags) =>
      assemblyOf(clang(language, target, ...flags, source)),
    );
    expect(device).toMatch(patternOf(counterFor(targetNamed(target), "device")));
    expect(device).not.toContain("rdtsc");
    expect(instructionsOf(host, "both")).toContain("rdtsc");
  });

  // The hardware's registers are replaced by numbers, and the compiler works out the rest.
  test.for([
    [
      "gfx803",
      {
        4: [
          [8, 4],
          [12, 1],
          [13, 2],
        ],
      },
    ],
    [
      "gfx90a",
      {
        4: [
          [8, 4],
          [12, 1],
          [13, 3],
        ],
      },
    ],
    [
      "gfx942",
      {
        4: [
          [8, 4],
          [12, 1],
          [13, 2],
        ],
        20: [[0, 4]],
      },
    ],
    [
      "gfx1030",
      {
        23: [
          [10, 4],
          [16, 1],
          [18, 2],
        ],
      },
    ],
    [
      "gfx1100",
      {
        23: [
          [10, 4],
          [16, 1],
          [18, 3],
        ],
      },
    ],
    [
      "gfx1201",
      {
        23: [
          [10, 4],
          [16, 1],
        ],
        135: [[0, 4]],
      },
    ],
    [
      "gfx1250",
      {
        23: [
          [10, 4],
          [16, 1],
        ],
        135: [
          [0, 4],
          [16, 4],
        ],
      },
    ],
  ])(
    "the unit id on %s has each bit of XCC, SE, array and CU in a place of its own, and no other",
    ([target, fields]) => {
      const probes = [4, 20, 23, 135].flatMap((register) =>
        Array.from({ length: 32 }, (_, bit) => [register, bit]),
      );
      const source = [
        "static unsigned chosen, word;",
        "#define __builtin_amdgcn_s_getreg(id) (((id) & 63) == chosen ? word : 0)",
        "#define __builtin_amdgcn_s_sendmsg_rtn(id) ((id) == chosen ? word : 0)",
        "#include <kclock/kclock.h>",
        ...probes.map(
          ([register, bit], index) =>
            `unsigned f${index}(void) { chosen = ${register}; word = 1u << ${bit}; return kc_unit_id(); }`,
        ),
      ];
      const ir = assemblyOf(clang("C", target, "-emit-llvm", scratchFile("unit.c", source.join("\n"))));
      const ids = [...ir.matchAll(/ret i32 (\d+)/g)].map((match) => Number(match[1]));
      const isField = ([register, bit]) =>
        (fields[register] ?? []).some(([low, size]) => bit >= low && bit < low + size);
      expect(ids.map((id) => id !== 0)).toEqual(probes.map(isField));
      const places = ids.filter(Boolean).map(Math.log2);
      expect(places.every(Number.isInteger) && new Set(places).size).toBe(places.length);
    },
  );

  test.for([
    ["sm_53", "x86_64", true],
    ["sm_50", "aarch64", true],
    ["sm_50", "x86_64", false],
    ["sm_62", "aarch64", false],
  ])(
    "whether %s code beside %s may meet a Jetson Nano, and so takes its rate from the session: %s",
    ([target, host, isAsked]) => {
      const flags = [
        "-xcuda",
        `--offload-arch=${target}`,
        `--target=${host}-linux-gnu`,
        "--offload-device-only",
        "-nogpuinc",
        "-nogpulib",
        "--cuda-path=/none",
        "--cuda-feature=+ptx75",
      ];
      const source = scratchFile(
        "seconds.cu",
        "#include <kclock/kclock.h>\nKC_DETAIL_ENTRY void kernel(double* out) { *out = kc_wtime(); }",
      );
      const ir = assemblyOf(["clang-22", ...flags, includeFlag, "-O3", "-S", "-emit-llvm", source]);
      expect([/load .*kc_detail_module_hertz/.test(ir), ir.includes("1.000000e+09")]).toEqual([
        isAsked,
        !isAsked,
      ]);
    },
  );

  test("AMD's code never reads the host's rate, which unified shared memory would let it", () => {
    const ir = assemblyOf(clang("OpenMP", "gfx90a", "-fopenmp-force-usm", "-emit-llvm", using("kc_wtime()")));
    expect(ir.match(/(?<=load .*@)kc_detail_[a-z]+_hertz/g)).toEqual(["kc_detail_gpu_hertz"]);
  });

  test("a 20-bit counter going from 0xffff0 to 0x10 has moved by 32", () => {
    expect(
      assemblyOf(clang("C", "gfx1100", "-emit-llvm", using("kc_elapsed_sub_group(0xffff0, 0x10)"))),
    ).toContain("store i64 32,");
  });

  test("a 32-bit counter in a 64-bit result survives its wrap", () => {
    const command = ["clang-22", "-xcl", "--target=spir64", includeFlag, "-O3", "-S", "-emit-llvm"];
    expect(assemblyOf([...command, using("kc_elapsed_device(0xfffffff0, 0x10)")])).toContain("store i64 32,");
  });
});

test("two reads stay two on sm_100, where nvcc merges plain assembly", (context) => {
  need(context, missingCuda("nvcc", "ptxas", "nvdisasm"));
  const ptx = nvcc.assembly(matrix, "sm_100", widthFlags(targetNamed("sm_100")));
  expectMachineReads(machineCodeOf(ptx, "sm_100"), clockScopes, {});
});

test.for(["sm_75", "gfx906"])(
  "without optimisation, GCC refuses the host's clock for %s",
  (target, context) => {
    need(context, gccOpenmp.missing);
    const object = compiled(["gcc-12", "-fopenmp", "-DSINGLE_SOURCE", "-O0", "-c", includeFlag, matrix]);
    expect(errorsOf(gccDeviceCommand(object, target))).toMatch(
      /cpu-counter\.h.*(impossible|invalid) (output )?constraint/,
    );
  },
);

describe.for(["gcc", "clang-22"])("under %s, the header", (compiler) => {
  test.for([
    ["serves a function for another processor model", "", '__attribute__((target("arch=haswell")))'],
    ["may be included with hidden visibility", "#pragma GCC visibility push(hidden)", ""],
    [
      "survives macros for attributes",
      "#define unused __attribute__((unused))\n#define always_inline inline",
      "",
    ],
  ])("%s", ([, before, attribute], context) => {
    need(context, missingCommand(compiler) || (process.arch !== "x64" && "this is for x86-64"));
    const text = `${before}\n#include <kclock/kclock.h>\n${attribute} int main(void) { KC_SESSION(); return !(kc_clock_device() && kc_wtime() > 0); }`;
    succeed([program([compiler, scratchFile("main.c", text)])]);
  });
});

test("without optimisation, GCC refuses libgomp's guessed seconds for a GPU, and needs none for the host's rate", (context) => {
  need(context, gccOpenmp.missing);
  const objectOf = (body) =>
    compiled([
      "gcc-12",
      "-fopenmp",
      "-O0",
      "-c",
      includeFlag,
      scratchFile("a.c", `#include <kclock/omp.h>\nvoid f(double t) {\n${body}\n}`),
    ]);
  const timing = objectOf("#pragma omp target\nt = omp_get_wtime();");
  expect(errorsOf(gccDeviceCommand(timing, "gfx906"))).toContain("constraint");
  const hostOnly = objectOf("t = kc_ticks_per_second(KC_HOST, 0);");
  expect(readFileSync(hostOnly, "latin1")).not.toContain("GOMP_target");
});

describe("the SYCL clock", () => {
  beforeEach((context) => need(context, dpcpp.missing));
  const zeroClock = `-I${kernelFile("zero-clock")}`;

  test.for(dpcpp.targets)("is the table's on %s, alone and beside a clock.hpp that returns 0", (name) => {
    for (const flags of [[], [zeroClock], [zeroClock, "-DTHEIRS_FIRST"]]) {
      const assembly = dpcpp.assembly(kernelFile("sycl-clock.cpp"), name, [...leanSycl, ...flags]);
      for (const scope of clockScopes)
        expect(
          count(instructionsOf(assembly, `read_${scope}`), patternOf(counterFor(targetNamed(name), scope))),
        ).toBe(2);
    }
  });

  test("that clock.hpp does return 0 without ours", () => {
    const assembly = dpcpp.assembly(kernelFile("sycl-clock.cpp"), "sm_90", [
      ...leanSycl,
      zeroClock,
      "-DTHEIRS_FIRST",
      "-DTHEIRS_ONLY",
    ]);
    expect(count(instructionsOf(assembly, "read_device"), anyClock)).toBe(0);
  });

  test("steps aside for the compiler's own on SPIR", () => {
    const command = [
      "clang-22",
      "-fsycl",
      "-fsycl-device-only",
      includeFlag,
      "-S",
      kernelFile("sycl-clock.cpp"),
      "-o",
      "-",
    ];
    expect(succeed(command).stdout).toMatch(/call .*@_Z17clock_read_devicev/);
    const beside = succeed([...command, zeroClock]).stdout;
    expect([/call .*__spirv_ReadClockKHR/.test(beside), /call .*clock_read/.test(beside)]).toEqual([
      true,
      false,
    ]);
  });

  test("of device scope is an error on gfx7", () => {
    expect(errorsOf([...dpcpp.command("gfx700"), ...leanSycl, kernelFile("sycl-clock.cpp")])).toContain(
      "kclock: this target has no clock of this scope",
    );
  });
});
