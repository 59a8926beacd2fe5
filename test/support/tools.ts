/** Real programs for tests: the command itself, compilers and validators. */

import { spawnSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { expect } from "vitest";
import { conda, hasCommand, root } from "../../scripts/tools.js";
import { analyse } from "../../src/analysis/analyse.ts";
import { digest } from "../../src/base/files.ts";
import { formatJson } from "../../src/present/terminal/text.ts";
import { madeOnce } from "./run/made-once.ts";

export const bin = join(root, JSON.parse(readFileSync(join(root, "package.json"), "utf8")).bin.kclock);
export const shader = (name) => join(root, "test/inputs/shaders", name);
export const scratch = () => mkdtempSync(join(process.env.KCLOCK_TEST_DIR, "t-"));

/** A path in a new directory, with `content` in it if there is any. */
export function scratchFile(name, content?) {
  const file = join(scratch(), name);
  if (content !== undefined) writeFileSync(file, content);
  return file;
}

/** Skips the test with the reason; in CI, where everything is installed, fails it. */
export function need(context, missing) {
  if (!missing) return;
  if (process.env.CI === "true") throw new Error(missing);
  context.skip(missing);
}

export const hasCpuFlag = (flag) => readFileSync("/proc/cpuinfo", "utf8").split(/\s/).includes(flag);

export const missingCommand = (name) => !hasCommand(name) && `${name} is not installed`;
export const missingEnvironment = ({ stamp, packages }) =>
  !existsSync(stamp) &&
  `${packages[0]} is not installed; \`npm test\` does that where it has micromamba and apt-get`;
export const missingConda = missingEnvironment(conda.vulkan);

export function execute([file, ...args], { env = {}, ...options } = {}) {
  const result = spawnSync(file, args.map(String), {
    encoding: "utf8",
    timeout: 240_000,
    killSignal: "SIGKILL",
    maxBuffer: 2 ** 28,
    env: { ...process.env, ...env },
    ...options,
  });
  if (result.error) throw result.error;
  return result;
}

export function succeed(command, options?) {
  const result = execute(command, options);
  expect(result.status, `${command.join(" ")}\n${result.stdout}\n${result.stderr}`).toBe(0);
  return result;
}

export const kclock = (args, options?) =>
  execute([process.execPath, bin, ...args], { cwd: scratch(), ...options });

/** Runs a command that must refuse its input, and gives what it said. */
export function refusal(args, options?) {
  const { status, stderr, stdout } = kclock(args, options);
  expect({ status, stdout }, stderr).toEqual({ status: 2, stdout: "" });
  expect(stderr).not.toMatch(/^\s+at /m);
  return stderr;
}

/** What `kclock report --json` prints, without the cost of a process. */
export function reportOf(...args) {
  const { positionals, values } = parseArgs({
    args,
    allowPositionals: true,
    options: { by: { type: "string" } },
  });
  return JSON.parse(formatJson(analyse(positionals, values)));
}

/** A cache with the shims that the other tests have built, and with no calibration. */
export function uncalibratedCache() {
  const cache = scratch();
  kclock(["record", "--", "true"]);
  const shims = readdirSync(process.env.KCLOCK_CACHE_DIR).filter((name) => /^\w+-[0-9a-f]+$/.test(name));
  for (const name of shims) symlinkSync(join(process.env.KCLOCK_CACHE_DIR, name), join(cache, name));
  return { KCLOCK_CACHE_DIR: cache };
}

/** Runs a compiler that takes `-o`, and gives the file. What is made of the checkout's files alone is made once. */
export function compiled(command, name = "output") {
  const [output, text] = [scratchFile(name), JSON.stringify([command, name])];
  const compileTo = (file) => succeed([...command, "-o", file]);
  if (text.includes(process.env.KCLOCK_TEST_DIR)) compileTo(output);
  else copyFileSync(madeOnce(`${digest(text)}-${name}`, compileTo), output);
  return output;
}

function toolchain(name, directory, missing) {
  const tool = (program) => (directory ? join(directory, program) : program);
  const produce = (program, args) => compiled([tool(program), ...args], "module.spv");
  return {
    name,
    missing,
    tool,
    compile: (file, ...flags) =>
      produce("glslangValidator", ["-V", `-I${join(root, "include")}`, ...flags, file]),
    optimise: (file, pass = "-O") => produce("spirv-opt", [pass, file]),
    assemble: (text, ...flags) => produce("spirv-as", [...flags, scratchFile("module.spvasm", text)]),
    disassemble: (file) => succeed([tool("spirv-dis"), file]).stdout,
    validate: (file, environment = "vulkan1.3") =>
      succeed([tool("spirv-val"), "--target-env", environment, file]),
  };
}

export const system = toolchain("the system's tools", "", missingCommand("spirv-val"));
export const toolchains = [
  system,
  toolchain("conda-forge's tools", join(conda.vulkan.prefix, "bin"), missingConda),
];

/** A compute shader with kclock's header. Its `body` starts on line 5. */
export function glsl(body, name = "kernel.comp") {
  const head = [
    "#version 450",
    "#extension GL_GOOGLE_include_directive : require",
    '#include "kclock/kclock.glsl"',
    "",
  ];
  return scratchFile(name, [...head, body, ""].join("\n"));
}

/** Builds a C++ file of `test/inputs/programs` once per run. */
export function built(name, ...flags) {
  const sdk = process.env.VULKAN_SDK;
  const paths = sdk ? [`-I${sdk}/include`, `-L${sdk}/lib`] : [];
  const source = join(root, "test/inputs/programs", `${name}.cpp`);
  return madeOnce(name, (output) =>
    succeed(["c++", "-std=c++17", "-pthread", ...paths, source, ...flags, "-o", output]),
  );
}
