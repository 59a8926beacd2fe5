/**
 * `npm start` profiles a shader. Where there is no Vulkan device with a clock, and none can be installed, it profiles
 * the host's threads. Its own arguments go to kclock.
 */

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "./tools.js";

const cli = join(root, "dist/cli/main.js");
const options = process.argv.slice(2);

/** @type {(...words: string[]) => number} */
const run = (...words) => spawnSync(words[0], words.slice(1), { stdio: "inherit" }).status ?? 1;

/** @param {string} task */
const setUp = (task) => run(process.execPath, join(root, "scripts/setup.js"), task) === 0;

function hasVulkanClock() {
  const { status, stdout } = spawnSync(process.execPath, [cli, "devices", "--json"], { encoding: "utf8" });
  /** @type {{ api: string, clocks: unknown[] }[]} */
  const devices = status === 0 ? JSON.parse(stdout).devices : [];
  return devices.some(({ api, clocks }) => api === "vulkan" && clocks.length > 0);
}

function profileShader() {
  const args = ["u32[147456]=zeros", "u32=384", "u32=500"].flatMap((arg) => ["--arg", arg]);
  const shader = join(root, "examples/mandelbrot.comp");
  return run(process.execPath, cli, "run", shader, "--groups", "48,48", ...args, ...options);
}

function profileHost() {
  process.stderr.write(
    "There is no Vulkan device with a clock, so the example runs on the host's threads.\n",
  );
  const directory = mkdtempSync(join(tmpdir(), "kclock-"));
  const program = join(directory, "primes");
  const compiler = (process.env.CC?.trim() || "cc").split(/\s+/);
  const source = join(root, "examples/zones/primes.c");
  try {
    return (
      run(...compiler, "-O2", "-pthread", `-I${join(root, "include")}`, source, "-ldl", "-o", program) ||
      run(process.execPath, cli, "record", ...options, "--", program)
    );
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

const hasTools = setUp("start");
if (hasTools && hasVulkanClock()) process.exitCode = profileShader();
else process.exitCode = hasTools || setUp("host") ? profileHost() : 1;
