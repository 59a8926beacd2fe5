/**
 * Preprocesses a program as its driver would. Macros can hide a `return`, a loop or a whole kernel, so only
 * preprocessed code can be edited, and no driver hands that out.
 *
 * The device is asked only for the macros on which a condition, a `#` or a `##` depends. All others, such as
 * `M_PI`, stay in the code for the driver to expand. At the end the driver itself compares the result with the source.
 */

import { existsSync, mkdirSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { accessing, includeDirectory, withScratch, writeOutput } from "../../base/files.js";
import { enforce, limits } from "../../base/limits.js";
import { extend } from "../../base/lists.js";
import { readSource } from "../input.js";
import { type ClangResult, runPreprocessor } from "./clang.js";
import {
  answersOfClang,
  featureCheck,
  isFeatureTest,
  operatorFlags,
  questionOf,
  standInsIn,
} from "./feature-tests.js";
import { isFile, refuseAmbiguousHeaders, withoutInclusions } from "./includes.js";
import { withoutDefinitions } from "./listing.js";
import { comment, lineDirective, literal, parseLineDirective } from "./literals.js";
import { type BuildOptions, type OpenclSource, parseOptions } from "./options.js";
import { poclMacros } from "./pocl.js";
import { spelledNames, spellsOrJoins } from "./spelling.js";
import { bothSpelled, squeezed } from "./transcript.js";

export type { OpenclSource };

export interface Driver {
  /** What each name expands to on the device, under the build options. A name that is not defined is absent. */
  macros(names: readonly string[]): Promise<ReadonlyMap<string, string>>;
  /**
   * How the two programs in the strings of `bothSpelled` differ, if they do. Only a real driver has this, and only
   * that is asked for feature tests among the names, as `__has_builtin(x)`.
   */
  readonly compare?: (strings: string) => Promise<string | undefined>;
}

export interface Preprocessed {
  /** Clang's output, one character a byte. */
  readonly output: string;
  /** What was read, by the names in `output`. */
  readonly files: ReadonlyMap<string, Uint8Array>;
  /** Directives that must stand first, since the driver gets the same build options again. */
  readonly preamble: string;
  /** The device's, as far as they were asked for. */
  readonly macros: ReadonlyMap<string, string>;
  /** The names that were asked for, defined or not, without those of the build options. */
  readonly asked: readonly string[];
}

const unnamed = "program.cl";

export function preprocess(source: OpenclSource, driver: Driver): Promise<Preprocessed> {
  const options = parseOptions(source.options);
  const name = source.file ?? unnamed;
  for (const { code } of [source, ...source.headers])
    enforce(limits.sourceBytes, code.length, { file: name });
  const main = textOf(source.code);
  if (main.includes(0)) {
    const [message, help] = ["the source is binary, or text in UTF-16", "save it as UTF-8 text"];
    throw new KclockError({ code: "not-opencl-c", message, place: { file: name }, help });
  }
  return withScratch(async (scratch) => {
    const input = afterLineDirective(name, main);
    const files = new Map<string, Uint8Array>([[name, main]]);
    for (const header of source.headers) files.set(header.name, embed(header, scratch));
    const paths = searchPaths(source, options, scratch);
    const run = (code: Uint8Array, args: string[]) => runPreprocessor(code, args, source.directory);

    // Macros decide which files are read, and those may ask for more macros. The first round is a guess.
    const asked = new Set<string>();
    let answers: ReadonlyMap<string, string> = new Map();
    for (;;) {
      const flags = [...macroFlags(options, asked, answers), ...paths];
      const result = await run(input, flags);
      addIncluded(files, result.output, source.directory);
      const known = asked.size;
      for (const wanted of namesToAsk(options, files, result)) asked.add(wanted);
      const candidates = namesToTrace(options, files, result).filter((name) => !asked.has(name));
      const traced = (directives: string) => run(Buffer.concat([Buffer.from(directives), input]), flags);
      for (const wanted of candidates.length > 0 ? await spelledNames(candidates, traced) : [])
        asked.add(wanted);
      if (asked.size > known) {
        answers = await answersTo([...asked].map(questionOf).sort(), driver, (code) => run(code, paths));
        continue;
      }
      refuseAmbiguousHeaders(result.output, {
        workingDirectory: source.directory,
        embedded: scratch,
        directories: [...options.includeDirectories, includeDirectory],
        read: (path) => (path.startsWith(scratch + sep) ? withoutFirstLine : textOf)(readSource(path)),
      });
      if (!result.succeeded) throw preprocessorError(name, result.messages);
      const undefinitions = options.definitions.map((definition) => `#undef ${definition.name}\n`).join("");
      const ours = undefinitions + withoutDefinitions(result.output);
      refuseDifference(questionOfPlace(result.output));
      if (driver.compare && !isAsWritten(ours, main)) {
        const { output: text } = await run(main, [...flags, "-frewrite-includes"]);
        const flattened = { text, directory: source.directory, embedded: scratch };
        refuseDifference(await driver.compare(bothSpelled(ours, flattened)));
      }
      const tests = [...answers].filter(
        ([question]) => isFeatureTest(question) && !isHeadersOwn(question, files),
      );
      if (!driver.compare) extend(tests, await absentHeaders(files, (code) => run(code, paths)));
      const isGiven = (macro: string) => options.definitions.some(({ name }) => name === macro);
      return {
        output: withoutInclusions(result.output),
        files,
        macros: answers,
        asked: [...asked].filter((name) => !isGiven(name) && !isFeatureTest(questionOf(name))),
        preamble: undefinitions + tests.map(featureCheck).join(""),
      };
    }
  });
}

type Run = (code: Uint8Array) => Promise<ClangResult>;

async function answersTo(
  questions: string[],
  driver: Driver,
  run: Run,
): Promise<ReadonlyMap<string, string>> {
  const tests = driver.compare ? [] : questions.filter(isFeatureTest);
  const macros = await driver.macros(questions.filter((question) => !tests.includes(question)));
  return new Map([...macros, ...(await answersOfClang(tests, run))]);
}

/** Where preprocessing has changed nothing, there is nothing to compare. */
const isAsWritten = (ours: string, main: Uint8Array) =>
  squeezed(ours.replace(/^#line .*/gm, "")) === squeezed(Buffer.from(main).toString("latin1"));

/** The compiler answers these, and for the edited program it would answer otherwise. */
function questionOfPlace(output: string): string | undefined {
  const name = /\b__builtin_(FILE|FILE_NAME|FUNCTION|LINE|COLUMN)\b/.exec(output.replace(/^#.*/gm, ""))?.[0];
  return name && `it calls ${name}(), and probes would change the answer`;
}

function refuseDifference(message: string | undefined): void {
  if (message === undefined) return;
  throw new KclockError({ code: "unsupported", message, help: "compile it to SPIR-V, and load that" });
}

/** Without a byte-order mark, and without the NUL that many programs count into a source's length. */
function textOf(code: Uint8Array): Uint8Array {
  const hasBom = code[0] === 0xef && code[1] === 0xbb && code[2] === 0xbf;
  return code.subarray(hasBom ? 3 : 0, code.findLastIndex((byte) => byte !== 0) + 1);
}

function afterLineDirective(file: string, code: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`${lineDirective({ file, line: 1 })}\n`), code]);
}

const withoutFirstLine = (code: Uint8Array) => code.subarray(code.indexOf(0x0a) + 1);

/** Puts a header where Clang finds it, under its own name. */
function embed({ name, code }: OpenclSource["headers"][number], scratch: string): Uint8Array {
  const path = resolve(scratch, name);
  if (!path.startsWith(scratch + sep)) {
    const message = `the embedded header ${JSON.stringify(name)} lies outside the include path`;
    throw new KclockError({ code: "unsupported", message, help: "give it a relative name without `..`" });
  }
  const text = textOf(code);
  accessing(path, "create the directory", () => mkdirSync(dirname(path), { recursive: true }));
  // Of several headers with one name, OpenCL takes the first.
  if (!existsSync(path)) writeOutput(path, afterLineDirective(name, text));
  return text;
}

function searchPaths({ file }: OpenclSource, options: BuildOptions, scratch: string): string[] {
  const last = [".", ...(file === undefined ? [] : [dirname(file)]), includeDirectory];
  return [
    ...[scratch, ...options.includeDirectories, ...last].flatMap((directory) => ["-I", directory]),
    ...options.includedFiles.flatMap((included) => ["-include", included]),
  ];
}

/** Drivers differ in what they make of quotes in an option, so the device is asked for such a macro too. */
const isQuoted = ({ text }: { text: string }) => /["'\\]/.test(text) && !/^"?[\w$]+\(/.test(text);

function macroFlags(
  options: BuildOptions,
  asked: Set<string>,
  answers: ReadonlyMap<string, string>,
): string[] {
  const own = options.definitions.filter((definition) => !isQuoted(definition));
  return [
    ...operatorFlags,
    ...[...asked].map((name) => {
      const answer = answers.get(questionOf(name));
      return answer === undefined ? `-U${name}` : `-D${name}=${answer}`;
    }),
    ...own.map(({ text }) => `-D${text.replace(/^"(.*)"$|(?<==)"(.*)"$/s, "$1$2")}`),
    "-DKC_DETAIL_EDITOR",
  ];
}

function addIncluded(files: Map<string, Uint8Array>, output: string, directory: string): void {
  for (const directive of new Set(output.match(/^#line .*/gm))) {
    const file = parseLineDirective(directive)?.file;
    if (file === undefined || files.has(file)) continue;
    const path = resolve(directory, file);
    if (isFile(path)) files.set(file, textOf(readSource(path)));
  }
}

const textOrComment = new RegExp(`${literal}|${comment}`, "g");

/** The directives of some files, each on one line and without comments. */
function directivesOf(files: Iterable<Uint8Array>): string[] {
  return [...files].flatMap(
    (code) =>
      Buffer.from(code)
        .toString("latin1")
        .replace(/\\[ \t]*(\r\n?|\n)/g, "")
        .replace(textOrComment, " ")
        .match(/^[ \t]*#.*/gm) ?? [],
  );
}

/** What the preprocessor itself defines, and what is ours. */
const isBuiltIn =
  /^(defined|__has_\w+|__is_\w+|__(FILE|LINE|COUNTER|DATE|TIME|VA_ARGS|VA_OPT)__|_Pragma|KC_DETAIL_\w+)$/;

function namesToAsk(options: BuildOptions, files: Map<string, Uint8Array>, result: ClangResult): string[] {
  const names = ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__", ...poclMacros];
  for (const directive of directivesOf(files.values())) {
    const condition = /^\s*#\s*(?:el)?if(?:n?def)?\b(.*)/.exec(directive)?.[1];
    const tested = condition === undefined ? /\b(?=[A-Za-z_])(?<=\bdefined\b[\s(]*)\w+/g : /\b[A-Za-z_]\w*/g;
    extend(names, (condition ?? directive).match(tested) ?? []);
    extend(names, standInsIn(condition ?? ""));
  }
  extend(names, standInsIn(result.output.replace(/^#.*/gm, "")));
  // A name that reaches a condition through another macro shows in a warning.
  extend(names, result.messages.match(/(?<=')\w+(?=' is not defined, evaluates to 0)/g) ?? []);
  const given = new Set(options.definitions.map(({ name }) => name));
  // A driver may have made nonsense of one that the program never uses.
  const texts = [...files.values()].map((code) => Buffer.from(code).toString("latin1"));
  const isUsed = (name: string) =>
    [...texts, result.output, ...options.definitions.map(({ text }) => text.replace(/^"?[\w$]+/, ""))].some(
      (text) => text.includes(name),
    );
  return [
    ...names.filter((name) => !isBuiltIn.test(name) && !given.has(name)),
    ...options.definitions
      .filter(isQuoted)
      .map(({ name }) => name)
      .filter(isUsed),
  ];
}

const usersFiles = (files: Map<string, Uint8Array>) =>
  [...files].filter(([file]) => !file.startsWith(includeDirectory)).map(([, code]) => code);

/** kclock's header has tests for other languages, on which drivers differ to no effect. */
function isHeadersOwn(test: string, files: Map<string, Uint8Array>): boolean {
  const operand = test.slice(test.indexOf("(") + 1, -1);
  const names = (code: Uint8Array) => Buffer.from(code).includes(operand);
  return [...files.values()].some(names) && !usersFiles(files).some(names);
}

/** None, unless some macro has a `#` or a `##`. The output has the names that joining has made. */
function namesToTrace(
  options: BuildOptions,
  files: Map<string, Uint8Array>,
  { output }: ClangResult,
): string[] {
  const definitions = [...directivesOf(usersFiles(files)), ...options.definitions.map(({ text }) => text)];
  if (!definitions.some(spellsOrJoins)) return [];
  const texts = [
    output,
    ...usersFiles(files).map((code) => Buffer.from(code).toString("latin1")),
    ...definitions,
  ];
  return [...new Set(texts.join("\n").match(/\b[A-Za-z_]\w*/g))].filter(
    (name) => !isBuiltIn.test(name) && !name.startsWith("kclock_"),
  );
}

/** The tests for headers that Clang lacks and a driver may have. One that we found, the edited program no longer needs. */
async function absentHeaders(files: Map<string, Uint8Array>, run: Run): Promise<[string, string][]> {
  const tests = directivesOf(usersFiles(files))
    .join("\n")
    .match(/\b__has_include\s*\(\s*<[^<>]+>\s*\)/g);
  return (await answersOfClang([...new Set(tests)], run)).filter(([, answer]) => answer === "0");
}

/**
 * The device's answers may be remembered from another run. These directives make the driver refuse the edited
 * program if they no longer hold. What the prelude defines is not the driver's, and not yet there.
 */
export function macroChecks({ asked, macros }: Preprocessed, prelude: string): string {
  const supplied = new Set(prelude.match(/(?<=#\s*define\s+)\w+/g));
  const checks = asked
    .filter((name) => !supplied.has(name))
    .map((name) => {
      const value = macros.get(name);
      const isOtherNumber = /^(\d+|0x[\da-f]+)[ul]*$/i.test(value ?? "") ? ` || (${name}) != ${value}` : "";
      const differs = value === undefined ? `defined ${name}` : `!defined ${name}${isOtherNumber}`;
      return `#if ${differs}\n#error "the driver's ${name} is not what it was when kclock asked"\n#endif\n`;
    });
  return checks.join("");
}

function preprocessorError(file: string, messages: string): KclockError {
  const errors = messages.split("\n").filter((line) => line.includes("error: "));
  const [, place, line, cause] = /^(.+?):(\d+):\d+: (?:fatal )?error: (.*)/.exec(errors.at(0) ?? "") ?? [];
  return new KclockError({
    code: "compile",
    message: `Clang could not preprocess the program${cause ? `: ${cause}` : ""}`,
    place: place ? { file: place, line: Number(line) } : { file },
    output: errors.join("\n") || messages,
    help: "correct the source; -D and -I give it macros and include directories",
  });
}
