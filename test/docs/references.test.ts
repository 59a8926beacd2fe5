/**
 * Whatever the manual names must exist: pages, headings, files, commands, options, scripts, macros and codes. So must
 * the files that the source's comments name.
 */

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { kclock } from "../support/tools.ts";
import { anchorsOf, codeSpansOf, linksOf, pages } from "./manual.ts";

const pageAt = (file: string) => pages.find((page) => page.file === file);

/** The files in some folders, as paths from the root. */
const filesIn = (...folders: string[]) =>
  folders
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name)),
    )
    .filter((file) => statSync(join(root, file)).isFile());

const textOf = (file: string) => readFileSync(join(root, file), "utf8");
const textIn = (...folders: string[]) =>
  filesIn(...folders)
    .map(textOf)
    .join("\n");

const pathsFromRoot =
  /(?<![\w./-])(src|include\/kclock|native|device|examples|test|bench|scripts|viewer|docs)\/[\w./-]*\w(?![\w./-]*[*…])/g;

/** `PAGE: NAME` for each name that a page has and that fails. */
const failing = (namesIn, exists) =>
  pages.flatMap((page) =>
    namesIn(page)
      .filter((name) => !exists(name, page))
      .map((name) => `${page.file}: ${name}`),
  );

const matching = (pattern: RegExp) => (page) =>
  [
    ...codeSpansOf(page),
    ...page.blocks.flatMap(({ text, marks }) => [text, ...Object.values(marks)]),
  ].flatMap((code) => code.match(pattern) ?? []);

test("every link leads to a file, and to a heading there", () => {
  const leads = (link: string, { file }) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(file), path) : file;
    return existsSync(join(root, target)) && (!anchor || anchorsOf(pageAt(target)).includes(anchor));
  };
  expect(failing((page) => linksOf(page).filter((link) => !link.startsWith("https://")), leads)).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf(pageAt("README.md")).map((link) => link.split("#")[0]);
  expect(pages.map(({ file }) => file).filter((file) => !linked.includes(file))).toEqual(["README.md"]);
});

test("the pages that the code names exist", () => {
  const named = new Set(
    textIn("src", "include", "native", "device", "examples", "scripts", "viewer").match(/docs\/[\w/-]+\.md/g),
  );
  expect([...named].filter((file) => !pageAt(file))).toEqual([]);
});

test("the files that comments name exist, and a reader can tell which is meant", () => {
  const commented = filesIn("src", "native", "device", "include");
  const known = [...commented, ...filesIn("scripts", "viewer", "bench", "test", "examples")];
  // The first is built, and the others are not ours.
  const elsewhere = ["main.js", "linux/time.h", "amd_device_functions.h", "cuda_occupancy.h"];
  const comments = /(?<=^|\s)(\/\/.*|\/\*[\s\S]*?\*\/)/g;
  const fileNames =
    /(?<![\w./*-])[\w/-]+(\.generated)?\.(tsx?|js|sh|[ch](pp)?|cl|cu|ptx|[gh]lsl|map)(?!\.?[\w*])/g;

  /** A comment may give only the end of a path, if that fits a file in its own folder, or no more than one. */
  const isClear = (path: string, from: string) => {
    const fitting = known.filter((file) => file.endsWith(`/${path}`));
    const isNear = fitting.some((file) => file.startsWith(`${dirname(from)}/`));
    return existsSync(join(root, path)) || isNear || fitting.length === 1 || elsewhere.includes(path);
  };
  const mentions = commented.flatMap((from) => {
    const text = textOf(from).match(comments)?.join("\n") ?? "";
    return [...new Set([fileNames, pathsFromRoot].flatMap((it) => text.match(it) ?? []))].map((path) => ({
      path,
      from,
    }));
  });
  expect(mentions).toContainEqual({ path: "plan.ts", from: "src/planner/graph.ts" });
  expect(mentions.filter(({ path, from }) => !isClear(path, from))).toEqual([]);
});

test("the files that the manual names exist", () => {
  // A file that the reader is to add has a placeholder in its path. The folder before that must exist.
  const exists = (path: string) => existsSync(join(root, path.replace(/\b(NAME|LANGUAGE)\b.*/, "")));
  expect(failing(matching(pathsFromRoot), exists)).toEqual([]);
});

test("the scripts of npm that the manual names exist", () => {
  const { scripts } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(failing(matching(/(?<=npm run (-s )?)\w[\w:-]*/g), (name) => name in scripts)).toEqual([]);
});

test("the commands in the manual's text exist, with their options", () => {
  const helps = new Map();
  const exists = (line: string) => {
    const [, command, ...words] = line.split(" -- ")[0].split(/[ [\]]+/);
    if (!helps.has(command)) helps.set(command, kclock([command, "--help"]).stdout);
    const help = helps.get(command).split(/[ ,\n]+/);
    return (
      help[2] === command && words.filter((word) => /^--?[a-z]/i.test(word)).every((it) => help.includes(it))
    );
  };
  expect(failing((page) => codeSpansOf(page).filter((span) => /^kclock [a-z]/.test(span)), exists)).toEqual(
    [],
  );
});

test("the header's names and the environment variables in the manual exist", () => {
  const words = new Set(
    textIn("include", "src", "native", "device", "scripts", "test", "bench", "examples").match(/\w+/g),
  );
  const names = matching(/(?<=\b|-D)(kc|KC|KCLOCK)_\w+\b(?![<*…])/g);
  expect(failing(names, (name) => words.has(name) || words.has(`D${name}`))).toEqual([]);
});

test("the manual's codes of findings, warnings and errors exist", () => {
  const source = textIn("src");
  const codesIn = ({ prose }) =>
    [...prose.matchAll(/^\| (?:Code|Error|Finding) .*\n((?:\|.*\n)+)/gm)].flatMap(([, rows]) =>
      rows.split("\n").flatMap((row) => row.split("|")[1]?.match(/(?<=`)[a-z][a-z-]*(?=`)/g) ?? []),
    );
  expect(codesIn(pageAt("docs/reference/report.md"))).toContain("imbalance");
  expect(failing(codesIn, (code) => new RegExp(`"${code}"|^ +${code}:`, "m").test(source))).toEqual([]);
});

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
