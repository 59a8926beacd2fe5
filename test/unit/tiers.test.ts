/** The rules of `docs/internals/testing.md` that vitest does not hold by itself. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasCommand, root } from "../../scripts/tools.js";
import { expectTime, missingCommand, missingConda, need } from "../support/tools.ts";

const filesWith = (folder, pattern) =>
  readdirSync(join(root, folder), { recursive: true }).filter(
    (name) => name.endsWith(".ts") && pattern.test(readFileSync(join(root, folder, name), "utf8")),
  );

test("no test asks for retries of its own", () => {
  const retry = /\bretry\s*:/;
  expect(readFileSync(join(root, "vitest.config.ts"), "utf8")).toMatch(retry);
  expect(filesWith("test", retry)).toEqual([]);
});

test("no unit test has a tag", () => {
  const tag = /\btags\s*:|@module[-]tag/;
  expect(filesWith("test/compile", tag)).not.toEqual([]);
  expect(filesWith("test/unit", tag)).toEqual([]);
});

test("a unit test finds no compiler, and fails where it would skip for want of one", (context) => {
  expect(["sh", "cc", "clang-15", "glslangValidator"].filter(hasCommand)).toEqual(["sh"]);
  for (const missing of [missingCommand("cc"), missingConda])
    expect(() => need(context, missing)).toThrow("is hidden from the quick tier");
});

test("a time cannot be judged in a test that runs beside others", () => {
  expect(() => expectTime(1)).toThrow("the tags of a test that judges a measured time");
});
