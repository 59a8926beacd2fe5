/** Node reports some of the system's refusals as events, and throws others. Each becomes a diagnostic. */

import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { startProgram } from "../../src/capture/program/program.ts";
import { bin, execute, scratchFile } from "../support/tools.ts";

function linkToItself() {
  const link = scratchFile("loop");
  symlinkSync(link, link);
  return link;
}

test.for([
  ["a missing file", () => [scratchFile("missing")], "no such file"],
  ["a path through a file", () => [`${scratchFile("file", "")}/program`], "not a directory"],
  ["a link to itself", () => [linkToItself()], "too many symbolic links"],
  ["too long a name", () => [`./${"x".repeat(300)}`], "name too long"],
  ["too long an argument", () => ["true", "x".repeat(2 ** 22)], "argument list too long"],
  ["a NUL in an argument", () => ["true", "a\0b"], "null bytes"],
])("a program that cannot start: %s", async ([, command, cause]) => {
  await expect(startProgram(command(), process.env)).rejects.toMatchObject({
    diagnostic: { code: "cannot-start", message: expect.stringContaining(cause) },
  });
});

test("standard output on a full disk", () => {
  const { status, stderr } = execute(["sh", "-c", '"$@" >/dev/full', "sh", process.execPath, bin, "flags"]);
  expect(status).toBe(2);
  expect(stderr.match(/cannot write to standard output: no space left/g)).toHaveLength(1);
});
