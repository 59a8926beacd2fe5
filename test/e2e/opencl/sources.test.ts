/** Sources on which our Clang and a driver could disagree: each gives the results that it gives alone. */

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { intelCpu, onEachRuntime, openclRuntimes, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import {
  built,
  describeEach,
  execute,
  kclock,
  need,
  reportOf,
  scratch,
  scratchFile,
} from "../../support/tools.ts";

/** `k` writes up to 16 results. */
const kernel = (body: string, before = "") => `${before}\nkernel void k(global ulong* out) {\n${body}\n}\n`;
const whether = (condition: string) => `#if ${condition}\n*out++ = 1;\n#else\n*out++ = 2;\n#endif\n`;
const spelling = `
#define QUOTE(x) #x
#define SPELL(x) QUOTE(x)
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)`;

function compared(runtime, { source, options = "", files = {}, env: more = {} }) {
  const cwd = scratch();
  for (const [name, text] of Object.entries({ ...files, "k.cl": source })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const command = [built("opencl-host", "-lOpenCL"), "k.cl", "k", options, "16", "1", "1"];
  const env = { ...runtime.env, ...more };
  const alone = execute(command, { cwd, env });
  expect(alone.status, alone.stderr).toBe(0);
  const recorded = kclock(["record", "--", ...command], { cwd, env });
  expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, alone.stdout]);
  const { kernels, skipped } = reportOf(join(cwd, "trace.kct"));
  const outcome = skipped.at(0)?.reason ?? (kernels.at(0)?.groups === 1 && "recorded");
  return { results: alone.stdout.split("\n").map(Number), outcome };
}

const featureTests = kernel(
  [
    ...["HAVE(__builtin_elementwise_fma)", "HAVE(__builtin_expect)", "HAVE(__builtin_ia32_pause)"],
    ...["JOIN(__has_, builtin)(__builtin_clzg)", "HAVE(JOIN(__builtin_, popcountg))", "__has_attribute(NEW)"],
    ...["__has_extension(c_countof)", "__has_feature(c_atomic)", "__is_target_arch(x86_64)"],
    "__is_identifier(__typeof_unqual__)",
  ]
    .map(whether)
    .join("")
    .concat("*out++ = HAVE(__builtin_elementwise_pow);"),
  `${spelling}
#define NEW counted_by
#ifdef __has_builtin
#define HAVE(name) __has_builtin(name)
#else
#define HAVE(name) 0
#endif`,
);

const editable = {
  "options with blanks and quotes, spelled, joined and counted": {
    source: kernel(
      `*out++ = SUM * 2; *out++ = sizeof SPELL(PAIR); *out++ = LETTER; *out++ = TWICE; *out++ = SQUARE(3);
      *out++ = sizeof SPELL(INT_MAX); *out++ = JOIN(1, FLT_DIG);
      *out++ = __COUNTER__; *out++ = __COUNTER__; *out++ = sizeof __DATE__ + sizeof __TIME__;
      #define LATE 1
      *out++ = __LINE__ + LATE;
      #pragma push_macro("LATE")
      #undef LATE
      #define LATE \\
        20
      *out++ = __LINE__ + LATE;
      _Pragma("pop_macro(\\"LATE\\")")
      *out++ = LATE + sizeof "é\\"\\n";
      _Pragma("unroll") for (int i = 0; i < 2; i++) *out += i;
      out++;
      ${whether("__OPENCL_C_VERSION__ == 110 && defined __FAST_RELAXED_MATH__")}`,
      `#pragma OPENCL FP_CONTRACT OFF // as written\n${spelling}`,
    ),
    options: `-DSUM="1 + 2" -D "PAIR=x y" -DLETTER='c' -DUNUSED=\\"s\\" -DTWICE=1 -DTWICE=2 -DSQUARE(x)=x*x -cl-std=CL1.1 -cl-fast-relaxed-math`,
  },
  "macros that change inside parentheses, and after one that a condition leaves out": {
    source: kernel(
      `*out++ = difference(5, 3);
      #if 1
      #define A 1
      #else
      1) never finished
      #endif
      *out++ = A;
      #define B 2
      *out++ = B;
      #define B 3
      *out++ = B;`,
      `#define PARAMETERS X(int, a), X(int, b)
      int difference(
      #define X(type, name) type name
      PARAMETERS
      #undef X
      ) { return a - b; }`,
    ),
  },
  "headers, in every way that they are found and left out": {
    source: kernel(
      `*out++ = sum(
        #include "numbers.h"
        #define LAST 3
        LAST);
      *out++ = line(); *out++ = BESIDE; *out++ = sizeof NAME;`,
      `${spelling}
      #include SPELL(FOLDER/a.h)
      #include <a.h> // again
      #include "once.h"
      #  include "once.h"
      #if 0
      #include "absent.h"
      it's not ( even C
      #elif /* a comment
        that goes on */ 1
      #define NAME "x"
      #endif`,
    ),
    options: "-I inc -DFOLDER=inc",
    files: {
      "inc/a.h": `\ufeff#ifndef A\r\n#define A\r\n#include "deep/b.h"\r\nint line(void) { return __LINE__; }\r\n#endif`,
      "inc/deep/b.h": '#if __has_include("c.h")\n#define BESIDE 1\n#else\n#define BESIDE 2\n#endif\n',
      "inc/deep/c.h": "",
      "once.h": Buffer.from(
        "#pragma once\n// caf\xe9\nint sum(int a, int b, int c) { return a + b + c; }\n",
        "latin1",
      ),
      "numbers.h": "1, 2,",
    },
  },
};

/** Each would give another result if Clang's reading were trusted. With what the reason must show. */
const doubtful = {
  "a macro of the device with parameters, spelled out": [
    kernel("*out = sizeof SPELL(as_float(1));", spelling),
    "as_float",
  ],
  "the name of the file": [kernel("*out = sizeof __FILE__;"), "own name for the file"],
  "the name of a header": [kernel('*out =\n#include "name.h"\n;'), "own name for the file"],
  "a macro of the device whose name is joined, and then joined to more": [
    kernel("int x6 = 1, xFLT_DIG = 2; *out = JOIN(x, PASTE(FLT_, DIG));", spelling),
    "=x6",
  ],
  "a macro of the device that a pragma brings back": [
    kernel(
      "*out = M_PI_F;",
      '#pragma push_macro("M_PI_F")\n#undef M_PI_F\nconstant int M_PI_F = 7;\n#pragma pop_macro("M_PI_F")',
    ),
    "M_PI_F",
  ],
};

onEachRuntime((runtime) => {
  test("the driver answers feature tests, also wrapped and joined ones", () => {
    const { results, outcome } = compared(runtime, { source: featureTests });
    expect([results[0], results[1], outcome]).toEqual([runtime === pocl3 ? 2 : 1, 1, "recorded"]);
  });

  test.for(Object.entries(editable))("is recorded: %s", ([, program]) => {
    expect(compared(runtime, program).outcome).toBe("recorded");
  });

  const isTried = runtime === openclRuntimes[0] || process.env.KCLOCK_LONG_TESTS;
  test.runIf(isTried).for(Object.entries(doubtful))(
    "runs as it is, with the difference: %s",
    ([, [source, words]]) => {
      expect(compared(runtime, { source, files: { "name.h": "sizeof __FILE__" } }).outcome).toMatch(
        new RegExp(`driver's preprocessor makes .*${words}`),
      );
    },
  );
});

test("a kernel that asks the compiler for its own name runs as it is", (context) => {
  need(context, pocl3.missing);
  const { outcome } = compared(pocl3, { source: kernel("*out = __builtin_FUNCTION()[1];") });
  expect(outcome).toContain("__builtin_FUNCTION");
});

test("a file that run is given may use its own name, and look for a header beside it", (context) => {
  need(context, pocl3.missing);
  const file = scratchFile("k.cl", kernel(`${whether('__has_include("k.cl")')}*out = sizeof __FILE__;`));
  const [trace, saved] = [scratchFile("trace.kct"), scratchFile("out.bin")];
  const options = ["--group-size", "1", "--arg", "u64[2]=0", "--save", `0=${saved}`];
  expect(kclock(["run", file, "-o", trace, ...options], { env: pocl3.env }).status).toBe(0);
  expect([reportOf(trace).skipped, readFileSync(saved)]).toEqual([
    [],
    Buffer.from(BigUint64Array.of(1n, BigInt(file.length + 1)).buffer),
  ]);
});

describeEach("%s", [pocl3, pocl7], (runtime) => {
  test("adds options from the environment, which override the program's", () => {
    const { results, outcome } = compared(runtime, {
      source: kernel(
        `*out++ = N; *out++ = sizeof SPELL(TWICE(N)); LEAVE; *out = 1;`,
        `${spelling}\n#include <more.h>`,
      ),
      options: "-DN=1",
      files: { "extra/more.h": "" },
      env: { POCL_EXTRA_BUILD_FLAGS: "-DN=22 -DTWICE(x)=x+x -DLEAVE=return -Iextra" },
    });
    expect([results.slice(0, 3), outcome]).toEqual([[22, 6, 0], "recorded"]);
  });
});

test.for([
  ["in quotes", whether('__has_include("opencl-c.h")')],
  ["through a macro", `#define HAVE(name) __has_include(name)\n${whether("HAVE(<opencl-c.h>)")}`],
  [
    "for a pragma alone",
    '#if __has_include("opencl-c.h")\n#pragma OPENCL FP_CONTRACT OFF\n#endif\n*out = 1;',
  ],
  ["for another header alone", '*out = 1\n#if __has_include("opencl-c.h")\n#include "more.h"\n#endif\n*1;'],
])(
  "a source that looks for a header of the driver's own runs as it is: %s",
  { tags: "full" },
  ([, body], context) => {
    need(context, intelCpu.missing);
    const { results, outcome } = compared(intelCpu, { source: kernel(body), files: { "more.h": "* 1" } });
    expect([results[0], outcome]).toEqual([1, expect.stringContaining("driver's preprocessor makes")]);
  },
);
