/** A sample that has gone stale must be noticed. */

import { expect, test } from "vitest";
import { differingFields, missingFromFile, missingFromOutput } from "../docs/likeness.ts";
import { parsePage } from "../docs/manual.ts";

test("an excerpt has whole lines of its file, in their order", () => {
  const file = "int f() {\n  a();\n\n  b();\n  c();\n}\n";
  expect(missingFromFile("a();\nb();\n// …\n}\n", file)).toEqual([]);
  for (const stale of ["a();\nc();\n", "f() {\n", "c();\n// …\na();\n"])
    expect(missingFromFile(stale, file), stale).toHaveLength(1);
});

test("output may differ in its numbers, and in no word", () => {
  const output = "zone   total\nload  1,024 µs  ▁█\n";
  expect(missingFromOutput("zone total\nload 3.5 s ██▄\n", output)).toEqual([]);
  for (const stale of ["zone sum\n", "load 3 ms 4 ms\n"])
    expect(missingFromOutput(stale, output)).toEqual([stale]);
});

test("JSON has the same fields of the same types, as far as it is spelt out", () => {
  const output = '{\n"a": [{ "b": 1, "c": "" }], "d": { "e": 1 }, "f": 1\n}\n{\n"g": 1\n}\n';
  expect(
    differingFields('{ "a": [{ "b": 0, "c": "" }], "d": {}, "f": null, "g": 0 } // fine', output),
  ).toEqual([]);
  expect(differingFields('{ "a": [{ "b": "", "x": 0 }], "d": {}, "f": 0, "g": 0 }', output)).toEqual([
    ".a[].x is not real",
    ".a[].b is of type number",
    ".a[].c is not shown",
  ]);
});

test("a block has the marks directly above it, also in a list", () => {
  const text =
    "<!-- needs: a -->\ntext\n\n<!-- then: b: c -->\n\n```sh\nx\n```\n\n- item\n\n  ~~~c\n  y\n  ~~~\n";
  expect(parsePage("p.md", text).blocks.map(({ place, marks }) => [place, Object.entries(marks)])).toEqual([
    ["p.md:6", [["then", "b: c"]]],
    ["p.md:12", []],
  ]);
});
