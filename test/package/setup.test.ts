/** The script that installs what a command lacks. */

import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { execute, missingCommand, need, scratch } from "../support/tools.ts";

describe("the set-up script", () => {
  /** A copy of the scripts in a checkout that has nothing installed, with only `commands` on the PATH. */
  function setUp(commands, { task = "test:all", terminalInput, env, answers = {} } = {}) {
    const directory = scratch();
    cpSync(join(root, "scripts"), join(directory, "scripts"), { recursive: true });
    for (const name of readdirSync(root).filter((name) => name.endsWith(".json")))
      cpSync(join(root, name), join(directory, name));
    for (const name of ["src", "viewer", "dist"]) mkdirSync(join(directory, name));
    const [path, log] = [join(directory, "bin"), join(directory, "log")];
    mkdirSync(path);
    writeFileSync(log, "");
    symlinkSync("/usr/bin/env", join(path, "env"));
    for (const name of commands)
      writeFileSync(join(path, name), `#!/bin/sh\necho ${name} "$@" >> "$LOG"\n${answers[name] ?? ""}\n`, {
        mode: 0o755,
      });
    const variables = {
      NODE: process.execPath,
      ONLY: path,
      LOG: log,
      TASK: task,
      CI: "",
      XDG_CACHE_HOME: directory,
      ...env,
    };
    const line = 'PATH="$ONLY" "$NODE" scripts/setup.js "$TASK"';
    const command = terminalInput ? ["script", "-qec", line, "/dev/null"] : ["sh", "-c", line];
    const { status, stdout, stderr } = execute(command, {
      cwd: directory,
      env: variables,
      input: terminalInput,
    });
    return { status, said: stdout + stderr, ran: readFileSync(log, "utf8") };
  }

  test("says what it will install, and without a terminal installs it", () => {
    const { status, said, ran } = setUp(["npm", "apt-get", "sudo"]);
    expect(status).toBe(0);
    expect(said).toMatch(
      /tests that need them are skipped.*To be installed:.*npm packages.*Debian packages.*g\+\+ glslang-tools/s,
    );
    expect(ran).toMatch(/npm ci.*apt-get -qq update.*apt-get -qq install.*ffmpeg.*npm run --silent build/s);
  });

  test("for the quick tests it installs only npm's packages", () => {
    const { status, ran } = setUp(["npm"], { task: "test:quick", env: { CI: "true" } });
    expect([status, ran.match(/^\S+ \S+/gm)]).toEqual([0, ["npm ci", "npm run"]]);
  });

  test("for `npm test` it installs only Debian's, and none of the compiler matrix", () => {
    const commands = ["npm", "apt-get", "sudo", "micromamba", "dpkg-deb"];
    const { status, ran } = setUp(commands, { task: "test", env: { CI: "true" } });
    expect([status, ran]).toEqual([0, expect.stringMatching(/apt-get -qq install .*clang-15 .*chromium/)]);
    expect(ran).not.toMatch(/micromamba|download|-22|qemu|ffmpeg/);
  });

  test("asks on a terminal, and takes no for an answer", (context) => {
    need(context, missingCommand("script"));
    const { status, said, ran } = setUp(["npm", "apt-get", "sudo"], { terminalInput: "n\n" });
    expect([status, ran.replaceAll("apt-get indextargets\n", "")]).toEqual([1, ""]);
    expect(said).toContain("Go ahead?");
  });

  test("on other systems prints what to install", () => {
    const { status, said, ran } = setUp(["npm"]);
    expect([status, ran]).toEqual([1, ""]);
    expect(said).toContain("a C++ compiler (in Debian: g++)");
  });

  test("what only stale lists lack is installed", () => {
    const answers = {
      "apt-get": 'case "$*" in indextargets) echo a list ;; *update) : > updated ;; esac',
      "apt-cache": "[ ! -e updated ] || printf 'lld-22:\\n  Installed: (none)\\n  Candidate: 1\\n'",
      sudo: 'shift; "$@"',
    };
    const { said, ran } = setUp(["npm", "apt-get", "apt-cache", "sudo"], { answers });
    expect(ran).toMatch(/apt-get -qq install .*lld-22/);
    expect(said).not.toMatch(/cannot be installed: .*lld-22/);
  });

  test("what apt's sources lack of the optional compilers is left out, but not in CI", () => {
    const answers = {
      "apt-get": '[ "$1" != indextargets ] || echo a list',
      "apt-cache":
        "printf 'clang-15:\\n  Installed: (none)\\n  Candidate: 1\\nlld-22:\\n  Installed: (none)\\n  Candidate: (none)\\n'",
    };
    const commands = ["npm", "apt-get", "apt-cache", "sudo"];
    const installedBy = ({ ran }) => /-qq install .*/.exec(ran)[0].split(" ");
    const atHome = setUp(commands, { answers });
    expect(atHome.said).toMatch(/cannot be installed: .*lld-22.* skipped\. .*bookworm-security/);
    expect(installedBy(atHome).filter((name) => /^(g\+\+|clang-\d+|lld-22)$/.test(name))).toEqual([
      "g++",
      "clang-15",
    ]);
    expect(installedBy(setUp([...commands, "micromamba"], { answers, env: { CI: "true" } }))).toContain(
      "lld-22",
    );
  });

  test("in CI, a missing micromamba is a failure", () => {
    expect(setUp(["npm", "apt-get", "sudo"], { env: { CI: "true" } })).toMatchObject({
      status: 1,
      said: expect.stringContaining("micromamba is missing"),
    });
  });
});
