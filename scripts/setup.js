/** `node scripts/setup.js TASK` installs whatever the task lacks, and builds the package. */

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { isBuilt, markBuilt } from "./build-stamp.js";
import { hasCommand, root, tasks } from "./tools.js";

/** @typedef {import("./tools.js").Environment} Environment */
/** @typedef {import("./tools.js").Need} Need */
/** @typedef {{ summary: string, run: () => void }} Step */

const isCi = process.env.CI === "true";
const isInteractive = Boolean(process.stdin.isTTY && process.stderr.isTTY) && !isCi;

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

/** @type {(...words: string[]) => string | undefined} */
function outputOf(...words) {
  const { status, stdout } = spawnSync(words[0], words.slice(1), { env: { ...process.env, LC_ALL: "C" } });
  return status === 0 ? String(stdout) : undefined;
}

/**
 * Those of `names` that apt's lists do not have. None while there are no lists to ask, and in CI, which must
 * have everything.
 * @type {(names: string[]) => string[]}
 */
function unoffered(names) {
  if (isCi || names.length === 0 || !outputOf("apt-get", "indextargets")) return [];
  const policy = outputOf("apt-cache", "policy", ...names) ?? "";
  const offered = [...policy.matchAll(/^(\S+):\n.*\n +Candidate: (?!\(none\))/gm)].map(([, name]) => name);
  return names.filter((name) => !offered.includes(name));
}

/** @type {(names: string[], cause: string, remedy?: string) => void} */
function leaveOut(names, cause, remedy = "") {
  if (names.length === 0) return;
  const problem = `${cause}, so these cannot be installed: ${names.join(" ")}.`;
  if (isCi) fail(problem);
  say(`${problem} The tests that need them are skipped.${remedy}`);
}

/** @type {(needs: Need[]) => string[]} */
const packagesOf = (needs) => [...new Set(needs.map((need) => need.debian))];

/** @param {string[]} names */
function leaveOutUnoffered(names) {
  const suite = names.includes("llvm-22") ? " Debian 12 has LLVM 22 in the suite bookworm-security." : "";
  leaveOut(
    names,
    "apt's sources lack some packages",
    `${suite} If apt's lists are old, run \`apt-get update\`.`,
  );
}

/** The packages to install: all, but for optional ones that apt does not have. @type {(needs: Need[]) => string[]} */
function withoutUnoffered(needs) {
  const lacking = unoffered(packagesOf(needs.filter((need) => need.isOptional)));
  leaveOutUnoffered(lacking);
  return packagesOf(needs).filter((name) => !lacking.includes(name));
}

/** @type {(needs: Need[]) => Step[]} */
function systemSteps(needs) {
  const missing = needs.filter((need) => !need.isPresent());
  if (missing.length === 0) return [];
  const hasApt = hasCommand("apt-get");
  if (!hasApt || (!isRoot && !hasCommand("sudo"))) {
    if (missing.every((need) => need.isOptional)) {
      leaveOut(packagesOf(missing), `${hasApt ? "sudo" : "apt-get"} is missing`);
      return [];
    }
    if (hasApt) fail(`As root, run: apt-get install ${withoutUnoffered(missing).join(" ")}`);
    const list = missing.map(({ what, debian }) => `  ${what} (in Debian: ${debian})`).join("\n");
    fail(`Install these with your system's package manager, then try again:\n${list}`);
  }
  const names = packagesOf(missing);
  if (missing.every((need) => need.isOptional) && unoffered(names).length === names.length) {
    leaveOutUnoffered(names);
    return [];
  }
  const install = () => {
    run(...apt, "update");
    // Only now, since the lists may have been stale or missing.
    run(...apt, "install", "--yes", "--no-install-recommends", ...withoutUnoffered(missing));
  };
  return [{ summary: `Debian packages${isRoot ? "" : ", with sudo"}: ${names.join(" ")}`, run: install }];
}

/** @type {(environments: Environment[]) => Step[]} */
function unpackSteps(environments) {
  const missing = hasCommand("dpkg-deb") ? environments.filter(({ stamp }) => !existsSync(stamp)) : [];
  const lacking = unoffered(missing.flatMap(({ packages }) => packages));
  leaveOutUnoffered(lacking);
  const offered = missing.filter(({ packages }) => !packages.some((name) => lacking.includes(name)));
  return offered.map(({ packages, prefix, stamp }) => ({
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
    leaveOut(
      missing.flatMap(({ packages }) => packages),
      "micromamba is missing",
    );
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

/** @type {(environments: Environment[]) => Step[]} */
function largeNpmSteps(environments) {
  return environments
    .filter(({ stamp }) => !existsSync(stamp))
    .map(({ packages, prefix, stamp }) => ({
      summary: `npm packages, in ${prefix}: ${packages.join(" ")}`,
      run() {
        rmSync(prefix, { recursive: true, force: true });
        mkdirSync(prefix, { recursive: true });
        run("npm", "install", "--prefix", prefix, "--no-save", "--ignore-scripts", ...packages);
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
  ...largeNpmSteps(task.npm ?? []),
];
if (steps.length > 0) {
  say(`To be installed:\n${steps.map((step) => `  - ${step.summary}`).join("\n")}`);
  if (!(await isAgreed())) fail("Nothing was installed.");
  for (const step of steps) step.run();
}
if (!isBuilt()) {
  run("npm", "run", "--silent", "build");
  markBuilt();
}
