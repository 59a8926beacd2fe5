/** The manual's fenced blocks, each tried as its marks say. `manual.ts` lists those. */
// @module-tag full

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { bin, execute, need, scratch } from "../support/tools.ts";
import { loadInPerfetto, missingPerfetto } from "../support/viewers/perfetto.ts";
import { Desk } from "./desk.ts";
import { differingFields, missingFromFile, missingFromOutput } from "./likeness.ts";
import { type Block, isShell, kclockCommandsIn, markNames, type Page, pages, scriptsOf } from "./manual.ts";

// The library's samples are tried where the package is installed.
const [readme, ...others] = pages.filter(
  ({ file, blocks }) => blocks.length > 0 && file !== "docs/reference/library.md",
);
const blocks = [readme, ...others].flatMap((page) => page.blocks);

const isDue = ({ marks }: Block) => !marks.slow || Boolean(process.env.KCLOCK_LONG_TESTS);

const isNamedIn = (file: string, some: readonly Block[]) =>
  some.flatMap(scriptsOf).some((script) => script.split(/\s+/).includes(file));

async function follow(context, page: Page, desk: Desk): Promise<Desk> {
  let latest = "";
  for (const block of page.blocks.filter(isDue)) {
    const { place, text, marks } = block;
    const run = (script: string) => desk.run(context, script, marks.needs);
    if (marks["save as"]) writeFileSync(join(desk.directory, marks["save as"]), text);
    if (isShell(block) && !marks["not run"]) latest = run(text);
    if (marks["output of"]) {
      const output = marks["output of"] === "the above" ? latest : run(marks["output of"]);
      expect(missingFromOutput(text, output), `${place} is not in:\n${output}`).toEqual([]);
    }
    if (marks["fields of"]) expect(differingFields(text, run(marks["fields of"])), place).toEqual([]);
    if (marks["query of"]) {
      need(context, missingPerfetto);
      const query = await loadInPerfetto(join(desk.directory, marks["query of"]));
      expect(query(text), place).not.toEqual([]);
    }
    if (marks.then) run(marks.then);
  }
  return desk;
}

describe("the commands run, and print what is shown", () => {
  // The pages use the program that the README builds.
  let start: Promise<Desk>;
  const afterReadme = (context) => (start ??= follow(context, readme, new Desk()));

  test(readme.file, async (context) => void (await afterReadme(context)));
  for (const page of others.filter(({ blocks }) => blocks.filter(isDue).flatMap(scriptsOf).length > 0))
    test(
      page.file,
      async (context) => void (await follow(context, page, new Desk(await afterReadme(context)))),
    );
});

test("every block is tried, or says why not", () => {
  const ways = ["not run", "from", "save as", "output of", "fields of", "query of"];
  const untried = blocks.filter((block) => !isShell(block) && !ways.some((way) => block.marks[way]));
  expect(untried.map(({ place }) => place)).toEqual([]);
  for (const { place, marks } of blocks) {
    for (const [name, value] of Object.entries(marks)) {
      expect(markNames, place).toContain(name);
      expect(value, place).toBeTruthy();
    }
  }
});

test("every piece of code is in a file that a command builds", () => {
  for (const page of [readme, ...others]) {
    for (const { place, text, marks } of page.blocks) {
      if (marks["save as"]) expect(isNamedIn(marks["save as"], page.blocks), place).toBe(true);
      if (!marks.from) continue;
      expect(missingFromFile(text, readFileSync(join(root, marks.from), "utf8")), place).toEqual([]);
      expect(isNamedIn(marks.from.replace("/CMakeLists.txt", ""), blocks), place).toBe(true);
    }
  }
});

describe("commands that are not run", () => {
  const parsing = (words: string) =>
    execute(
      [
        "bash",
        "-c",
        `kclock() { :; }; "$@" ${words}`,
        "bash",
        process.execPath,
        "--require",
        join(import.meta.dirname, "parse-only.cjs"),
        bin,
      ],
      { cwd: scratch() },
    );

  test("are still ones that kclock takes", () => {
    const lines = blocks
      .filter((block) => isShell(block) && (block.marks["not run"] || !isDue(block)))
      .flatMap(({ text }) => kclockCommandsIn(text));
    expect(lines.length).toBeGreaterThan(0);
    for (const line of new Set(lines))
      expect(parsing(line), line).toMatchObject({ stdout: "parsed", stderr: "" });
  });

  test("would be refused with a wrong option", () => {
    const [line] = kclockCommandsIn("srun kclock record --probe all \\\n -- ./app | cat # kclock no");
    expect(parsing(line).stderr).toContain("unknown option '--probe'");
  });
});
