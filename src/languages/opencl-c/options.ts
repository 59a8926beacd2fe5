/** What a driver is given to build, and the part of its options that concerns the preprocessor. */

import { KclockError } from "../../base/diagnostic.js";
import { namesNoMacro } from "../common/compile-options.js";

export interface OpenclSource {
  readonly code: Uint8Array;
  /** As sites are to name it. */
  readonly file?: string | undefined;
  /** As given to `clBuildProgram` or `clCompileProgram`. */
  readonly options: string;
  /** The program's working directory, from which relative paths count. */
  readonly directory: string;
  /** The embedded headers of `clCompileProgram`. */
  readonly headers: readonly { readonly name: string; readonly code: Uint8Array }[];
  /** It is given to `clCompileProgram`, so it may share functions with other units. */
  readonly isUnit: boolean;
}

export interface Definition {
  readonly name: string;
  /** As written after `-D`: `NAME`, `NAME=VALUE` or `NAME(X)=VALUE`. */
  readonly text: string;
}

export interface BuildOptions {
  definitions: Definition[];
  readonly includeDirectories: string[];
  /** Of `-include`, which drivers that rest on Clang pass on. */
  readonly includedFiles: string[];
}

const wordsOf = (options: string) => [...(options.match(/(?:"(?:\\.|[^"\\])*"|\\.|\S)+/g) ?? [])];

/** Whatever else is wrong with the options. */
export const includeDirectoriesIn = (options: string) =>
  wordsOf(options).flatMap((word, index, words) =>
    word.startsWith("-I") ? (word.slice(2) || (words[index + 1] ?? "")).replaceAll('"', "") : [],
  );

export function parseOptions(options: string): BuildOptions {
  const parsed: BuildOptions = { definitions: [], includeDirectories: [], includedFiles: [] };
  const words = wordsOf(options);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (/^-cl-std=c(lc)?\+\+/i.test(word)) {
      throw new KclockError({
        code: "unsupported",
        message: "the program is in C++ for OpenCL, and kclock edits only OpenCL C",
        help: "compile it to SPIR-V, and load that",
      });
    }
    const [, flag, attached] = /^(-[DIU]|-include$)(.*)/s.exec(word) ?? [];
    if (flag === undefined) continue;
    const text = attached || (words.shift() ?? "");
    if (flag === "-D") parsed.definitions.push({ name: nameIn(text), text });
    else if (flag === "-U") parsed.definitions = parsed.definitions.filter(({ name }) => name !== text);
    else (flag === "-I" ? parsed.includeDirectories : parsed.includedFiles).push(text.replaceAll('"', ""));
  }
  return parsed;
}

function nameIn(definition: string): string {
  const name = /^"?([A-Za-z_$][\w$]*)(?:[=("]|$)/.exec(definition)?.[1];
  if (name !== undefined) return name;
  throw namesNoMacro(definition);
}
