/** Which sites the OpenCL C editor times, and how. */

import { beforeEach, describe, expect, test } from "vitest";
import { probeText } from "../../src/languages/opencl-c/clock-text.ts";
import { clang, compiled, header } from "../support/opencl/edited.ts";
import { pocl3 } from "../support/opencl/runtimes.ts";
import { edit, kernelIn, labelOfSite, macrosOn } from "../support/opencl/sources.ts";
import { missingCommand, need, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => need(context, missingCommand("clang-15")));

describe("on a CPU, a zone under a condition", () => {
  const declarations = `${header}
    typedef struct { int x, y; } Pair; typedef union { int whole; char parts[4]; } Word; typedef int* Pointer;
    constant int table[2] = {1, 2};
    int same(int a) { return a; }
    int sign_of(int a) { if (a < 0) return -1; return 1; }
    void set(int* a) { *a = get_local_id(0); }
    kernel void k(global int* out, const global int* restrict in, const global int* alias, int n, Pair pair) {
      const int id = get_local_id(0); int v = 0; local int shared;`;
  const getsBarriers = async (before: string, condition: string) => {
    const code = `${declarations} ${before} if (${condition}) { KC_BEGIN("z"); KC_END("z"); } }`;
    const { labels, reasons, ir } = await compiled(code, { choice: undefined });
    const hasBarriers = ir.includes("barrier");
    expect(labels).toEqual(["z"]);
    expect(reasons).toMatch(hasBarriers ? /^$/ : /^each work-item reads the clock itself at "z"/);
    return hasBarriers;
  };

  test.for([
    ["", "n > 3 && get_group_id(0) < get_num_groups(1)"],
    ["v = (n) * 2 + (int)(1.5f);", "min(v, pair.x)"],
    ["", "in[get_group_id(0)] + table[n]"],
    ["out[0] = same(id);", "same(n)"],
    ["for (int i = 0; i < id; i++) out[i] = 0; for (int i = 0; i < n; i++) v++;", "v"],
    ["{ int n = id; out[n] = 0; }", "n"],
    ["if (n < 0) return;", "n"],
  ])("is timed between barriers after `%s` if `%s`", async ([before, condition]) => {
    expect(await getsBarriers(before, condition)).toBe(true);
  });

  test.for([
    ["", "id == 0"],
    ["", "(id) - 1"],
    ["", "(id) * n"],
    ["", "sign_of(id - 1)"],
    ["", "atomic_inc(out)"],
    ["", "alias[0]"],
    ["", "in[id]"],
    ["", "shared"],
    ["if (id) v = 1;", "v"],
    ["id && v++;", "v"],
    ["for (; v < n; v++) if (out[id]) break;", "v"],
    ["set(&v);", "v"],
    ["set((Pointer)&v);", "v"],
    ["pair.y = id;", "pair.y"],
    ["int own[2] = {0, 0}; own[id & 1] = 1;", "own[0]"],
    ["Word word = {0}; set((int*)word.parts);", "word.whole"],
    ["int2 both = 0; both[n] = id;", "both.x"],
    ["({ if (id) v = 1; });", "v"],
    ["if (id > n) return;", "n"],
    ["if (id) goto skip; v = 1; skip:", "v"],
  ])("is timed by each work-item after `%s` if `%s`", async ([before, condition]) => {
    expect(await getsBarriers(before, condition)).toBe(false);
  });
});

test("a helper that one call reaches apart is parted for all, and sub-groups get no barrier", async () => {
  const code = `${header}void f(void) { KC_BEGIN("z"); KC_END("z"); }
    kernel void k(void) { f();
      get_local_id(0) ? f() : (void)0; }`;
  expect(await compiled(code)).toMatchObject({ labels: ["call:3", "z", "call:4"], apart: ["z", "call:4"] });
  const { labels, ir } = await compiled(code, { stream: "sub_group" });
  expect(labels).toEqual(["call:3", "z", "call:4"]);
  expect(ir).not.toContain("barrier");
});

test.for([
  [
    "ptx",
    ["--target=nvptx64-nvidia-nvcl", "-Xclang", "-target-feature", "-Xclang", "+ptx63", "-march=sm_70"],
    "activemask",
  ],
  ["amd", ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib"], "ds_bpermute"],
] as const)(
  "with the clock of %s, lanes are elected by the GPU's own instruction",
  async ([from, flags, word]) => {
    const source = `${header}kernel void k(void) { if (get_local_id(0) & 1) { KC_ZONE_WITH("odd", 1); } }`;
    const clocks = { cycle: "sub_group", steady: "device" } as const;
    const prelude = probeText({ from, scopes: ["device", "sub_group"], readsUnit: false }, clocks, 32);
    const { code } = await edit(source, {
      stream: "sub_group",
      electsLanes: true,
      timeline: true,
      clocks,
      prelude,
    });
    expect(succeed(["clang-15", ...flags, "-S", "-o", "-", scratchFile("k.cl", code)]).stdout).toContain(
      word,
    );
  },
);

test("where a GPU cannot choose a lane, the report says which visits it may lack", async () => {
  const code = `${header}kernel void k(void) { KC_ZONE("all"); if (get_local_id(0) & 1) { KC_ZONE("odd"); } }`;
  const { reasons } = await compiled(code, { stream: "sub_group" });
  expect(reasons).toMatch(/^lanes may part before "odd", .* a visit that lane 0 does not make is neither/);
});

test("on a CPU, a kernel is refused if some work-items may return before its own barrier", async () => {
  const code = (condition: string) => `void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }
    kernel void k(global int* sizes, int n) { if (${condition}) return; wait(); }`;
  const apart = await edit(code("get_global_id(0) >= n"));
  expect(apart.kernels.get("k")).toEqual({ refusal: expect.stringContaining("may return at program.cl:2") });
  expect(succeed(clang(apart.code, [])).stdout).toMatch(/spir_kernel void @k\(/);
  await compiled(code("get_global_id(0) >= n"), { stream: "sub_group" });
  await compiled(code("sizes[get_group_id(0)] == 0"));
});

test("an old PoCL gets barriers under few branches, and only plain ones", async () => {
  const zone = (name: string) => `{ KC_BEGIN("${name}"); KC_END("${name}"); }`;
  const code = `${header}kernel void k(global int* out, int n) {
    for (int i = 0; i < n; i++) { ${zone("turn")} if (i & 1) ${zone("odd")} }
    if (n > 9) { ${zone("parted")} if (get_local_id(0)) out[0]++; }
    ${[1, 2, 3, 4].map((value) => `if (n > ${value}) ${zone(`if${value}`)}`).join("")} ${zone("always")} }`;
  const { labels, apart } = await compiled(code, { choice: undefined, macros: macrosOn(pocl3) });
  expect(labels).toEqual(["turn", "odd", "parted", "if1", "if2", "if3", "if4", "always"]);
  expect(apart).toEqual(["odd", "parted", "if4"]);
});

test("each kernel has its own sites, and what others may call keeps its signature", async () => {
  const { program, ir, labels, reasons } = await compiled(
    `${header}int elsewhere(int); int helper(int x) { KC_BEGIN("z"); x++; KC_END("z"); return x; }
    kernel void k(global int* out) { *out = helper(elsewhere(1)); }
    __attribute__((reqd_work_group_size(8, 2, 1))) kernel void other(global int* out);
    kernel void other(global int* out) { KC_BEGIN("y"); *out = helper(2); KC_END("y"); }`,
    { isUnit: true },
  );
  expect([labels, kernelIn(program, "other").sites.map(labelOfSite)]).toEqual([
    ["call:3", "z"],
    ["y", "call:5", "z"],
  ]);
  expect(reasons).toBe("nothing is timed inside what another unit defines: elsewhere()");
  expect(ir).toMatch(/define dso_local spir_func i32 @helper\(i32[^,]*\)/);
  expect(ir.match(/(?<=define .*spir_kernel void @)\w+/g)).toEqual([
    "kclock_plain_k",
    "kclock_0_k",
    "kclock_plain_other",
    "kclock_1_other",
  ]);
  expect(ir).toMatch(/@kclock_1_other\(.*!reqd_work_group_size/);
});

test.for([
  ["static int calls; calls++;", "", "f() has a static variable"],
  ["local int t[2]; t[0] = 1;", "kernel", "f() is a kernel with local or constant variables"],
  ['printf("%s", __PRETTY_FUNCTION__);', "", "probes would change the function's name"],
  ["", "__attribute__((overloadable))", "f() is overloaded"],
  [
    "int (^block)(void) = ^{ return 1; }; block();",
    "",
    "f() cannot be edited: kclock cannot parse the code at program.cl:2",
  ],
])("a function with `%s` `%s` costs only its own zones", async ([body, qualifier, reason]) => {
  const { labels, reasons } = await compiled(
    `${header}${qualifier} void f(void) { ${body} KC_BEGIN("inner"); KC_END("inner"); }
    kernel void k(void) { KC_BEGIN("outer"); f(); KC_END("outer"); }`,
    { choice: undefined },
  );
  expect(labels).toEqual(["outer"]);
  expect(reasons).toContain(reason);
});

test.for([
  ["#define QUOTE(x) #x\n#define SPELL(x) QUOTE(x)", "sizeof SPELL(DIGITS)", '"6"'],
  ["#define QUOTE(x) #x", "sizeof QUOTE(DIGITS)", '"DIGITS"'],
  [
    "#define JOIN(a, b) a##b\n#define GLUE(a, b) JOIN(a, b)",
    "GLUE(1, DIGITS) + GLUE(DIGITS, .5f)",
    "16 + 6.5f",
  ],
  [
    "#define JOIN(a, b) a##b\n#define GLUE(a, b) JOIN(a, b)\n#define CAT(a, b) a##b\n#define TWO(b) CAT(2, b)\n#define WITH_6 TWO(RADIX)",
    "GLUE(WITH_, DIGITS) + OTHER",
    "22 + OTHER",
  ],
  [
    "#define QUOTE(x) #x\n#define SPELL(x) QUOTE(x)\n#define JOIN(a, b) a##b",
    "sizeof SPELL(JOIN(DIG, ITS))",
    '"6"',
  ],
  ["#define JOIN(a, b) a##b\n#define GLUE(a, b) JOIN(a, b)", "GLUE(1e-, DIGITS)", "1e-6"],
])(
  "a device's macro that only # or ## meets expands as in the driver: %#",
  async ([macros, value, expanded]) => {
    const { code } = await edit(`${macros}\nkernel void k(global float* out) { *out = ${value}; }`, {
      macros: { DIGITS: "6", RADIX: "2", OTHER: "9" },
    });
    expect(Buffer.from(code).toString()).toContain(`${expanded};`);
  },
);

test.for([
  ["global int total; kernel void k(void) { total++; }", false, true],
  ["global int total; kernel void k(void) { total++; }", true, false],
  ["kernel void k(void) { static global int total; total++; }", false, true],
  ["kernel void k(void) {}", false, false],
] as const)("`%s`, as a unit: %s, keeps its kernel to fall back on: %s", async ([source, isUnit, isKept]) => {
  const { code } = await edit(source, { isUnit });
  expect(Buffer.from(code).includes("kernel void k(")).toBe(isKept);
});

test("faulty markers are reported with their lines, and the other zones stay", async () => {
  const { labels, problems } =
    await compiled(`${header}kernel void k(constant char* name) { KC_BEGIN("größe" "\\x21");
    KC_END("größe!"); KC_END("laod");
    KC_BEGIN(name);
    KC_BEGIN("a"), KC_END("a"); }`);
  expect(labels).toEqual(["größe!"]);
  expect(problems.map(({ code, place }) => `${code} ${place.line}`)).toEqual([
    "bad-marker 4",
    "bad-marker 5",
    "bad-marker 5",
    "zone-never-begun 3",
  ]);
});

test.for([
  ["constant int table[1] = {1}; const sampler_t sampler = 0; int f(void); typedef int T;", false],
  ["global int counter;", true],
  ["constant int* global cursor;", true],
  ["void f(void) { static int calls; calls++; }", true],
] as const)("a program with `%s` has state: %s", async ([declarations, hasState]) => {
  expect((await compiled(`${declarations} kernel void k(void) {}`)).program.hasState).toBe(hasState);
});

test.for([
  ["*out = 1;", false],
  ['KC_BEGIN("zone"); *out = 1; KC_END("zone");', false],
  ["*out = kc_lane_id();", true],
  ["*out = sum(1);", true],
] as const)("a kernel that does `%s` uses sub-groups: %s", async ([statements, usesSubGroups]) => {
  const { program } = await compiled(`#define cl_intel_subgroups 1
    uint sub_group_reduce_add(uint), get_sub_group_id(void), get_sub_group_local_id(void), get_max_sub_group_size(void);
    #include <kclock/kclock.h>
    static inline uint sum(uint part) { return sub_group_reduce_add(part); }
    kernel void other(global uint* out) { *out = sum(2); }
    kernel void k(global uint* out) { ${statements} }`);
  expect([kernelIn(program, "k").usesSubGroups, program.usesSubGroups]).toEqual([usesSubGroups, true]);
});
