/** Imports run one way, as `docs/internals/architecture.md` says. Those of types count too. */

import { readdirSync, readFileSync } from "node:fs";
import { join, normalize } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";

/** A part imports only from itself and from those before it. */
const order = [
  ...["base", "clocks", "records", "planner", "trace", "languages", "toolchains", "lowering"],
  ...["launchers", "capture", "run", "doctor", "analysis", "present", "open-trace", "index", "cli"],
];

/** Each has a folder for every API. Of the files beside those folders, only these may look into them. */
const registries = {
  launchers: ["launchers/devices.ts"],
  "capture/backends": ["capture/backends/registry.ts", "capture/record.ts"],
};

const source = join(root, "src");
const texts = new Map(
  readdirSync(source, { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => [file, readFileSync(join(source, file), "utf8")]),
);

function importsOf(file) {
  const paths = texts.get(file).matchAll(/\b(?:from|import)\s*\(?\s*"(\.[^"]*)\.js"/g);
  return [...new Set([...paths].map(([, path]) => normalize(join(file, "..", `${path}.ts`))))];
}

const graph = new Map([...texts.keys()].map((file) => [file, importsOf(file)]));
const edges = [...graph].flatMap(([file, imports]) => imports.map((imported) => [file, imported]));
const importsWhere = (isWrong) => edges.filter((edge) => isWrong(...edge)).map((edge) => edge.join(" → "));

const withoutComments = (text) => text.replace(/^\s*(\/\/|\/?\*).*$/gm, "");

const partOf = (file) => file.split("/")[0].replace(/\.ts$/, "");

test("the order names every part, and every import is found", () => {
  expect(new Set([...texts.keys()].map(partOf))).toEqual(new Set(order));
  expect(importsWhere((_, imported) => !texts.has(imported))).toEqual([]);
  // One that is plain, one of types alone, and one that waits until it is needed.
  expect(graph.get("cli/devices.ts")).toEqual(
    expect.arrayContaining(["cli/commander.ts", "launchers/devices.ts", "present/terminal/devices.ts"]),
  );
});

test("no part imports from a later one", () => {
  const rank = (file) => order.indexOf(partOf(file));
  expect(importsWhere((file, imported) => rank(imported) > rank(file))).toEqual([]);
});

test("no file leads back to itself", () => {
  const [cycles, done] = [[], new Set()];
  const visit = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    else if (!done.has(file)) for (const imported of graph.get(file)) visit(imported, [...path, file]);
    done.add(file);
  };
  for (const file of graph.keys()) visit(file, []);
  expect(cycles).toEqual([]);
});

test("the editor of one language knows no other, and SPIR-V's core knows neither API", () => {
  const editorOf = (file) => file.match(/^languages\/((?:spirv\/)?[^/]+)\//)?.[1];
  const mayUse = (editor) => [editor, "common", ...(editor.startsWith("spirv/") ? ["spirv/core"] : [])];
  const isForeign = (file, imported) =>
    editorOf(file) && editorOf(imported) && !mayUse(editorOf(file)).includes(editorOf(imported));
  expect(importsWhere(isForeign)).toEqual([]);
});

test("the analysis knows no language and no API", () => {
  const specific = ["languages", "toolchains", "lowering", "launchers", "capture", "run", "doctor"];
  expect(
    importsWhere((file, imported) => partOf(file) === "analysis" && specific.includes(partOf(imported))),
  ).toEqual([]);
});

describe("what reads a trace goes by a kernel's traits, and never asks what recorded it", () => {
  const viewer = readdirSync(join(root, "viewer"), { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [`viewer/${file}`, readFileSync(join(root, "viewer", file), "utf8")]);
  const readers = ["trace", "analysis", "present", "open-trace"];
  const code = [...[...texts].filter(([file]) => readers.includes(partOf(file))), ...viewer];
  const filesWith = (pattern) =>
    code.filter(([, text]) => pattern.test(withoutComments(text))).map(([file]) => file);

  test("only the upgrade of early traces names an API", () => {
    // The page colours source text by its language, one of which is "opencl". "host" is also a kind of time base.
    const names = /\b(cuda|vulkan|opencl|hip|sycl|openmp)\b/i;
    expect(filesWith(names)).toEqual(["trace/upgrade.ts", "viewer/views/highlight.tsx"]);
  });

  test("or tests a device's", () => {
    const tests = /\bapi\s*[!=]=|[!=]=\s*[\w.]*\bapi\b|\w\s*\([\w.]*\bapi\)|\w\[[\w.]*\bapi\]|\bapi\.\w/;
    expect(filesWith(tests)).toEqual(["trace/upgrade.ts"]);
  });

  test("only the reader knows of a series", () => {
    expect(new Set(filesWith(/\bseries\b/).map(partOf))).toEqual(new Set(["trace"]));
  });
});

test.for(Object.entries(registries))("in %s, only the registry knows the APIs", ([folder, allowed]) => {
  const apiOf = (file) => file.match(`^${folder}/([^/]+)/`)?.[1];
  const crosses = (file, imported) =>
    partOf(file) === partOf(folder) && ![undefined, apiOf(file)].includes(apiOf(imported));
  expect(importsWhere((file, imported) => crosses(file, imported) && !allowed.includes(file))).toEqual([]);
});

test("only the command line prints or exits", () => {
  const prints =
    /\bprocess\.(stdout|stderr|exit|exitCode|abort|emitWarning)\b|\bconsole\.|"node:(process|console)"/;
  const printing = [...texts].filter(([, text]) => prints.test(withoutComments(text))).map(([file]) => file);
  expect(printing).toContain("cli/terminal.ts");
  expect(printing.filter((file) => partOf(file) !== "cli")).toEqual([]);
});
