/** Whether `dist/` was built from these very sources. To build it again would disturb a kclock that is running. */

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./tools.js";

const stamp = join(root, "dist/.stamp");

/** @param {string} folder */
const filesIn = (folder) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
    .map((name) => join(folder, name))
    .filter((file) => statSync(join(root, file)).isFile())
    .sort();

/** With the times of what was built, so that a build by other means counts as a change. */
function state() {
  const hash = createHash("sha256");
  const settings = ["package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"];
  for (const file of [...settings, ...["src", "viewer", "scripts"].flatMap(filesIn)])
    hash.update(file).update(readFileSync(join(root, file)));
  for (const file of filesIn("dist").filter((name) => name.endsWith(".js")))
    hash.update(`${file} ${statSync(join(root, file)).mtimeMs}`);
  return hash.digest("hex");
}

export const isBuilt = () => existsSync(stamp) && readFileSync(stamp, "utf8") === state();

export const markBuilt = () => writeFileSync(stamp, state());
