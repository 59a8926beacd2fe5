/** Checks the format of all native code, and compiles it with warnings as errors against old and new headers. */

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "./tools.js";

const files = ["native", "test/programs"]
  .flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, String(name))),
  )
  .filter((file) => /\.[ch]pp$/.test(file) && !file.includes(".generated."));
const sources = files.filter((file) => file.endsWith(".cpp"));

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
  [...compile, "-isystem", join(conda.vulkan.prefix, "include"), ...sources],
];

for (const [command, ...args] of checks) {
  if (spawnSync(command, args, { cwd: root, stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
