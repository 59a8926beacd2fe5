/** The shims' generated structs and TypeScript agree on every message. */

import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { nativeType } from "../../scripts/generate/message-structs.ts";
import { root } from "../../scripts/tools.js";
import { decode, encode } from "../../src/capture/channel/wire.ts";
import { assignments, blankOf, sampleOf, wholeTypes } from "../support/shims/messages.ts";
import { compiled, scratchFile, succeed } from "../support/tools.ts";

const rounds = [0, 1, 2];

const samples = wholeTypes.flatMap(({ name, type }) => [
  { name, type, value: blankOf(type.form), statements: [] },
  ...rounds.map((round) => {
    const value = sampleOf(type.form, round);
    return { name, type, value, statements: assignments(type.form, value, "value") };
  }),
]);

/** Each sample, with what C++ made of it. */
let outcomes = [];

beforeAll(() => {
  const blocks = samples.map(
    ({ type, statements }) =>
      `{\n${nativeType(type.form)} value{};\n${statements.join("\n")}\ncheck(value);\n}`,
  );
  const source = scratchFile(
    "messages.cpp",
    `#include "messages.hpp"\nint main() {\n${blocks.join("\n")}\n}\n`,
  );
  const program = compiled(["c++", "-std=c++17", `-I${join(root, "test/inputs/programs")}`, source]);
  const input = samples.map(({ type, value }) => `${encode(type, value).toString("hex")}\n`).join("");
  const lines = succeed([program], { input }).stdout.trim().split("\n");
  outcomes = samples.map((sample, index) => ({ ...sample, ...JSON.parse(lines[index]) }));
});

const outcomesOf = (wanted) => outcomes.filter(({ name }) => name === wanted);

test("TypeScript reads each field that C++ has set by name, and a blank for each that it has not", () => {
  for (const { name, type, value, written } of outcomes)
    expect(decode(type, Buffer.from(written, "hex")), name).toStrictEqual(value);
});

test("C++ reads what TypeScript has written", () => {
  for (const { name, wasRead, readBack, written } of outcomes)
    expect({ wasRead, readBack }, name).toEqual({ wasRead: true, readBack: written });
});

test("C++ refuses a message that is cut short anywhere, or that is too long", () => {
  expect(outcomes.filter(({ badOnesRead }) => badOnesRead !== 0).map(({ name }) => name)).toEqual([]);
});

test.for([
  "Hello",
  "Launch",
  "Slots",
  "Released",
  "Missed",
  "Unwatched",
  "Closing",
  "Compiling",
  "BacklogHead",
])("a shim needs no memory to write %s", (name) => {
  expect(outcomesOf(name).map(({ allocations }) => allocations)).toEqual([0, 0, 0, 0]);
});

test.for([
  ["Slots", "records"],
  ["Cells", "words"],
  ["VulkanKernel", "code"],
])("a shim does not copy %s.%s", ([name, field]) => {
  const { value, borrowedBytes } = outcomesOf(name).at(-1);
  expect(borrowedBytes).toBe(value[field].length);
});
