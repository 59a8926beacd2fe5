/** The capture socket and the cache are the user's alone, whatever the umask, the home and the directories are. */

import * as fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { bin, execute, need, refusal, scratch, scratchFile, succeed } from "../support/tools.ts";
import { isRoot, missingUnprivileged, unprivileged } from "./support.ts";

const user = process.geteuid();
const ownName = `kclock-cache-${user}`;
const modeOf = (path) => (fs.statSync(path).mode & 0o7777).toString(8);
const underUmask = (umask) => [...unprivileged, "sh", "-c", `umask ${umask} && exec "$@"`, "sh"];

function directory(mode, path = scratchFile("made")) {
  fs.mkdirSync(path);
  fs.chmodSync(path, mode);
  return path;
}

/** Keeps something in the cache from a new process, and gives its folder, or the error. */
function cacheUnder(env, { umask = "022", before = "" } = {}) {
  const module = (name) => JSON.stringify(pathToFileURL(join(root, "dist", name)));
  const script = `${before}
    const { cacheDirectory, writeOutput } = await import(${module("base/files.js")});
    try {
      writeOutput(cacheDirectory("things") + "/entry", "");
      process.stdout.write(cacheDirectory("things"));
    } catch (error) {
      process.stdout.write(error.name + ": " + error.message);
    }`;
  const command = [...underUmask(umask), process.execPath, "--input-type=module", "-e", script];
  const nothing = { KCLOCK_CACHE_DIR: "", XDG_CACHE_HOME: "", HOME: scratch(), TMPDIR: scratch() };
  return succeed(command, { cwd: scratch(), env: { ...nothing, ...env } }).stdout;
}

beforeEach((context) => need(context, missingUnprivileged));

describe.for(["000", "177"])("under umask %s", (umask) => {
  test("the socket is private, and is gone afterwards", () => {
    const [cwd, TMPDIR] = [scratch(), directory(0o1777)];
    const look = 'stat -c "%F %a %u" "$KCLOCK_SOCKET" "$(dirname "$KCLOCK_SOCKET")"';
    const command = [...underUmask(umask), process.execPath, bin, "record", "sh", "-c", look];
    const { stdout } = succeed(command, { cwd, env: { TMPDIR, LC_ALL: "C" } });
    expect(stdout).toBe(`socket 600 ${user}\ndirectory 700 ${user}\n`);
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
  });

  test("every directory made for the cache is private", () => {
    const HOME = scratch();
    expect(cacheUnder({ HOME }, { umask })).toBe(join(HOME, ".cache/kclock/things"));
    const made = [".cache", ".cache/kclock", ".cache/kclock/things"];
    expect(made.map((path) => modeOf(join(HOME, path)))).toEqual(["700", "700", "700"]);
  });
});

test("a relative TMPDIR in a deep directory still gives a socket that fits its address", () => {
  const cwd = directory(0o700, join(scratch(), "deep".repeat(30)));
  const command = [process.execPath, bin, "record", "sh", "-c", 'test -S "$KCLOCK_SOCKET"'];
  expect(execute(command, { cwd, env: { TMPDIR: "." } }).status).toBe(0);
});

describe("a cache directory that the user names", () => {
  test("keeps its own mode, and its folders are closed to readers", () => {
    const cache = directory(0o755);
    directory(0o755, join(cache, "things"));
    expect([modeOf(cacheUnder({ KCLOCK_CACHE_DIR: cache })), modeOf(cache)]).toEqual(["700", "755"]);
  });

  test.for([0o777, 0o770])("is refused if others can change it, and the program is not run: %d", (mode) => {
    const [cache, witness] = [directory(mode), scratchFile("ran")];
    const said = refusal(["record", "touch", witness], { env: { KCLOCK_CACHE_DIR: cache } });
    expect(said).toMatch(/can be changed by other users.*chmod go-w/s);
    expect([fs.readdirSync(cache), fs.existsSync(witness)]).toEqual([[], false]);
  });

  test("is refused if others can change a folder in it", () => {
    const cache = directory(0o755);
    directory(0o777, join(cache, "things"));
    expect(cacheUnder({ KCLOCK_CACHE_DIR: cache })).toMatch(
      /^KclockError: .*changed by other users.*remove it/,
    );
  });

  test("may be shared with the sticky bit, and each user then has a part", () => {
    const cache = directory(0o1777);
    expect(cacheUnder({ KCLOCK_CACHE_DIR: cache })).toBe(join(cache, ownName, "things"));
    expect(modeOf(join(cache, ownName))).toBe("700");
  });

  test("is refused if that part is a link, or another user's", (context) => {
    const [linked, taken] = [directory(0o1777), directory(0o1777)];
    fs.symlinkSync(scratch(), join(linked, ownName));
    expect(cacheUnder({ KCLOCK_CACHE_DIR: linked })).toMatch(/^KclockError: .*is not a directory/);
    if (!isRoot) context.skip("only root can give a directory away");
    fs.chownSync(directory(0o755, join(taken, ownName)), 65534, 65534);
    expect(cacheUnder({ KCLOCK_CACHE_DIR: taken })).toMatch(/^KclockError: .*belongs to another user/);
  });

  test("is refused if no loader could be told its path, or it cannot be made", () => {
    expect(cacheUnder({ KCLOCK_CACHE_DIR: scratchFile("a:b") })).toMatch(/^KclockError: .*has a colon/);
    expect(cacheUnder({ KCLOCK_CACHE_DIR: join(directory(0o500), "cache") })).toMatch(
      /^KclockError: cannot create the cache directory: permission denied/,
    );
  });
});

describe("the cache is in the temporary directory", () => {
  const homeWithCache = (mode) => {
    const HOME = scratch();
    directory(mode, join(directory(0o700, join(HOME, ".cache")), "kclock"));
    return { HOME };
  };
  const noEntry = `import os from "node:os"; import { syncBuiltinESMExports } from "node:module";
    os.homedir = () => { throw new Error("ENOENT"); }; syncBuiltinESMExports();`;

  test.for([
    ["with an empty HOME", () => ({ HOME: "" })],
    ["for a user with no HOME and no entry", () => ({ HOME: undefined }), noEntry],
    ["with a read-only home", () => ({ HOME: directory(0o500) })],
    ["with a relative XDG_CACHE_HOME too", () => ({ HOME: directory(0o500), XDG_CACHE_HOME: "here" })],
    ["if the usual one is read-only", () => homeWithCache(0o500)],
    ["if others can change the usual one", () => homeWithCache(0o777)],
  ])("%s", ([, environment, before]) => {
    const TMPDIR = directory(0o1777);
    expect(cacheUnder({ ...environment(), TMPDIR }, { before })).toBe(join(TMPDIR, ownName, "things"));
    expect(modeOf(join(TMPDIR, ownName))).toBe("700");
  });
});
