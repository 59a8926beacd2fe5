/** The command line as a whole, and the set-up script. */

import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import {
  bin,
  execute,
  kclock,
  missingCommand,
  need,
  refusal,
  scratch,
  scratchFile,
  succeed,
} from "../support/tools.ts";

const fixture = join(root, "test/fixtures/v1.kct");

test("the manual has every command and option", () => {
  const manual = readFileSync(join(root, "docs/reference/commands.md"), "utf8");
  const commands = [...kclock(["--help"]).stdout.matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(
    (match) => match[1],
  );
  expect(commands).toEqual([
    "record",
    "run",
    "report",
    "view",
    "export",
    "diff",
    "devices",
    "calibrate",
    "instrument",
    "check",
    "lower",
    "flags",
    "doctor",
  ]);
  for (const command of commands) {
    expect(manual).toContain(`kclock ${command}`);
    for (const option of kclock([command, "--help"]).stdout.match(/--(?!help)[a-z][a-z-]+/g) ?? [])
      expect(manual).toContain(option);
  }
});

test.for([
  [[], "Usage: kclock"],
  [["recrod"], "Did you mean record?"],
  [["record"], "missing required argument"],
  [["record", "--buffer", "lots", "true"], "Give a size such as"],
  [["record", "--buffer", "2G", "true"], "from 64 to 1073741824"],
  [["record", "-k", "(", "true"], "Invalid regular expression"],
  [["record", "-c", "0", "true"], "--launch-count is 0"],
  [["record", "--every-group", "-1", "true"], "Give a whole number"],
  [["run", "a.comp", "--groups", "1,2,3,4"], "Give X, X,Y or X,Y,Z"],
  [["run", "a.comp", "--save", "out.npy"], "Give INDEX=FILE"],
  [["report", "--by", "colour"], "Allowed choices are grid"],
  [["instrument", "a.spv"], "--output"],
  [["check", "a.spv"], "--target"],
  [["lower", "a.spv", "--target", "vulkan"], "--output"],
])("bad usage ends with status 2: %j", ([args, message]) => {
  expect(refusal(args)).toContain(message);
});

test.for([
  [["record", "-k", "(\x1b[2J\nforged", "true"]],
  [["run", "a.comp", "--sites", "(\x1b[2J\nforged"]],
  [["report", "--by", "\x1b[2J\nforged"]],
  [["report", "--\x1b[2J\nforged"]],
  [["\x1b[2J\nforged"]],
])("a bad argument is quoted as text: %j", ([args]) => {
  const said = refusal(args);
  expect(said).toContain("\\u001b[2J\\u000aforged");
  expect(said).not.toContain("\x1b");
});

test("`-o -` is standard output, except for a trace", () => {
  const cwd = scratch();
  const ir = "declare i64 @clock_read_device() define void @f() { call i64 @clock_read_device() ret void }";
  const lowered = kclock(["lower", scratchFile("f.ll", ir), "--target", "sm_90", "-o", "-"], { cwd });
  expect(lowered.stdout).toContain("globaltimer");
  expect(refusal(["record", "-o", "-", "true"], { cwd })).toContain("cannot go to standard output");
  expect(readdirSync(cwd)).toEqual([]);
});

test("`kclock flags` leads to the header", () => {
  const flag = kclock(["flags"]).stdout;
  expect(flag).toMatch(/^-I.*\n$/);
  expect(existsSync(join(flag.slice(2, -1), "kclock/kclock.glsl"))).toBe(true);
});

test("a reader that leaves early causes no error", () => {
  expect(
    succeed(["sh", "-c", '"$0" "$1" report --json "$2" | true', process.execPath, bin, fixture]).stderr,
  ).toBe("");
});

describe("on a terminal", () => {
  /** `script` gives the command a pseudo-terminal. */
  const onTerminal = (context, command, env) => {
    need(context, missingCommand("script"));
    return execute(["script", "-qec", command, "/dev/null"], { env: { TERM: "xterm", ...env } }).stdout;
  };

  test("long work shows progress, and then removes it", (context) => {
    // A virtual clock makes every launch take a second.
    const slow = scratchFile("slow.cjs", "let ms = 0; performance.now = () => (ms += 1000);");
    const output = onTerminal(context, '"$NODE" -r "$SLOW" "$BIN" report "$TRACE"', {
      NODE: process.execPath,
      SLOW: slow,
      BIN: bin,
      TRACE: fixture,
    });
    expect(output).toMatch(/Analysing \d+%/);
    expect(output.slice(output.lastIndexOf("Analysing"))).toContain("\r\x1b[K\x1b[1m");
  });
});

describe("the set-up script", () => {
  /** A copy of the scripts in a checkout that has nothing installed, with only `commands` on the PATH. */
  function setUp(commands, { terminalInput, env, answers = {} } = {}) {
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
      CI: "",
      XDG_CACHE_HOME: directory,
      ...env,
    };
    const line = 'PATH="$ONLY" "$NODE" scripts/setup.js test';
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
