/** Node reports some failures to start a process as events, and throws the others. */

import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { startProgram } from "../../src/capture/program.ts";
import { scratchFile } from "../support/tools.ts";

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
])("%s is a diagnostic", async ([, command, cause]) => {
  await expect(startProgram(command(), process.env)).rejects.toMatchObject({
    diagnostic: { code: "cannot-start", message: expect.stringContaining(cause) },
  });
});
