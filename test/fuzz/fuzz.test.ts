/** The first inputs of `npm run fuzz`, and the shapes that it once found. */

import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { check, lower } from "../../src/lowering/clock-file.ts";
import { parseArgument } from "../../src/run/arguments.ts";
import { instrumentFile } from "../../src/toolchains/kernel-files/kernel-file.ts";
import { missingCuda } from "../support/header/compilers.ts";
import { missingLlvm } from "../support/header/lowering.ts";
import { execute, glsl, need, scratch, scratchFile } from "../support/tools.ts";
import { testFile } from "./parser.ts";

const fuzz = (...args) =>
  execute([process.execPath, "--import=tsx", testFile("fuzz/main.ts"), ...args], {
    cwd: root,
    env: { TMPDIR: scratch() },
  });

test("200 mutants find no fault in any parser, and each accepts a fair share", {
  tags: "full",
}, (context) => {
  need(context, missingLlvm || missingCuda("ptxas", "fatbinary"));
  const count = 200;
  const { status, stdout, stderr } = fuzz("all", count);
  expect(status, stdout + stderr).toBe(0);
  for (const file of readdirSync(testFile("fuzz/parsers"))) {
    const [, accepted] = new RegExp(`^${basename(file, ".ts")}: .* (\\d+) accepted`, "m").exec(stdout);
    expect(Number(accepted), file).toBeGreaterThan(count / 5);
    expect(Number(accepted), file).toBeLessThan(count);
  }
});

test("a throw, a huge buffer and a hang are each reported, with the input saved", () => {
  const { status, stdout } = fuzz(testFile("fuzz/faulty.ts"), 5, 41);
  const faults = [...stdout.matchAll(/^npm run fuzz .* # (.*)\n(.*)/gm)];
  expect(status).toBe(1);
  expect(stdout).toContain("5 inputs, 5 read, 2 accepted, 3 faults");
  expect(Object.fromEntries(faults.map(([, file, what]) => [readFileSync(file)[0], what]))).toEqual({
    2: expect.stringContaining("SyntaxError"),
    3: "Error: it took a huge buffer",
    4: "it hangs",
  });
});

const clock = "declare i64 @clock_read_device()\n";

test.for([
  [
    "a call inside a call",
    "define void @f() { call i64 @clock_read_device(), !dbg tail call void @f() ret void }",
  ],
  ["a comment without an end", "/* call"],
])("LLVM IR with %s is malformed", ([, text]) => {
  expect(() => check(clock + text, { target: "x86_64" })).toThrow("malformed LLVM IR");
});

test("lines of LLVM IR that end in a carriage return alone are counted", () => {
  const text = `${clock}define void @f() {\ncall i64 @clock_read_device()\nret void\n}`.replaceAll(
    "\n",
    "\r",
  );
  expect(check(text, { target: "x86_64" }).reads[0].place.line).toBe(3);
});

test("a shader whose lines end in a carriage return alone has its zones on the right lines", async () => {
  const text = readFileSync(glsl('void main() {\nKC_MARK("a");\n}'), "utf8").replaceAll("\n", "\r");
  const { sites } = await instrumentFile(scratchFile("a.comp", text), scratchFile("a.spv"));
  expect(sites).toMatchObject([{ name: "a", line: 6 }]);
});

test.for([
  ["empty.cl", "", "holds no OpenCL kernel"],
  ["marked.ptx", "\ufeff.version 8.0", "byte order mark"],
])("%s is refused for what it is", async ([name, text, words]) => {
  await expect(instrumentFile(scratchFile(name, text), scratchFile("out"))).rejects.toThrow(words);
});

test("an --arg whose file has a NUL in its name is refused", () => {
  expect(() => parseArgument("@a\0b", 0)).toThrow("a name with a NUL");
});

test("a string that looks like LLVM's comment on attributes is left whole", () => {
  const text = `@text = constant [1 x i8] c"\n; Function Attrs: "\n`;
  expect(Buffer.from(lower(text + clock, { target: "x86_64" }).code).toString()).toBe(text);
});
