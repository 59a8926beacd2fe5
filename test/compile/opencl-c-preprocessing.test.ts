/** How the OpenCL C editor preprocesses a source. */

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { macroCacheKey } from "../../src/launchers/opencl/macros.ts";
import { clang, compiled, header } from "../support/opencl/edited.ts";
import { allSites, edit } from "../support/opencl/sources.ts";
import { execute, missingCommand, need, scratch } from "../support/tools.ts";

beforeEach((context) => need(context, missingCommand("clang-15")));
afterEach(() => vi.unstubAllEnvs());

describe("preprocessing", () => {
  const clean = `${header}#define TWICE(x) \\\n  (2 * (x))\n// cafe\nkernel void k(global int* out) {\n  KC_BEGIN("z");\n  *out = TWICE(__LINE__);\n  KC_END("z");\n}\n`;

  test.for([
    ["a byte-order mark", Buffer.from(`\ufeff${clean}`)],
    ["CRLF", Buffer.from(clean.replaceAll("\n", "\r\n"))],
    ["a Latin-1 comment", Buffer.from(clean.replace("cafe", "café"), "latin1")],
    ["a final NUL", Buffer.from(`${clean}\0`)],
    ["no final newline", Buffer.from(clean.trimEnd())],
  ] as const)("of a source with %s gives what a clean one does", async ([, code]) => {
    const [expected, actual] = [await compiled(clean), await compiled(code)];
    expect(Buffer.from(actual.program.code).toString("latin1")).toBe(
      Buffer.from(expected.program.code).toString("latin1"),
    );
    expect(actual.sites).toEqual([{ name: "z", kind: "zone", file: "program.cl", line: 6 }]);
    expect(actual.sources[0].text.replace("é", "e").trimEnd()).toBe(clean.trimEnd());
  });

  test("follows the device's macros, the options, included files and embedded headers", async () => {
    const directory = scratch();
    writeFileSync(
      join(directory, "disk.h"),
      "#define WIDE cl_wide\n#if WIDE > 2\nvoid f(int n) {\nwhile (n--) {} }\n#endif\n",
    );
    const headers = [{ name: "in/memory.h", code: Buffer.from("\nvoid g(void) { barrier(0); }") }];
    const { sites, sources } = await compiled(
      '#include "disk.h"\n#include <in/memory.h>\n#if defined cl_khr_fp64 || !GIVEN\n#error\n#endif\nkernel void k(int n) { f(n); g(); }',
      { directory, headers, options: "-I. -DGIVEN", macros: { cl_wide: "3" } },
    );
    expect(sites.map(({ file, line }) => `${file}:${line}`)).toEqual([
      "program.cl:6",
      "./disk.h:4",
      "program.cl:6",
      "in/memory.h:2",
    ]);
    expect(sources.map(({ file }) => file).sort()).toEqual(["./disk.h", "in/memory.h", "program.cl"]);
  });

  test.for(["FAST", "true && !false", "0xFFFFFFFFFFFFFFFF + 1 > 0"])(
    "holds `#if %s` true, as OpenCL C does",
    async (condition) => {
      await compiled(`#define FAST true\n#if ${condition}\nkernel void k(void) {}\n#endif`);
    },
  );

  test("leaves OpenCL's predefined macros to the driver", async () => {
    const { program } = await compiled(
      "kernel void k(global int* out) { *out = __ENDIAN_LITTLE__ + CL_VERSION_3_0; }",
    );
    expect(Buffer.from(program.code).toString()).toContain("__ENDIAN_LITTLE__ + CL_VERSION_3_0");
  });

  describe("of a name that several headers have", () => {
    const [one, two] = ["#define V 1\n", "#define V 2\n"];
    const nested = '#include "v.h"\n';
    const including = (name: string, files: Record<string, string>, embedded?: string) => {
      const directory = scratch();
      for (const [file, text] of Object.entries(files)) {
        mkdirSync(dirname(join(directory, file)), { recursive: true });
        writeFileSync(join(directory, file), text);
      }
      const headers = embedded ? [{ name: "cfg.h", code: Buffer.from(embedded) }] : [];
      const code = `#define NAME ${name}\n#include NAME\nkernel void k(global int* out) { *out = V; }`;
      return compiled(code, { directory, headers, options: "-Ia -Ib" });
    };

    test.for([
      ['"cfg.h"', { "cfg.h": two }, one],
      ['"cfg.h"', { "cfg.h": two, "a/cfg.h": one }, undefined],
      ["<cfg.h>", { "cfg.h": two, "b/cfg.h": one }, undefined],
      ["<cfg.h>", { "cfg.h": nested, "a/cfg.h": nested, "v.h": two, "a/v.h": one }, undefined],
    ] as const)("refuses it if drivers may choose differently (%#)", async ([name, files, embedded]) => {
      await expect(including(name, files, embedded)).rejects.toThrow(/\.h could be .* or .*, which differ/);
    });

    test.for([
      [{ "cfg.h": one }, one],
      [{ "cfg.h": one, "a/cfg.h": one }, undefined],
      [{ "a/cfg.h": one, "b/cfg.h": two }, undefined],
      [{ "a/cfg.h": nested, "a/v.h": one, "v.h": two }, undefined],
    ] as const)("takes what every driver would (%#)", async ([files, embedded]) => {
      expect((await including('"cfg.h"', files, embedded)).ir).toContain("store i32 1,");
    });
  });

  test("makes a driver refuse the result if its macros are not those that it once told", async () => {
    const { code } = await edit("#if defined EXTRA || LEVEL > 1 || GIVEN\n#endif\nkernel void k(void) {}", {
      options: '-DGIVEN="1"',
      macros: { LEVEL: "1", GIVEN: "1", __OPENCL_C_VERSION__: "200", __clang_major__: "15" },
      checksMacros: true,
    });
    const differences = (...flags: string[]) =>
      execute(clang(code, ["-D__OPENCL_VERSION__=300", "-DGIVEN", ...flags])).stderr.match(/(?<=error: ).*/g);
    expect(differences("-DLEVEL=1")).toBeNull();
    expect(differences("-DLEVEL=1", "-DEXTRA")).toEqual([expect.stringContaining("EXTRA")]);
    expect(differences("-DLEVEL=2")).toEqual([expect.stringContaining("LEVEL")]);
    expect(differences()).toEqual([expect.stringContaining("LEVEL")]);
  });

  test("asks a device again under variables that can change its macros", () => {
    const keyUnder = (env: NodeJS.ProcessEnv) =>
      macroCacheKey({ key: "device", env, options: "", prelude: "" });
    for (const name of [
      "POCL_EXTRA_BUILD_FLAGS",
      "CL_CONFIG_CPU_TARGET_ARCH",
      "AMD_OCL_BUILD_OPTIONS_APPEND",
    ])
      expect(keyUnder({ [name]: "1" })).not.toBe(keyUnder({ [name]: "2" }));
    expect(keyUnder({ POCL_CACHE_DIR: "a", POCL_DEBUG: "1", HOME: "b" })).toBe(keyUnder({}));
    expect(keyUnder({ POCL_A: "1", POCL_B: "2" })).toBe(keyUnder({ POCL_B: "2", POCL_A: "1" }));
  });

  test("expands once, keeps the macros of pragmas, and keeps options away from the probes", async () => {
    const { ir } = await compiled(
      `#define HALF 3
      #define WIDTH (2 * HALF)
      #undef M_PI_F
      kernel void k(global int* out, int n, int M_PI_F) {
        #pragma OPENCL FP_CONTRACT OFF
        #pragma unroll WIDTH
        for (int i = 0; i < n; i++) if (((out[i]) == 0)) out[i] = base;
        printf("%s", __func__);
      }`.replace("kernel", "#undef base\nconstant int base = 1000;\n#define base (base + 234)\nkernel"),
      { options: "-O0 -Dbase=1 -Dstream=1 -Dbuffer=[ -Dnode=7" },
    );
    expect(ir).toContain('!{!"llvm.loop.unroll.count", i32 6}');
    expect(ir.match(/ add nsw i32 \S+, 234$/gm)).toHaveLength(1);
    expect(ir).toContain('c"k\\00"');
  });

  test("keeps the user's lines in the driver's errors", async () => {
    const { code } = await edit(
      "kernel void k(int n) {\n  while (n--)\n    oops = 1;\n}\nint f(void) { return oops; }",
      { choice: allSites, file: "blur.cl" },
    );
    expect(execute(clang(code, [])).stderr.match(/^\S+:\d+(?=:\d+: error)/gm)).toEqual([
      "blur.cl:3",
      "blur.cl:5",
    ]);
  });

  test("makes a driver refuse the result if it would have chosen other code", async () => {
    const code = (builtin: string) => `#if __has_builtin(${builtin})\n#endif\nkernel void k(void) {}`;
    await compiled(code("__builtin_expect"));
    const { stderr } = execute(clang((await edit(code("__builtin_ia32_pause"))).code, []));
    expect(stderr).toContain("the driver and Clang differ on __has_builtin(__builtin_ia32_pause)");
  });

  test("makes a driver refuse the result if it has a header that the source looked for in vain", async () => {
    const code = (name: string) => `#if __has_include(<${name}>)\n#endif\nkernel void k(void) {}`;
    await compiled(code("absent.h"));
    await compiled(code("given.h"), { headers: [{ name: "given.h", code: Buffer.alloc(0) }] });
    const { stderr } = execute(clang((await edit(code("stddef.h"))).code, []));
    expect(stderr).toContain("the driver and Clang differ on __has_include(<stddef.h>)");
  });

  test.for([
    ['\n#include "absent.h"', {}, "'absent.h' file not found (program.cl:2)"],
    [Buffer.from("kernel", "utf16le"), {}, "text in UTF-16"],
    ["", { options: "-cl-std=CLC++" }, "C++ for OpenCL"],
    ["", { options: "-D 1x" }, "-D 1x names no macro"],
    ["", { headers: [{ name: "../out.h", code: Buffer.alloc(0) }] }, "outside the include path"],
  ] as const)("refuses bad input (%#)", async ([code, options, message]) => {
    await expect(edit(code, options)).rejects.toThrow(message);
  });

  test("without Clang says how to get it", async () => {
    vi.stubEnv("KCLOCK_CLANG", "");
    vi.stubEnv("PATH", scratch());
    await expect(edit("")).rejects.toThrow("it is not on PATH; install Clang (Debian: clang)");
    vi.stubEnv("KCLOCK_CLANG", "/absent/clang");
    await expect(edit("")).rejects.toThrow("/absent/clang cannot be run");
  });
});
