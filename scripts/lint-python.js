/** Checks the format of all Python, lints it, and checks the package's types. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { conda, root } from "./tools.js";

const settings = "python/pyproject.toml";

/** @type {(...words: string[]) => string[]} */
const ruff = (...words) => ["ruff", ...words, "--quiet", "--no-cache", "--config", settings, "."];

const checks = process.argv.includes("--write")
  ? [ruff("check", "--fix-only"), ruff("format")]
  : [
      ruff("format", "--diff"),
      ruff("check"),
      [
        "mypy",
        "--strict",
        "--no-error-summary",
        "--cache-dir=/dev/null",
        "--config-file",
        settings,
        "python",
      ],
    ];

if (!existsSync(conda.pythonLinters.stamp)) {
  process.stderr.write(
    "ruff and mypy are not installed; `npm run lint` does that where it has micromamba.\n",
  );
  process.exit(1);
}
for (const [tool, ...words] of checks) {
  const file = join(conda.pythonLinters.prefix, "bin", tool);
  if (spawnSync(file, words, { cwd: root, stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
