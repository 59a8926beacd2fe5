/** `node scripts/setup.js TASK` installs whatever the task lacks, and builds the package. */

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { hasCommand, root, tasks } from "./tools.js";

/** @typedef {import("./tools.js").Environment} Environment */
/** @typedef {{ summary: string, run: () => void }} Step */

const isInteractive = Boolean(process.stdin.isTTY && process.stderr.isTTY) && process.env.CI !== "true";

/** @param {string} text */
function say(text) {
  process.stderr.write(`${text}\n`);
}

/** @type {(text: string) => never} */
function fail(text) {
  say(text);
  process.exit(1);
}

/** Its output goes to standard error, which leaves standard output to the task. @type {(cwd: string, words: string[]) => void} */
function runIn(cwd, words) {
  const { status } = spawnSync(words[0], words.slice(1), { cwd, stdio: ["inherit", 2, 2] });
  if (status !== 0) fail(`This failed: ${words.join(" ")}`);
}

/** @param {string[]} words */
const run = (...words) => runIn(root, words);

const isRoot = process.getuid?.() === 0;
const sudo = isRoot ? [] : ["sudo", ...(isInteractive ? [] : ["--non-interactive"])];
const apt = [...sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];

/** @returns {Step[]} */
function npmSteps() {
  const installed = statSync(join(root, "node_modules/.package-lock.json"), { throwIfNoEntry: false });
  const isCurrent = installed && installed.mtimeMs >= statSync(join(root, "package-lock.json")).mtimeMs;
  if (isCurrent && existsSync(join(root, "node_modules/.bin/tsc"))) return [];
  const install = () => run("npm", "ci", "--include=dev", "--ignore-scripts");
  return [{ summary: "the npm packages of package-lock.json, in node_modules", run: install }];
}

/** @type {(needs: import("./tools.js").Need[]) => Step[]} */
function systemSteps(needs) {
  const missing = needs.filter((need) => !need.isPresent());
  if (missing.length === 0) return [];
  if (!hasCommand("apt-get")) {
    const list = missing.map(({ what, debian }) => `  ${what} (in Debian: ${debian})`).join("\n");
    fail(`Install these with your system's package manager, then try again:\n${list}`);
  }
  const names = [...new Set(missing.map((need) => need.debian))];
  if (!isRoot && !hasCommand("sudo")) fail(`As root, run: apt-get install ${names.join(" ")}`);
  const install = () => {
    run(...apt, "update");
    run(...apt, "install", "--yes", "--no-install-recommends", ...names);
  };
  return [{ summary: `Debian packages${isRoot ? "" : ", with sudo"}: ${names.join(" ")}`, run: install }];
}

/** @type {(environments: Environment[]) => Step[]} */
function unpackSteps(environments) {
  const missing = hasCommand("dpkg-deb") ? environments.filter(({ stamp }) => !existsSync(stamp)) : [];
  return missing.map(({ packages, prefix, stamp }) => ({
    summary: `Debian packages, only unpacked, in ${prefix}: ${packages.join(" ")}`,
    run() {
      rmSync(prefix, { recursive: true, force: true });
      mkdirSync(prefix, { recursive: true });
      if (isRoot) run(...apt, "update");
      runIn(prefix, ["apt-get", "-qq", "download", ...packages]);
      for (const archive of readdirSync(prefix)) {
        runIn(prefix, ["dpkg-deb", "--extract", archive, "."]);
        rmSync(join(prefix, archive));
      }
      writeFileSync(stamp, "");
    },
  }));
}

/** @type {(environments: Environment[]) => Step[]} */
function condaSteps(environments) {
  const missing = environments.filter(({ stamp }) => !existsSync(stamp));
  if (missing.length > 0 && !hasCommand("micromamba")) {
    const names = missing.flatMap(({ packages }) => packages).join(" ");
    const problem = `micromamba is missing, so these cannot be installed: ${names}.`;
    if (process.env.CI === "true") fail(problem);
    say(`${problem} The tests that need them are skipped.`);
    return [];
  }
  return missing.map(({ packages, prefix, stamp }) => ({
    summary: `conda-forge packages, in ${prefix}: ${packages.join(" ")}`,
    run() {
      rmSync(prefix, { recursive: true, force: true });
      const channel = ["--override-channels", "--channel", "conda-forge"];
      run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...packages);
      writeFileSync(stamp, "");
    },
  }));
}

async function isAgreed() {
  if (!isInteractive) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Go ahead? [Y/n] ").catch(() => "no");
  terminal.close();
  return /^(y(es)?)?$/i.test(answer.trim());
}

const task = Object.entries(tasks).find(([name]) => name === process.argv[2])?.[1];
if (!task) fail(`Usage: node scripts/setup.js ${Object.keys(tasks).join("|")}`);

const steps = [
  ...npmSteps(),
  ...systemSteps(task.needs),
  ...unpackSteps(task.unpacked),
  ...condaSteps(task.environments),
];
if (steps.length > 0) {
  say(`To be installed:\n${steps.map((step) => `  - ${step.summary}`).join("\n")}`);
  if (!(await isAgreed())) fail("Nothing was installed.");
  for (const step of steps) step.run();
}
run("npm", "run", "--silent", "build");
