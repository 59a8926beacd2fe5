/** `lower` on LLVM IR, judged by what LLVM 15 and 22, and `ptxas`, make of the result. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { conda } from "../../scripts/tools.js";
import { clockScopes, counterFor, targetFamilies, targetNamed } from "../../src/clocks/targets.ts";
import { check, lower } from "../../src/lowering/clock-file.ts";
import {
  clangIr,
  count,
  dpcpp,
  llvmVersions,
  lowered,
  loweredText,
  missingLlvm,
  produce,
  spirv,
  spirvFromLlc,
  testModule,
} from "../support/header/lowering.ts";
import { execute, missingEnvironment, need, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => need(context, missingLlvm));

const triples = {
  nvptx: "nvptx64-nvidia-cuda",
  amdgcn: "amdgcn-amd-amdhsa",
  x86_64: "x86_64-linux-gnu",
  aarch64: "aarch64-linux-gnu",
  riscv64: "riscv64-linux-gnu",
};

const isGpu = (name) => /^(sm_|gfx)/.test(name);

const processorLists = new Map();

function knows(version, name) {
  if (!isGpu(name)) return true;
  const command = [`llc-${version}`, `-mtriple=${triples[targetNamed(name).architecture]}`, "-mcpu=help"];
  if (!processorLists.has(command.join())) processorLists.set(command.join(), execute(command).stderr);
  return processorLists.get(command.join()).includes(`  ${name} `);
}

function machine(name, triple = triples[targetNamed(name).architecture]) {
  return [`-mtriple=${triple}`, ...(isGpu(name) ? [`-mcpu=${name}`] : []), "-O3"];
}

/** `opt` is where a wrong attribute would merge two reads. */
function optimised(version, name, ir, triple?) {
  return succeed([`opt-${version}`, ...machine(name, triple), "-S"], { input: ir }).stdout;
}

function assembly(version, name, ir, triple?) {
  const input = optimised(version, name, ir, triple);
  return succeed([`llc-${version}`, ...machine(name, triple)], { input }).stdout;
}

/** The instructions of one function. */
function bodyOf(text, name) {
  const [, body] = new RegExp(`(?:^${name}:|\\b${name}\\()([^]*?)(?:-- End function|\\.Lfunc_end)`, "m").exec(
    text,
  );
  return body.split("\n").map((line) => line.trim());
}

const cuda = (tool) => join(conda.cuda.prefix, "bin", tool);
const ptxas = (name, ptx) =>
  produce("module.cubin", [cuda("ptxas"), `-arch=${name}`, scratchFile("module.ptx", ptx)]);

/** For each scope, a function that subtracts two reads which claim to be the same. */
function differences(scopes) {
  const difference = (scope) => `
    define i64 @${scope}() nounwind readnone {
      %begin = call i64 @clock_read_${scope}() readnone
      %words = call <2 x i32> @clock_read_hilo_${scope}() #0
      %end = bitcast <2 x i32> %words to i64
      %ticks = sub i64 %end, %begin
      ret i64 %ticks
    }
    declare i64 @clock_read_${scope}() #0
    declare <2 x i32> @clock_read_hilo_${scope}() #0`;
  return `${scopes.map(difference).join("\n")}\nattributes #0 = { nounwind readnone speculatable }\n`;
}

/** The ends of each family, and the processors on which LLVM's own builtins go wrong. */
const processors = [
  ...new Set([
    ...targetFamilies.flatMap(({ architecture, names }) =>
      architecture === "spirv" ? [] : [names[0], names.at(-1)],
    ),
    ..."sm_75 sm_90 sm_120 gfx803 gfx906 gfx90a gfx942 gfx1010 gfx1030".split(" "),
  ]),
];

describe.for(llvmVersions)("LLVM %i", (version) => {
  // LLVM 22 knows every processor, so none can be skipped by both.
  const known = (name) => version === 22 || (!missingLlvm && knows(version, name));

  test.for(processors.filter(known))("%s: two reads are the table's instruction, twice", (name) => {
    const target = targetNamed(name);
    const scopes = clockScopes.filter((scope) => counterFor(target, scope));
    const text = assembly(version, name, loweredText(differences(scopes), name));
    for (const scope of scopes) {
      const { instruction } = counterFor(target, scope);
      const body = bodyOf(text, scope);
      const reads = body.flatMap((line, index) =>
        line.toLowerCase().includes(instruction.toLowerCase()) ? index : [],
      );
      expect(reads, body.join("\n")).toHaveLength(2);
      if (!/^s_mem|^MSG/.test(instruction)) continue;
      // The reading arrives later, like a load.
      const rest = body.slice(
        reads[1] + 1,
        body.findIndex((line) => /^[sv]_sub/.test(line)),
      );
      expect(rest.join("\n")).toMatch(/s_waitcnt.* lgkmcnt\(0\)|s_wait_kmcnt 0x0/);
    }
  });

  test.for(["sm_75", "gfx906", "gfx1100"])("%s: a scope given at run time picks its counter", (name) => {
    const ir = loweredText(
      `declare i64 @_Z20__spirv_ReadClockKHRi(i32)
       define i64 @any(i32 %scope) {
         %reading = call i64 @_Z20__spirv_ReadClockKHRi(i32 %scope)
         ret i64 %reading
       }
       ${clockScopes.map((scope, index) => `define i64 @${scope}() { %r = call i64 @any(i32 ${3 - index}) ret i64 %r }`).join("\n")}`,
      name,
    );
    const text = assembly(version, name, ir);
    const instructions = clockScopes.map((scope) => counterFor(targetNamed(name), scope).instruction);
    const readBy = (caller) =>
      new Set(instructions.filter((each) => bodyOf(text, caller).join().includes(each)));
    expect(readBy("any")).toEqual(new Set(instructions));
    expect(clockScopes.map(readBy)).toEqual(instructions.map((each) => new Set([each])));
  });

  test("two calls of a wrapper stay two, though an optimiser had found it pure", () => {
    const source = scratchFile(
      "wrapper.c",
      `__attribute__((const)) unsigned long clock_read_device(void);
       __attribute__((noinline)) unsigned long inner(void) { return clock_read_device(); }
       __attribute__((noinline)) unsigned long outer(void) { return inner() + 1; }
       __attribute__((noinline)) int pure(int x) { return x * x; }`,
    );
    const twice = `define i64 @twice() { %a = call i64 @outer() %b = call i64 @outer() %c = sub i64 %b, %a ret i64 %c }`;
    const ir = `${readFileSync(clangIr(version, source, "--target=x86_64-linux-gnu", "-O2"))}\n${twice}\n`;
    const calls = (text) => count(bodyOf(assembly(version, "x86_64", text), "twice").join(), "outer");
    expect([calls(ir), calls(loweredText(ir, "x86_64"))]).toEqual([0, 2]);
    const definitionOfPure = (text) => /^define .*@pure.*/m.exec(text)[0];
    expect(definitionOfPure(loweredText(ir, "x86_64"))).toBe(definitionOfPure(ir));
    // LLVM's comment above a function must not go on listing them.
    expect(loweredText(ir, "x86_64")).not.toMatch(/(readnone|memory\(none\)).*\ndefine .*@outer/);
  });

  test.for(["x86_64", "opencl"])("%s: a link-time summary and use-list orders do not go stale", (name) => {
    const source = scratchFile(
      "twice.c",
      `unsigned long clock_read_device(void), __spirv_ReadClockKHR(int);
       unsigned long twice(void) { return clock_read_device() - clock_read_device(); }
       unsigned long scoped(int scope) { return __spirv_ReadClockKHR(scope) * scope + clock_read_device(); }`,
    );
    const bitcode = produce("twice.bc", [`clang-${version}`, "-O2", "-flto=thin", "-c", source]);
    const ir = readFileSync(produce("twice.ll", [`llvm-dis-${version}`, bitcode]), "utf8")
      .replace(/ret i64 %\d+\n(?!.*define)/s, "$&  uselistorder i32 %0, { 1, 0 }\n")
      .concat("uselistorder ptr @clock_read_device, { 2, 0, 1 }\n");
    expect(ir).toContain('gv: (name: "clock_read_device")');
    for (const input of [ir, loweredText(ir, name)]) produce("twice.bc", [`llvm-as-${version}`], { input });
    const withoutClocks = ir.replace(/clock_read_device|__spirv_ReadClockKHR/g, "own_$&");
    expect(loweredText(withoutClocks, name)).toBe(withoutClocks);
  });

  test.for([
    ["sm_75", ["--target=nvptx64", "-march=sm_75"]],
    ["gfx1100", ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-nogpulib"]],
  ])("%s: Clang's optimised OpenCL kernel keeps its reads and debug information", ([name, flags]) => {
    const original = clangIr(version, testModule("readings.cl"), ...flags, "-cl-std=CL2.0", "-O2", "-g");
    const calls = readFileSync(original, "utf8").match(/ call .*clock_read/g).length;
    // LLVM drops faulty debug information with only a warning.
    const { stdout, stderr } = succeed([
      `llc-${version}`,
      "-O0",
      `-mcpu=${name}`,
      lowered(original, name),
      "-o",
      "-",
    ]);
    expect(stderr).toBe("");
    const instructions = new Set(
      clockScopes.map((scope) => counterFor(targetNamed(name), scope).instruction),
    );
    expect([...instructions].reduce((sum, each) => sum + count(stdout, each), 0)).toBe(calls);
  });

  test("awkward text is read as LLVM reads it", () => {
    const text = assembly(version, "x86_64", readFileSync(lowered(testModule("awkward.ll"), "x86_64")));
    const reads = (name) => count(bodyOf(text, name).join(), "rdtsc");
    expect(['"one line"', "numbered", "invoking", "clock_read_sub_group"].map(reads)).toEqual([1, 2, 1, 0]);
    expect(text).toContain('"; call i64 @clock_read_device() {"');
    expect(bodyOf(text, "numbered").join()).toContain("_Z17clock_read_devicei");
  });
});

test.for(["sm_75", "sm_90", "sm_120"])("%s: ptxas keeps both reads of each scope", (name, context) => {
  need(context, missingEnvironment(conda.cuda));
  const kernel = `define ptx_kernel void @kernel(ptr %out) {
    ${clockScopes.map((scope) => `%${scope} = call i64 @${scope}() store volatile i64 %${scope}, ptr %out`).join("\n")}
    ret void
  }`;
  const ir = loweredText(differences(clockScopes) + kernel, name);
  const code = succeed([cuda("nvdisasm"), ptxas(name, assembly(22, name, ir))]).stdout;
  expect([count(code, "SR_CLOCKLO"), count(code, "SR_GLOBALTIMERLO")]).toEqual([4, 2]);
});

test("DPC++'s IR becomes OpReadClockKHR, also where it is not optimised", (context) => {
  need(context, missingEnvironment(conda.intel) || spirv.missing);
  const irOf = (...flags) =>
    produce("sycl.ll", ["llvm-dis-22", dpcpp(testModule("sycl-clock.cpp"), "llvmir", ...flags)]);
  const text = spirv.disassemble(spirvFromLlc(lowered(irOf("-O2"), "opencl")));
  expect(text.match(/OpReadClockKHR.*/g)).toEqual(
    [1, 2, 3].map((scope) => `OpReadClockKHR %ulong %uint_${scope}`),
  );

  const unoptimised = irOf("-O0", "-g");
  expect(check(readFileSync(unoptimised), { target: "opencl" }).reads).toMatchObject([{ scope: null }]);
  for (const target of ["opencl", "sm_90"]) {
    expect(succeed(["llvm-as-22", lowered(unoptimised, target), "-o", "/dev/null"]).stderr).toBe("");
  }
});

describe("the retired PTX intrinsics", () => {
  const dimensions = ["tid", "ntid", "ctaid", "nctaid"].flatMap((name) =>
    [..."xyzw"].map((axis) => `${name}.${axis}`),
  );
  const masks = ["eq", "le", "lt", "ge", "gt"].map((relation) => `lanemask.${relation}`);
  const others = "laneid warpid nwarpid smid nsmid gridid clock clock64 pm0 pm1 pm2 pm3".split(" ");
  const all = [...dimensions, ...masks, ...others];

  /** Stores each register in turn. The declarations are as programs of that time had them. */
  function reading(registers, { convention = "", barrier = false, pointer = "i32*", attributes = "" } = {}) {
    const typeOf = (register) => (register === "clock64" ? "i64" : "i32");
    const store = (register, index) => `
      %v${index} = call ${typeOf(register)} @llvm.ptx.read.${register}()
      %w${index} = ${register === "clock64" ? "trunc" : "bitcast"} ${typeOf(register)} %v${index} to i32
      %p${index} = getelementptr i32, ${pointer} %out, i32 ${index}
      store volatile i32 %w${index}, ${pointer} %p${index}`;
    const declare = (register) =>
      `declare ${typeOf(register)} @llvm.ptx.read.${register}() nounwind readnone`;
    return `define ${convention} void @registers(${pointer} %out) ${attributes} {
      ${registers.map(store).join("")}
      ${barrier ? "call void @llvm.ptx.bar.sync(i32 1)" : ""}
      ret void
    }
    ${[...new Set(registers)].map(declare).join("\n")}
    declare void @llvm.ptx.bar.sync(i32)\n`;
  }

  const hasMeaning = (name) => (register) => check(reading([register]), { target: name }).passed;

  describe.for(llvmVersions)("LLVM %i", (version) => {
    test.for(["nvptx", "nvptx64"])("all 34 become %s code", (triple, context) => {
      expect(all).toHaveLength(33);
      const ir = loweredText(reading(all, { convention: "ptx_kernel", barrier: true }), "sm_75");
      const ptx = assembly(version, "sm_75", ir, `${triple}-nvidia-cuda`);
      for (const register of all.filter((each) => !each.endsWith(".w"))) {
        expect(ptx).toContain(`%${register.replace("lanemask.", "lanemask_")};`);
      }
      expect(ptx).toMatch(/bar\.sync\s+1;/);
      if (triple === "nvptx") return;
      need(context, missingEnvironment(conda.cuda));
      ptxas("sm_75", ptx);
    });

    test.for(["smid", "warpid", "clock", "clock64", "pm0"])("two reads of %s stay two", (register) => {
      const ptx = assembly(version, "sm_75", loweredText(reading([register, register]), "sm_75"));
      expect(count(ptx, `%${register};`)).toBe(2);
    });

    test.for(["sm_75", "gfx90a"])("%s: a wrapper of the barrier is not copied into branches", (name) => {
      const ir = `declare void @llvm.ptx.bar.sync(i32)
        define void @inner()noinline { call void @llvm.ptx.bar.sync(i32 0) ret void }
        define void @outer() unnamed_addr addrspace(0) noinline nosync { call void @inner() ret void }
        define void @branching(i1 %isFirst, i32* %out) {
          br i1 %isFirst, label %before, label %all
        before:
          store volatile i32 1, i32* %out
          br label %all
        all:
          call void @outer()
          br i1 %isFirst, label %after, label %end
        after:
          store volatile i32 2, i32* %out
          br label %end
        end:
          ret void
        }`;
      expect(count(optimised(version, name, loweredText(ir, name)), "call void @outer")).toBe(1);
    });

    const amd =
      version === 15
        ? ["gfx700", "gfx90a", "gfx1100"]
        : ["gfx803", "gfx942", "gfx1030", "gfx1201", "gfx1250"];
    test.for(amd)("%s: those with a meaning compile, with either kind of pointer", (name) => {
      for (const pointer of ["i32 addrspace(1)*", "ptr addrspace(1)"]) {
        const registers = all.filter(hasMeaning(name));
        const ir = loweredText(
          reading(registers, { convention: "amdgpu_kernel", barrier: true, pointer }),
          name,
        );
        const text = assembly(version, name, ir);
        expect(text).toMatch(/s_barrier/);
        expect(text).toContain(".amdhsa_user_sgpr_dispatch_ptr 1");
        expect(text).not.toContain("llvm.ptx");
      }
    });
  });

  test.for(["gfx1200", "gfx1201", "gfx1250"])("on %s, smid asks for the engine by a message", (name) => {
    const text = assembly(
      22,
      name,
      loweredText(reading(["smid"], { convention: "amdgpu_kernel", pointer: "ptr addrspace(1)" }), name),
    );
    expect(text).toMatch(/s_sendmsg_rtn_b32 .*MSG_RTN_GET_SE_AID_ID/);
    expect(text.match(/(?<=s_getreg_b32 .*hwreg\(\w+, )\d+, \d+/g).sort()).toEqual(["10, 4", "16, 1"]);
  });

  test("each target refuses just those that it has no counterpart of", () => {
    const refused = (name) => all.filter((register) => !hasMeaning(name)(register));
    const nvidiaOnly = ["warpid", "nwarpid", "pm0", "pm1", "pm2", "pm3"];
    expect(refused("sm_90")).toEqual([]);
    expect(refused("gfx1100")).toEqual(nvidiaOnly);
    expect(refused("gfx90a")).toEqual([...masks, ...nvidiaOnly]);
    expect(refused("gfx1201")).toEqual(nvidiaOnly);
    for (const name of ["x86_64", "aarch64", "riscv64", "opencl"]) {
      expect(all.filter(hasMeaning(name))).toEqual(["clock", "clock64"]);
    }
    const wide = reading(["lanemask.eq"], { attributes: '"target-features"="+wavefrontsize64"' });
    expect(() => lower(wide, { target: "gfx1100" })).toThrow(/32 bits cannot hold 64 lanes \(line 3\)/);
    expect(lower(reading(["laneid"]), { target: "gfx90a" }).warnings[0].message).toContain("runs up to 63");
  });

  test.for([0, 5, 31])("on AMD, the sizes, and the masks of lane %i, have the right values", (lane) => {
    const sizes = dimensions.filter((register) => /^n.*[xyz]$/.test(register));
    const ir = loweredText(reading([...sizes, "laneid", ...masks]), "gfx1100").replace(
      /llvm\.amdgcn\.(\w+)\.(\w+)/g,
      "amd_$1_$2",
    );
    const sources = [scratchFile("registers.ll", ir), testModule("amd-stand-ins.c")];
    const values = succeed([produce("registers", ["clang-22", "-w", ...sources]), lane]).stdout;
    const [bit, every] = [2 ** lane, 2 ** 32 - 1];
    expect(values.trimEnd().split("\n").map(Number)).toEqual([
      ...[256, 3, 1, 2 ** 24, 4, 1, lane],
      ...[bit, 2 * bit - 1, bit - 1, every - (bit - 1), every - (2 * bit - 1)],
    ]);
  });

  test("on AMD, a kernel that promised to need no ids gets them", () => {
    const attributes = '"amdgpu-no-workitem-id-y" "amdgpu-no-dispatch-ptr"';
    const ir = loweredText(
      reading(["tid.y", "ntid.x"], { convention: "amdgpu_kernel", attributes }),
      "gfx90a",
    );
    const text = succeed(["llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"], { input: ir }).stdout;
    expect(text).toContain(".amdhsa_user_sgpr_dispatch_ptr 1");
    expect(text).toMatch(/\.amdhsa_system_vgpr_workitem_id [12]/);
  });
});
