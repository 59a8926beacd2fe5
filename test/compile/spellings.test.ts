/** Code written to the old PTX builtins, OpenMP, OpenCL and GLSL, in the compilers' output. */

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { clockScopes, counterFor, targetNamed } from "../../src/clocks/targets.ts";
import {
  compiled,
  compilers,
  errorsOf,
  includeFlag,
  instructionsOf,
  kernelFile,
  machineCodeOf,
  missingCuda,
  strict,
} from "../support/header/compilers.ts";
import { describeEach, glsl, missingCommand, need, scratchFile, toolchains } from "../support/tools.ts";

const source = (header, ...lines) =>
  scratchFile(
    "source.c",
    [`#include <kclock/${header}>`, `#include "${kernelFile("kernel.h")}"`, ...lines, ""].join("\n"),
  );
const named = (pattern) => compilers.filter(({ name }) => pattern.test(name));
const newTools = toolchains[1];

describe("<kclock/ptx.h>", { tags: "full" }, () => {
  const changing = ["warpid", "smid", "clock", "clock64", "pm0", "pm1", "pm2", "pm3"];
  const registers = [
    ...["tid", "ntid", "ctaid", "nctaid"].flatMap((name) => [..."xyzw"].map((axis) => `${name}_${axis}`)),
    ...["eq", "le", "lt", "ge", "gt"].map((relation) => `lanemask_${relation}`),
    ...["laneid", "nwarpid", "nsmid", "gridid", ...changing],
  ];
  const builtins = () =>
    source(
      "ptx.h",
      ...registers.map((name) => `TWO_READS(read_${name}, __builtin_ptx_read_${name}())`),
      "KERNEL(barrier) { __builtin_ptx_bar_sync(3); __builtin_ptx_bar_sync((int)*out); }",
    );

  function expectBuiltins(ptx) {
    expect(registers.length + 1).toBe(34);
    for (const name of registers) {
      const register = `%${name.replace(/_(?=[xyzw]$)/, ".")};`;
      const reads = instructionsOf(ptx, `read_${name}`).filter((line) => line.endsWith(register));
      expect(changing.includes(name) ? [2] : [1, 2], name).toContain(reads.length);
    }
    expect(instructionsOf(ptx, "barrier").filter((line) => /^bar\.sync\s/.test(line))).toHaveLength(2);
  }

  describe.for(named(/^(nvcc|NVRTC|Clang \d+, (C|CUDA|OpenCL C))$/))("on $name", (compiler) => {
    test.for(compiler.targets.filter((target) => target.startsWith("sm_")))(
      "has all 34 for %s",
      (target, context) => {
        need(context, compiler.missing || missingCuda("ptxas", "nvdisasm"));
        const ptx = compiler.assembly(builtins(), target, []);
        expectBuiltins(ptx);
        expect(
          instructionsOf(machineCodeOf(ptx, target), "read_clock")
            .join("\n")
            .match(/SR_CLOCKLO/g),
        ).toHaveLength(2);
      },
    );
  });

  test.for([15, 22])("has all 34 in 32-bit PTX, from plain C under Clang %d", (version, context) => {
    need(context, missingCommand(`clang-${version}`));
    const target = [
      "--target=nvptx-nvidia-cuda",
      "-march=sm_75",
      "--cuda-path=/none",
      "--cuda-feature=+ptx75",
      "-Qunused-arguments",
    ];
    const ptx = readFileSync(
      compiled([`clang-${version}`, ...target, ...strict, "-O3", "-S", includeFlag, builtins()]),
      "utf8",
    );
    expect(ptx).toContain(".address_size 32");
    expectBuiltins(ptx);
  });

  test("says so on another processor", () => {
    expect(errorsOf(["cc", "-c", includeFlag, source("ptx.h")])).toContain("is for NVIDIA GPUs");
  });
});

describe.for(named(/OpenMP/))("<kclock/omp.h> on $name", { tags: "full" }, (compiler) => {
  test.for(compiler.targets)("reads the steady clock of %s, and calls no runtime", (target, context) => {
    need(context, compiler.missing);
    const file = source(
      "omp.h",
      "KERNEL(now) { *(double*)out = omp_get_wtime(); }",
      "KERNEL(tick) { *(double*)out = omp_get_wtick(); }",
    );
    // Clang 15 may have no OpenMP header, and its host pass then needs the two declared.
    const declared = scratchFile("declared.h", "double omp_get_wtime(void), omp_get_wtick(void);");
    const assembly = compiler.assembly(file, target, ["-include", declared]);
    for (const name of ["now", "tick"]) {
      const code = instructionsOf(assembly, name).join("\n");
      expect(code).toContain(counterFor(targetNamed(target), "device").instruction);
      expect(code).not.toMatch(/omp_get_w|clock64|s_memtime|SHADER_CYCLES/);
    }
  });
});

describe("<kclock/opencl.h>", { tags: "full" }, () => {
  const standard = () =>
    source(
      "opencl.h",
      ...clockScopes.flatMap((scope) => [
        `#if defined(cl_khr_kernel_clock) && defined(__opencl_c_kernel_clock_scope_${scope})`,
        `KERNEL(read_${scope}) { out[0] = clock_read_${scope}(); out[1] = clock_read_hilo_${scope}().y; }`,
        "#endif",
      ]),
    );

  describe.for(named(/OpenCL/))("on $name", (compiler) => {
    test.for(compiler.targets)("has the functions and macros of the scopes of %s", (target, context) => {
      need(context, compiler.missing);
      // Clang 22 declares the functions for some targets under OpenCL C 3.0, and defines them for none.
      const assembly = compiler.assembly(standard(), target, [
        "-cl-std=CL3.0",
        "-Xclang",
        "-cl-ext=+__opencl_c_fp64",
      ]);
      expect(assembly).not.toContain("clock_read");
      for (const scope of clockScopes) {
        const counter = counterFor(targetNamed(target), scope);
        if (counter)
          expect(instructionsOf(assembly, `read_${scope}`).join().toLowerCase()).toContain(
            counter.instruction.toLowerCase(),
          );
        else expect(assembly).not.toContain(`read_${scope}`);
      }
    });
  });

  test.for(["CL1.2", "CL3.0"])("becomes valid SPIR-V with OpReadClockKHR, from %s", (version, context) => {
    need(context, missingCommand("clang-22") || newTools.missing);
    const ir = compiled([
      "clang-22",
      "-xcl",
      `-cl-std=${version}`,
      "--target=spirv64v1.2",
      "-O3",
      "-S",
      "-emit-llvm",
      includeFlag,
      standard(),
    ]);
    const module = compiled(["llc-22", "--spirv-ext=+SPV_KHR_shader_clock", "-filetype=obj", ir]);
    newTools.validate(module, "spv1.2");
    expect(newTools.disassemble(module).match(/OpReadClockKHR/g)).toHaveLength(6);
  });
});

describeEach("kclock.glsl, with %s", toolchains, (tools) => {
  const using = (expression) =>
    glsl(`layout(binding = 0) buffer B { uint word; };\nvoid main() { word = uint(${expression}); }`);
  const capabilitiesOf = (expression) => {
    const module = tools.compile(using(expression));
    tools.validate(module, "vulkan1.0");
    return tools
      .disassemble(module)
      .match(/(?<=OpCapability )\w+/g)
      .sort();
  };

  test("a shader gets only the capabilities that it uses", () => {
    expect(capabilitiesOf("1")).toEqual(["Shader"]);
    expect(capabilitiesOf("kc_clock_hilo_device().x")).toEqual(["Shader", "ShaderClockKHR"]);
    expect(capabilitiesOf("kc_clock_sub_group()")).toEqual(["Int64", "Shader", "ShaderClockKHR"]);
  });

  test("each scope is the table's, and two reads stay two when optimised", () => {
    const vulkan = targetNamed("vulkan");
    for (const [scope, operand] of [
      ["sub_group", 3],
      ["device", 1],
    ]) {
      const name = scope.toUpperCase();
      const check = `float[KC_HAS_CLOCK_${name} == 1 && KC_CLOCK_${name}_BITS == ${counterFor(vulkan, scope).widthBits} ? 1 : -1](0)[0]`;
      const module = tools.optimise(
        tools.compile(
          using(`${check} + uint(kc_elapsed_${scope}(kc_clock_${scope}(), kc_clock_${scope}()))`),
        ),
      );
      tools.validate(module, "vulkan1.0");
      expect(
        tools.disassemble(module).match(new RegExp(`OpReadClockKHR %ulong %uint_${operand}`, "g")),
      ).toHaveLength(2);
    }
  });

  test("the scope that Vulkan lacks is an error that says so", () => {
    expect(counterFor(targetNamed("vulkan"), "work_group")).toBeNull();
    expect(() => tools.compile(using("kc_clock_work_group()"))).toThrow(
      "Vulkan_has_no_clock_of_work_group_scope",
    );
  });
});
