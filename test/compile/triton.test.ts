/** Triton's compiler on kernels with markers, with no GPU. */
// @module-tag full

import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { readCubin } from "../../src/toolchains/cuda/containers/image.ts";
import { missingPython, python, pythonEnvironment, pythonFile } from "../support/cuda/python.ts";
import { cudaStandIn } from "../support/cuda/stand-in.ts";
import { cudaTool } from "../support/header/compilers.ts";
import { execute, kclock, need, scratch, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => need(context, missingPython));

function tryCompiling(source, env = {}) {
  const folder = scratch();
  const command = [python, pythonFile("compile_triton.py"), folder, JSON.stringify({ kernel: source })];
  const result = execute(command, { env: { ...pythonEnvironment(), ...env } });
  return { ...result, file: (form) => join(folder, `kernel.${form}`) };
}

function compile(source, env?) {
  const result = tryCompiling(source, env);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

const halves = (...names) => Object.fromEntries(names.map((name) => [name, "*fp16"]));

const tiled = (kernel, target, stages = 3, constants = {}) => ({
  file: pythonFile("tiled.py"),
  kernel,
  target,
  pointers: kernel === "attention" ? halves("q", "k", "v", "out") : halves("a", "b", "c"),
  constants: { TILE: 128, STEP: 64, ...(kernel === "attention" && { WIDTH: 64 }), ...constants },
  options: { num_stages: stages, num_warps: kernel === "persistent" ? 4 : 8 },
});

/** A kernel whose `body` starts on line 6. */
const small = (...body) => ({
  file: scratchFile(
    "small.py",
    ["import kclock.triton as kc", "import triton", "import triton.language as tl", "@triton.jit"]
      .concat("def small(out, n):", ...body.map((line) => `    ${line}`), "")
      .join("\n"),
  ),
  kernel: "small",
  target: 90,
  pointers: { out: "*fp32" },
});

/** Both are in one cache, which must tell them apart. */
function withAndWithout(source) {
  const [marked, plain] = [compile(source), compile(source, { KC_DISABLE: "1" })];
  expect(readFileSync(marked.file("ptx"), "utf8")).toContain("kclock_");
  expect(readFileSync(plain.file("ptx"), "utf8")).not.toContain("kclock_");
  return [marked, plain].map(({ file }) => file("cubin"));
}

function sitesIn(cubin) {
  const { stdout, stderr } = kclock(["instrument", cubin, "--json", "-o", scratchFile("probed.ptx")], {
    env: pythonEnvironment(),
  });
  expect(stdout, stderr).toBeTruthy();
  return JSON.parse(stdout).kernels[0].sites;
}

/** The innermost zones that hold some operations of Triton's optimised code, whose text nests as its control flow does. */
function zonesAround({ file }, operation: RegExp) {
  const [open, found] = [[], new Set()];
  for (const line of readFileSync(file("ttgir"), "utf8").split("\n")) {
    const [, kind, name] = /kclock_(enter|leave)_(\w*)/.exec(line) ?? [];
    if (kind === "enter") open.push(Buffer.from(name, "hex").toString());
    if (kind === "leave") open.pop();
    if (operation.test(line)) found.add(open.at(-1));
  }
  return [...found];
}

const [copies, products] = [/async_(tma_)?copy_global_to_local/, /warp_group_dot |tc_gen5_mma/];

describe("markers leave the machine code as it is", () => {
  test.for([
    ["matmul", 80, 3],
    ["matmul", 90, 1],
    ["matmul", 90, 3],
    ["matmul", 120, 3],
    ["attention", 80, 3],
    ["attention", 90, 3],
    ["persistent", 90, 3, { FLAT: true, SPLIT: false }],
  ])("of %s for sm_%i with %i stages", (row) => {
    const [marked, plain] = withAndWithout(tiled(...row)).map((cubin) =>
      readCubin(readFileSync(cubin)).section(`.text.${row[0]}`),
    );
    expect(marked.all.equals(plain.all)).toBe(true);
  });

  // Triton moves a read of tensor memory down towards its use, but not past a marker. And for sm_100, ptxas does
  // not always choose the same registers for the same PTX.
  test.for([["matmul"], ["attention"], ["persistent", { FLAT: true, SPLIT: false }]])(
    "of %s for sm_100, but for its order and its registers",
    ([kernel, constants]) => {
      const [marked, plain] = withAndWithout(tiled(kernel, 100, 3, constants)).map((cubin) =>
        succeed([cudaTool("nvdisasm"), "-c", cubin])
          .stdout.match(/(?<=\/\*[\da-f]{4}\*\/ +(@\S+ )?)[A-Z][\w.]+/g)
          .sort(),
      );
      expect(marked).toEqual(plain);
    },
  );
});

test("a cubin's zones are on their lines", () => {
  const file = pythonFile("tiled.py");
  const lines = readFileSync(file, "utf8").split("\n");
  const lineOf = (name) => lines.findIndex((line) => line.includes(`("${name}")`)) + 1;
  expect(sitesIn(compile(tiled("matmul", 90)).file("cubin"))).toEqual(
    ["product", "load", "dot", "store"].map((name) => ({ name, kind: "zone", file, line: lineOf(name) })),
  );
});

test("kclock finds the ptxas that Triton has for Blackwell, under its name and its variable", () => {
  const [cubin, folder] = [compile(tiled("matmul", 100)).file("cubin"), scratch()];
  const ptxas = join(folder, "ptxas-blackwell");
  symlinkSync(cudaTool("ptxas"), ptxas);
  for (const env of [{ PATH: folder }, { PATH: "", TRITON_PTXAS_BLACKWELL_PATH: ptxas }]) {
    const words = ["instrument", cubin, "-o", scratchFile("probed.ptx")];
    const { stdout, stderr } = kclock(words, { env: { ...env, CUDA_HOME: scratch() } });
    expect(stdout + stderr).toMatch(/matmul: registers \d+ → \d+/);
  }
});

test("a name may be any text, and may come from a constant", () => {
  const source = small(
    'NAME: tl.constexpr = "a" + "b"',
    "kc.mark(NAME)",
    `kc.mark(name='"$1 {é}"', payload=n)`,
  );
  expect(sitesIn(compile(source).file("cubin"))).toEqual([
    { name: "ab", kind: "mark", file: source.file, line: 7 },
    { name: '"$1 {é}"', kind: "mark", file: source.file, line: 8 },
  ]);
});

describe("in a loop that Triton", () => {
  test("only pipelines, a load's zone holds its wait and not its start", () => {
    const matmul = compile(tiled("matmul", 90));
    expect(zonesAround(matmul, /async_wait/)).toContain("load");
    expect(zonesAround(matmul, copies)).toEqual([undefined]);
    expect(zonesAround(matmul, products)).toEqual(["dot"]);
  });

  test.for([
    ["matmul", 100, 3],
    ["persistent", 90, 3, { FLAT: true, SPLIT: false }],
    ["persistent", 90, 3, { FLAT: false, SPLIT: true }],
    ["persistent", 100, 3, { FLAT: true, SPLIT: true }],
  ])("takes apart, as that of %s for sm_%i, each piece is in its zone", (row) => {
    const kernel = compile(tiled(...row));
    expect(zonesAround(kernel, products)).toEqual(["dot (pieces)"]);
    expect(zonesAround(kernel, copies)).toEqual(["load (pieces)"]);
    expect(zonesAround(kernel, /async_wait|wait_barrier/)).toContain("load (pieces)");
    // On sm_100 the warps also wait for each other after the loop.
    if (row[1] === 90) expect(zonesAround(kernel, /wait_barrier/)).not.toContain(undefined);
    const names = sitesIn(kernel.file("cubin")).map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["load (pieces)", "dot (pieces)"]));
  });

  test("takes apart, what cannot be timed is left out with a warning on its line", () => {
    const { stderr, file } = compile(
      small(
        "for i in tl.range(n, num_stages=3):",
        '    kc.mark("turn")',
        '    with kc.zone("step", i):',
        "        x = tl.load(out + i * 128 + tl.arange(0, 128))",
        '    kc.begin("ragged")',
        "    if i % 3 == 0:",
        '        kc.end("ragged")',
        "        tl.store(out + tl.arange(0, 128), x)",
      ),
    );
    expect(stderr).toMatch(/\.py:7: UserWarning: kclock: .*'turn', so it is left out/);
    expect(stderr).toMatch(/\.py:8: UserWarning: kclock: .*'step', so its payload is left out/);
    expect(stderr).toMatch(/\.py:10: UserWarning: kclock: .*'ragged', so it is left out/);
    expect(sitesIn(file("cubin")).map(({ name }) => name)).toEqual(["step (pieces)"]);
  });
});

test("a kernel with returns, reductions, calls and assertions survives being taken apart", () => {
  const source = small(
    "if n < 0:",
    "    return",
    'kc.begin("all")',
    "for i in tl.range(n, num_stages=3):",
    '    with kc.zone("sum"):',
    "        total = tl.sum(tl.sort(tl.load(out + i * 128 + tl.arange(0, 128))))",
    "    if total > 0:",
    '        with kc.zone("tell"):',
    `            tl.device_assert(total < 9, 'a "sum" }')`,
    '            tl.device_print("loc(#loc1)", total)',
    "if n == 7:",
    "    return",
    'kc.end("all")',
  );
  const names = sitesIn(compile({ ...source, options: { debug: true } }).file("cubin")).map(
    ({ name }) => name,
  );
  expect(names).toEqual(["all", "sum (pieces)", "tell (pieces)"]);
});

test("in Triton's interpreter, markers do nothing", () => {
  const { file } = small('with kc.zone("a", n):', '    kc.mark("b", payload=n)', '    print("ran")');
  const launch = "import runpy, sys; runpy.run_path(sys.argv[1])['small'][(1,)](0, 2)";
  const env = { ...pythonEnvironment(), ...cudaStandIn().env, TRITON_INTERPRET: "1" };
  expect(succeed([python, "-c", launch, file], { env }).stdout).toBe("ran\n");
});

test("for AMD's GPUs, markers are nothing", () => {
  const { file } = compile(tiled("matmul", "gfx942", 2));
  expect(readFileSync(file("amdgcn"), "utf8")).not.toContain("kclock_");
});

test.for([
  ["kc.begin(n)", "the name of a kclock marker must be a constant string"],
  ["kc.end(3)", "the name of a kclock marker must be a constant string"],
  ['kc.mark("a", 1.5)', "the payload of a kclock marker must be a single integer"],
  ['kc.mark("a", tl.arange(0, 4))', "the payload of a kclock marker must be a single integer"],
  ['kc.zone("a")', "needs `with`"],
  ["with kc.zone(n): pass", "the name of a kclock marker must be a constant string"],
])("%s is an error that shows the line", ([line, message]) => {
  const { status, stderr } = tryCompiling(small(line));
  expect(status).toBe(1);
  const error = stderr.slice(stderr.lastIndexOf("CompilationError"));
  expect(error).toContain(line);
  expect(error).toContain(message);
});

test("kclock names the line of an end that nothing begins", () => {
  const { file } = compile(small('kc.begin("load")', 'kc.end("laod")'));
  const { stderr } = kclock(["instrument", file("cubin"), "-o", scratchFile("probed.ptx")]);
  expect(stderr).toMatch(/"laod".*small\.py:7/s);
});
