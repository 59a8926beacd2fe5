/** Recordings under awkward paths, and on disks that are full. */

import { copyFileSync, cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { onEachRuntime } from "../../support/opencl/runtimes.ts";
import { layers, record, wholeLaunchesIn } from "../../support/shims/hardships.ts";
import { bin, built, execute, need, scratch, scratchFile } from "../../support/tools.ts";
import { launchesIn } from "../../support/vulkan/drivers.ts";

const awkward = 'Zoë\'s "日本" a:b, $c';
/** Loaders take lists of libraries, so a cache with a colon is refused. */
const awkwardForCache = awkward.replace(":", "");

function directory(name) {
  const path = join(scratch(), name);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** With the layers and calibrations that the other tests have, for they take long to make. */
function copyOfCache(name) {
  const cache = directory(name);
  const filter = (file) => !file.endsWith(".tmp");
  for (const entry of readdirSync(process.env.KCLOCK_CACHE_DIR))
    cpSync(join(process.env.KCLOCK_CACHE_DIR, entry), join(cache, entry), { recursive: true, filter });
  return cache;
}

let movedCommand: string[];

/** kclock, from a package in an awkward place. */
function moved() {
  if (movedCommand) return movedCommand;
  const home = directory(awkward);
  for (const part of ["dist", "device", "native", "include", "package.json"])
    cpSync(join(root, part), join(home, part), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(home, "node_modules"));
  movedCommand = [process.execPath, join(home, relative(root, bin))];
  return movedCommand;
}

/** Runs a script in which `$0` is a disk of that size, or skips the test. */
function withDisk(context, size, script, args, env) {
  const mount = `mount -t tmpfs -o size=${size},mode=700 none "$0"`;
  const run = (rest) =>
    execute(["unshare", "-rm", "sh", "-c", `${mount} && ${rest}`, scratch(), ...args], { env });
  if (run("true").status !== 0) context.skip("this user cannot mount a disk in a namespace");
  return run(script);
}

describe.for(layers)("the $api layer", (layer) => {
  beforeEach((context) => {
    need(context, layer.missing);
  });

  test("records with the package, program, trace, cache and a long TMPDIR in awkward places", () => {
    const [original, ...args] = layer.scene("waited", 2);
    record(layer, [original, ...args]);
    const [program, trace] = [awkward, `${awkward}.kct`].map((name) => join(directory(awkward), name));
    copyFileSync(original, program);
    const TMPDIR = directory(join(awkward, "long".repeat(60), "longer".repeat(40)));
    const { status, stdout, stderr } = execute([...moved(), "record", "-o", trace, "--", program, ...args], {
      env: { ...layer.env, TMPDIR, KCLOCK_CACHE_DIR: copyOfCache(awkwardForCache) },
      cwd: directory(awkward),
    });
    expect([status, stdout], stderr).toEqual([0, layer.resultOf(2)]);
    expect(wholeLaunchesIn(trace)).toEqual({ 1: 2 });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  test("when the trace's disk fills, the program goes on, and what was written can be read", (context) => {
    const kept = scratchFile("kept.kct");
    const script =
      '"$@" --buffer 4M -o "$0/trace.kct" -- $PROGRAM; echo status $?; cp "$0/trace.kct" "$KEPT"';
    const env = { ...layer.env, KEPT: kept, PROGRAM: layer.scene("waited", 500).join(" ") };
    const { stdout, stderr } = withDisk(context, "32k", script, [process.execPath, bin, "record"], env);
    expect(stdout, stderr).toBe(`${layer.resultOf(500)}status 0\n`);
    expect(stderr.replace(/\s+/g, " ")).toContain("recording stopped: cannot write the trace: no space left");
    const sizes = launchesIn(kept).map(({ groups }) => groups);
    expect(new Set(sizes)).toEqual(new Set([1]));
  });
});

// kclock adds its own headers' directory to the options of every build.
onEachRuntime((runtime) => {
  test("a package in an awkward place does not upset builds", () => {
    const trace = scratchFile("trace.kct");
    const command = [built("opencl-scenes", "-lOpenCL"), "marked"];
    const { status, stdout, stderr } = execute([...moved(), "record", "-o", trace, "--", ...command], {
      env: runtime.env,
    });
    expect(status, stdout + stderr).toBe(0);
    expect(wholeLaunchesIn(trace)).toEqual({ 2: 1 });
  });
});
