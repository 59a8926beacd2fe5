/** The command line as a whole: bad usage, and standard output. */

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { bin, kclock, refusal, scratch, scratchFile, succeed } from "../support/tools.ts";

const fixture = join(root, "test/fixtures/v1.kct");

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
