/** What compilers make of the header's zones. */
// @module-tag full

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { assembled, withoutMacros } from "../../bench/zones.ts";
import { withProbes } from "../support/cuda/ptx.ts";
import { expectHeldByMemory } from "../support/expected/waits.ts";
import {
  clangFlags,
  clangs,
  compiled,
  compilers,
  cpus,
  cudaTool,
  dpcpp,
  errorsOf,
  includeFlag,
  instructionsOf,
  machineCodeOf,
  missingCuda,
  nvcc,
  nvidia,
  strict,
} from "../support/header/compilers.ts";
import { zonesExample, zonesFile } from "../support/header/zones.ts";
import { missingCommand, need, scratch, scratchFile, succeed } from "../support/tools.ts";

const everything = zonesFile("everything.c");

// Neither NVRTC's code, which no session can reach, nor OpenCL C's, which kclock edits, has the recorder.
const withRecorder = compilers.filter(
  (compiler) => !/NVRTC|OpenCL/.test(compiler.name) && compiler !== dpcpp,
);

test.for(withRecorder)(
  "$name compiles every macro, for its oldest and newest target",
  (compiler, context) => {
    need(context, compiler.missing);
    // Bare C for a GPU has no host.
    const targets = compiler.name.endsWith(", C") ? cpus : compiler.targets;
    for (const target of [targets[0], targets.at(-1)]) {
      const assembly = compiler.assembly(everything, target, []);
      expect(assembly, target).toContain("kc_detail_recorder");
      if (nvidia.includes(target) && !missingCuda("ptxas", "nvdisasm")) {
        expect(machineCodeOf(assembly, target)).toMatch(/SR_CLOCKLO/);
      }
    }
    expect(compiler.assembly(everything, targets[0], ["-DKC_DISABLE"])).not.toMatch(
      /"k\d+|clock|memtime|rdtsc/,
    );
  },
);

test("in NVRTC, which no session can reach, even the zones of a KC_KERNEL are markers", (context) => {
  const nvrtc = compilers.find(({ name }) => name === "NVRTC");
  need(context, nvrtc.missing);
  const ptx = nvrtc.assembly(everything, "sm_90", []);
  expect(ptx).not.toMatch(/kc_detail|%clock/);
  const { sites, problems } = withProbes(ptx, { probes: [] }).kernels.get("kernel");
  expect([sites.map(({ name }) => name), problems]).toEqual([["copy", "mark", "any", "zone", "helper"], []]);
});

test("with markers, or with KC_DISABLE, NVIDIA's machine code is that of the kernel without the macros", (context) => {
  need(context, missingCuda("nvcc", "nvdisasm"));
  const variants = [withoutMacros, ["-DZONES=8"], ["-DKC_DISABLE", "-DRECORDER", "-DZONES=8"]];
  const [bare, marked, disabled] = variants.map((flags) => assembled(scratch(), ...flags));
  expect(bare.instructions.length).toBeGreaterThan(50);
  expect([marked, disabled]).toEqual([bare, bare]);
});

const kernelWith = (body, name = "kernel.cu") =>
  scratchFile(
    name,
    `#include <kclock/kclock.h>\nextern "C" KC_DETAIL_ENTRY void kernel(float* data, int turns) {\n${body}\n}\n`,
  );

test.for(nvidia)(
  "KC_KEEP holds invariant and unused work between the reads, through ptxas for %s",
  (target, context) => {
    need(context, missingCuda("nvcc", "nvdisasm"));
    const source = kernelWith(`KC_KERNEL("k"); const float input = data[0];
    _Pragma("unroll 1") for (int turn = 0; turn < turns; turn++) {
      KC_ZONE("z"); float value = input; KEEP(value); value = __sinf(value); KEEP(value);
    }`);
    const order = (keep) =>
      instructionsOf(machineCodeOf(nvcc.assembly(source, target, [keep]), target), "kernel").flatMap(
        (line) => (/SR_CLOCKLO/.test(line) ? "read" : /MUFU\.SIN/.test(line) ? "work" : []),
      );
    // The first and the last read are the kernel's own.
    expect(order("-DKEEP=KC_KEEP")).toEqual(["read", "read", "work", "read", "read"]);
    expect(order("-DKEEP=(void)")).toEqual(["read", "read", "read", "read"]);
  },
);

test.for(nvidia)(
  "a zone that holds a barrier writes memory before it reads the clock, on %s",
  (target, context) => {
    need(context, missingCuda("nvcc", "nvdisasm"));
    for (const zone of [
      'KC_BEGIN("z"); __syncthreads(); KC_END("z");',
      'KC_ZONE("z"); __syncthreads();',
      'KC_ZONE_ANY("z"); __syncthreads();',
      "__syncthreads();",
    ]) {
      const source = kernelWith(`KC_KERNEL("k"); ${zone}`);
      expectHeldByMemory(machineCodeOf(nvcc.assembly(source, target, []), target));
    }
  },
);

describe("HIP", () => {
  const hip = clangs.find(({ name }) => name === "Clang 22, HIP");

  test.for([
    ["gfx90a", /^s_memtime/],
    ["gfx942", /^s_memtime/],
    ["gfx1100", /^s_sendmsg_rtn_b64 .*REALTIME/],
    ["gfx1201", /^s_getreg_b32 .*SHADER_CYCLES_LO/],
  ])("a zone on %s is two reads, with no call and no stack", ([target, read], context) => {
    need(context, hip.missing || missingCommand("llvm-objdump-22"));
    const counts = (zones) => {
      const source = kernelWith(`KC_KERNEL("k"); ${'{ KC_ZONE("z"); data[0] *= turns; }'.repeat(zones)}`);
      const flags = [
        ...clangFlags(22, "HIP", target),
        "--no-gpu-bundle-output",
        ...strict,
        "-O3",
        includeFlag,
      ];
      const listing = succeed(["llvm-objdump-22", "-d", compiled(["clang-22", ...flags, source])]).stdout;
      const lines = listing.split("\n").map((line) => line.trim());
      return [read, /^s_swappc/, /^(flat|scratch|buffer)_(load|store)/].map(
        (pattern) => lines.filter((line) => pattern.test(line)).length,
      );
    };
    const [one, three] = [counts(1), counts(3)];
    expect([three[0] - one[0], ...three.slice(1)]).toEqual([4, 0, 0]);
  });

  test("the example's host side compiles against Debian's headers, and its kernels for each generation", (context) => {
    need(context, hip.missing);
    const debian = ["clang-22", "-xhip", "--rocm-path=/usr", "-nogpulib", "-O2", includeFlag, "-c"];
    const example = zonesExample("histogram.hip");
    const host = compiled([...debian, "--offload-host-only", "-D__AMDGCN_WAVEFRONT_SIZE=64", example]);
    expect(succeed(["nm", "--demangle", host]).stdout).toMatch(
      /kc_detail::survey_kernel.*__hipRegisterVar|__hipRegisterVar.*kc_detail::survey_kernel/s,
    );
    for (const [target, lanes] of [
      ["gfx90a", 64],
      ["gfx942", 64],
      ["gfx1100", 32],
      ["gfx1201", 32],
    ]) {
      const device = [
        "--offload-device-only",
        `--offload-arch=${target}`,
        `-D__AMDGCN_WAVEFRONT_SIZE=${lanes}`,
        "-S",
      ];
      expect(readFileSync(compiled([...debian, ...device, example]), "utf8")).toMatch(
        /z\d+\\n.*histogram\.hip\\ngather/,
      );
    }
  });
});

test.for([
  ["gcc", "-xc"],
  ["clang-22", "-xc++"],
  ["gcc", "-xc", "-DKC_DISABLE"],
  ["gcc", "-xc++", "-fopenmp"],
  ["clang-22", ...clangFlags(22, "HIP", "gfx942")],
  ["clang-22", ...clangFlags(22, "CUDA", "sm_90")],
])(
  "where no editor reaches, a zone without KC_KERNEL is an error that says so: %s %s",
  (compiler, context) => {
    need(context, missingCommand(compiler[0]));
    for (const zone of ['KC_ZONE("z")', 'KC_BEGIN("z")']) {
      const side = compiler.includes("-xhip") ? "KC_DETAIL_DEVICE" : "";
      const source = scratchFile(
        "zone.c",
        `#include <kclock/kclock.h>\n${side} void f(void) {\n  ${zone};\n}\n`,
      );
      expect(errorsOf([...compiler, includeFlag, "-c", source])).toMatch(
        /error.*kc_zones_(on_the_host_)?need_KC_KERNEL/,
      );
    }
  },
);

test("a kernel that would capture the context of the host's block is an error", (context) => {
  need(context, missingCuda("nvcc"));
  const source = scratchFile(
    "captured.cu",
    `#include <kclock/kclock.h>
    template <typename Work> __global__ void each(Work work) { work(); }
    void launch() { KC_KERNEL("host"); each<<<1, 1>>>([=] __device__() { KC_ZONE("z"); }); }`,
  );
  const errors = errorsOf([cudaTool("nvcc"), "--extended-lambda", includeFlag, "-c", source]);
  expect(errors).toMatch(/error.*kc_a_kernel_needs_its_own_KC_KERNEL/);
});

test("a jump past a zone is an error, since GCC's C would close a zone that had not begun", () => {
  const body = 'void f(int bad) { KC_KERNEL("k"); if (bad) goto out; KC_ZONE("z"); out: return; }';
  const source = scratchFile("jump.c", `#include <kclock/kclock.h>\n${body}\n`);
  expect(errorsOf(["gcc", includeFlag, "-c", source])).toMatch(/jump into scope.*cannot_be_jumped_past/s);
});
