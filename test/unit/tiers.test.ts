/** The rules of `docs/internals/testing.md` that vitest does not hold by itself. */

import { expect, test } from "vitest";
import { hasCommand } from "../../scripts/tools.js";
import { expectTime, missingCommand, missingConda, need } from "../support/tools.ts";

test("a unit test finds no compiler, and fails where it would skip for want of one", (context) => {
  expect(["sh", "cc", "clang-15", "glslangValidator"].filter(hasCommand)).toEqual(["sh"]);
  for (const missing of [missingCommand("cc"), missingConda])
    expect(() => need(context, missing)).toThrow("is hidden from the quick tier");
});

test("a time cannot be judged in a test that runs beside others", () => {
  expect(() => expectTime(1)).toThrow("the tags of a test that judges a measured time");
});
