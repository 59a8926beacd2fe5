/** Checks the format of all native code, and compiles it with warnings as errors against old and new headers. */

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "./tools.js";

/** @type {(folders: string[], pattern: RegExp) => string[]} */
const filesIn = (folders, pattern) =>
  folders
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, String(name))),
    )
    .filter((file) => pattern.test(file) && !file.includes(".generated."));

const files = filesIn(["native", "include", "examples", "test"], /\.([ch](pp)?|cu|hip|cl)$/);

// The rest need the compilers of GPUs, so the tests build them, also with warnings as errors.
const sources = filesIn(["native", "test/programs"], /\.cpp$/);
const vulkanSources = sources.filter((file) => !/opencl|cuda|session/.test(file));

// Vulkan's structures are meant to be given their sType and left zero otherwise.
const compile = [
  "c++",
  "-std=c++17",
  "-fsyntax-only",
  "-Wall",
  "-Wextra",
  "-Wpedantic",
  "-Werror",
  "-Wno-missing-field-initializers",
];

const checks = [
  process.argv.includes("--write")
    ? ["clang-format-14", "-i", ...files]
    : ["clang-format-14", "--dry-run", "--Werror", ...files],
  [...compile, ...sources],
  [...compile, "-isystem", join(conda.vulkan.prefix, "include"), ...vulkanSources],
];

for (const [command, ...args] of checks) {
  if (spawnSync(command, args, { cwd: root, stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
