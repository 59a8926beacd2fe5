/** Builds the package for npm. A global installation from a clone or a git URL comes here without the build's tools. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root } from "./tools.js";

/** Standard output is left to npm, which may be printing JSON. @param {string[]} words */
function npm(...words) {
  const { status } = spawnSync("npm", words, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (!existsSync(join(root, "node_modules/.bin/tsc")))
  npm("ci", "--global=false", "--prefix", root, "--include=dev", "--ignore-scripts");
npm("run", "--silent", "build");
