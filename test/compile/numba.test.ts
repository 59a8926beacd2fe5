/** Numba's compiler on kernels with markers, with no GPU. */
// @module-tag full

import { readFileSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { readCubin } from "../../src/toolchains/cuda/containers/image.ts";
import { missingPython, python, pythonEnvironment } from "../support/cuda/python.ts";
import { cudaTool } from "../support/header/compilers.ts";
import { compiled, execute, need, scratchFile } from "../support/tools.ts";

beforeEach((context) => need(context, missingPython));

/** Defines `kernel`, and then runs `last`. */
function run(body, last, env = {}) {
  const head = [
    "import kclock.numba as kc",
    "import numba, numpy",
    "from numba import cuda",
    "NAME = 'é $1'",
  ];
  const lines = [...head, "def kernel(x, n):", ...body.map((line) => `    ${line}`), last];
  return execute([python, scratchFile("kernel.py", lines.join("\n"))], {
    env: { ...pythonEnvironment(), ...env },
  });
}

const printPtx = "print(cuda.compile_ptx(kernel, 'void(float32[::1], int32)', cc=(9, 0))[0])";

const squares = [
  "kc.begin(NAME, n)",
  "for i in range(n):",
  "    kc.begin('square')",
  "    x[i] = x[i] * x[i] + x[i]",
  "    kc.end('square')",
  "kc.end(name=NAME)",
];

test("markers leave a kernel's machine code as it is, and KC_DISABLE removes them", () => {
  const body = [
    "at = cuda.grid(1)",
    "kc.begin(NAME, at)",
    "x[at] = x[at] * n + x[at]",
    "kc.end(NAME)",
    "kc.mark('a')",
  ];
  const [marked, plain] = [{}, { KC_DISABLE: "1" }].map((env) => run(body, printPtx, env).stdout);
  expect(marked).toContain(`kclock_begin_${Buffer.from("é $1").toString("hex")}`);
  expect(plain).not.toContain("kclock_");
  const [one, other] = [marked, plain].map((ptx) => {
    const cubin = compiled([cudaTool("ptxas"), "-arch=sm_90", scratchFile("kernel.ptx", ptx)]);
    return readCubin(readFileSync(cubin)).sections.find(({ name }) => name.startsWith(".text.")).content.all;
  });
  expect(one.equals(other)).toBe(true);
});

test.for([
  ["on the CPU", "numba.njit(kernel)", {}],
  ["in the simulator", "cuda.jit(kernel)[1, 1]", { NUMBA_ENABLE_CUDASIM: "1" }],
])("markers do nothing %s", ([, launch, env]) => {
  const { stdout, stderr } = run(squares, `x = numpy.arange(3); ${launch}(x, 3); print(x)`, env);
  expect(stdout, stderr).toBe("[0 2 6]\n");
});

test.for([
  ["kc.begin(n)", "the name of a kclock marker must be a constant string"],
  ["kc.mark('a', x[0])", "the payload of a kclock marker must be a single integer, and not float32"],
])("%s is an error that shows the line", ([line, message]) => {
  const { status, stderr } = run([line], printPtx);
  expect(status).toBe(1);
  expect(stderr).toContain(message);
  expect(stderr).toContain('kernel.py", line 6:');
});
