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

const { npm_config_global, npm_config_install_links, _PACOTE_NO_PREPARE_: gitUrl } = process.env;
if (gitUrl && npm_config_global === "true" && npm_config_install_links !== "true") {
  // It would go on, and fail on a file that is missing.
  process.stderr.write("Add --install-links: without it, npm links to a clone that it then deletes.\n");
  process.exit(1);
}

if (!existsSync(join(root, "node_modules/.bin/tsc")))
  npm("ci", "--global=false", "--prefix", root, "--include=dev", "--ignore-scripts");
npm("run", "--silent", "build");
