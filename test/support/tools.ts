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
import { beforeEach, describe, expect, TestRunner } from "vitest";
import { conda, hasCommand, root } from "../../scripts/tools.js";
import { analyse } from "../../src/analysis/analyse.ts";
import { digest } from "../../src/base/files.ts";
import { formatJson } from "../../src/present/terminal/text.ts";
import { madeOnce } from "./run/made-once.ts";
import { commandsOf, measuredTime } from "./run/tiers.ts";

export const bin = join(root, JSON.parse(readFileSync(join(root, "package.json"), "utf8")).bin.kclock);
export const shader = (name) => join(root, "test/inputs/shaders", name);
export const scratch = () => mkdtempSync(join(process.env.KCLOCK_TEST_DIR, "t-"));

/** A path in a new directory, with `content` in it if there is any. */
export function scratchFile(name, content?) {
  const file = join(scratch(), name);
  if (content !== undefined) writeFileSync(file, content);
  return file;
}

const tier = process.env.KCLOCK_TEST_TIER;
const wrongTier = `is hidden from the ${tier} tier: see docs/internals/testing.md`;

/** Skips the test with the reason. Fails it if it is in the wrong tier, and in CI, where everything is installed. */
export function need(context, missing) {
  if (!missing) return;
  if (process.env.CI === "true" || missing.endsWith(wrongTier)) throw new Error(missing);
  context.skip(missing);
}

/** `expect` for a measured time. Only a failure of this is tried again, so a test's exact checks never are. */
export function expectTime(value, detail = "") {
  expect(TestRunner.getCurrentTest().tags, "the tags of a test that judges a measured time").toContain(
    "timed",
  );
  return expect(value, `${measuredTime} ${detail}`.trimEnd());
}

export const hasCpuFlag = (flag) => readFileSync("/proc/cpuinfo", "utf8").split(/\s/).includes(flag);

export function missingCommand(name) {
  if (hasCommand(name)) return false;
  return `${name} ${commandsOf[tier]?.includes(name) === false ? wrongTier : "is not installed"}`;
}

export function missingEnvironment({ stamp, packages }) {
  if (existsSync(stamp)) return false;
  const remedy = "is not installed; `npm run test:all` does that where it has micromamba and apt-get";
  return `${packages[0]} ${tier === "full" ? remedy : wrongTier}`;
}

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

function toolchain(name, directory, missing, tags = []) {
  const tool = (program) => (directory ? join(directory, program) : program);
  const produce = (program, args) => compiled([tool(program), ...args], "module.spv");
  return {
    name,
    missing,
    tags,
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
  toolchain("conda-forge's tools", join(conda.vulkan.prefix, "bin"), missingConda, ["full"]),
];

/** A suite for each of some drivers or toolchains, in the tier that has it. `%s` in the title is its name. */
export function describeEach(title, tools, tests) {
  for (const tool of tools) {
    describe(title.replace("%s", tool.name), { tags: tool.tags }, () => {
      beforeEach((context) => need(context, tool.missing));
      tests(tool);
    });
  }
}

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
