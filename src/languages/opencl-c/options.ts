/** The part of a program's build options that concerns the preprocessor. */

import { KclockError } from "../../diagnostic.js";
import { namesNoMacro } from "../compile-options.js";

export interface Definition {
  readonly name: string;
  /** As written after `-D`: `NAME`, `NAME=VALUE` or `NAME(X)=VALUE`. */
  readonly text: string;
}

export interface BuildOptions {
  readonly definitions: Definition[];
  readonly includeDirectories: string[];
  /** Of `-include`, which drivers that rest on Clang pass on. */
  readonly includedFiles: string[];
}

export function parseOptions(options: string): BuildOptions {
  const parsed: BuildOptions = { definitions: [], includeDirectories: [], includedFiles: [] };
  const words = [...(options.match(/(?:"(?:\\.|[^"\\])*"|\\.|\S)+/g) ?? [])];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (/^-cl-std=c(lc)?\+\+/i.test(word)) {
      throw new KclockError({
        code: "unsupported",
        message: "the program is in C++ for OpenCL, and kclock edits only OpenCL C",
        help: "compile it to SPIR-V, and load that",
      });
    }
    const [, flag, attached] = /^(-D|-I|-include$)(.*)/s.exec(word) ?? [];
    if (flag === undefined) continue;
    const text = attached || (words.shift() ?? "");
    if (flag === "-D") parsed.definitions.push({ name: nameIn(text), text });
    else (flag === "-I" ? parsed.includeDirectories : parsed.includedFiles).push(text.replaceAll('"', ""));
  }
  return parsed;
}

function nameIn(definition: string): string {
  const name = /^"?([A-Za-z_$][\w$]*)(?:[=("]|$)/.exec(definition)?.[1];
  if (name !== undefined) return name;
  throw namesNoMacro(definition);
}
