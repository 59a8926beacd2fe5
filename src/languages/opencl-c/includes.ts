/**
 * Drivers search for a header in different orders: PoCL tries the working directory before those of `-I`, and
 * Intel's runtime after them. So a program can be edited only if the order makes no difference.
 */

import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { decodeBytes, parseLineDirective } from "./literals.js";
import { includeDirectoriesIn, type OpenclSource } from "./options.js";

export interface HeaderSearch {
  readonly workingDirectory: string;
  /** Where the embedded headers were put. */
  readonly embedded: string;
  /** Those of `-I`, whose order among themselves is certain. */
  readonly directories: readonly string[];
  readonly read: (path: string) => Uint8Array;
}

/** As `-dI` shows one, with its macros expanded. */
export const inclusion = /^#\s*(?:include|import)\w* ([<"])(.*)[>"] \/\* clang -E -dI \*\/$/;

export const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

/** False only if neither a source, its options nor any file that it could include has the pattern. */
export function mayMention(pattern: RegExp, { code, options, directory, headers }: OpenclSource): boolean {
  const onPath = [".", ...includeDirectoriesIn(options)];
  const texts = [Buffer.from(options), code, ...headers.map(({ code }) => code)].map((code) => ({
    code,
    path: ".",
  }));
  const seen = new Set<string>();
  for (const { code, path } of texts) {
    const text = Buffer.from(code).toString("latin1");
    if (pattern.test(text)) return true;
    for (const [, bytes] of text.matchAll(/^[ \t]*#[ \t]*include\s*(?:["<](.*?)[">])?/gm)) {
      // A macro makes the name.
      if (bytes === undefined) return true;
      for (const place of [dirname(path), ...onPath]) {
        const found = resolve(directory, place, decodeBytes(bytes));
        if (!seen.has(found) && isFile(found)) texts.push({ code: readFileSync(found), path: found });
        seen.add(found);
      }
    }
  }
  return false;
}

export function withoutInclusions(output: string): string {
  return output.replace(new RegExp(inclusion, "gm"), "");
}

export function refuseAmbiguousHeaders(output: string, search: HeaderSearch): void {
  const { workingDirectory, embedded, directories, read } = search;
  const isEmbedded = (path: string) => path.startsWith(embedded + sep);
  const nameOf = (path: string) => relative(isEmbedded(path) ? embedded : workingDirectory, path);
  /** For each header, the equal files that a driver may have read in its place. */
  const copies = new Map<string, string[]>();
  let file = "";
  for (const directive of output.match(/^#.*/gm) ?? []) {
    file = parseLineDirective(directive)?.file ?? file;
    const [, bracket, bytes] = inclusion.exec(directive) ?? [];
    if (bytes === undefined) continue;
    const name = Buffer.from(bytes, "latin1").toString();
    const firstIn = (places: readonly string[]) =>
      places
        .map((place) => resolve(workingDirectory, place, name))
        .filter(isFile)
        .slice(0, 1);
    const onPath = [[embedded], directories, ["."]].flatMap(firstIn);
    // A name in quotes is first looked for beside the header that includes it.
    const includers = bracket === '"' ? copies.get(resolve(workingDirectory, file)) : undefined;
    const found = includers?.flatMap((includer) => firstIn([dirname(includer)]).at(0) ?? onPath) ?? onPath;
    const paths = [...new Set(found)];
    const other = paths.slice(1).find((path) => Buffer.compare(read(path), read(paths[0])) !== 0);
    if (other !== undefined) {
      const [a, b] = [paths[0], other].map((path) =>
        isEmbedded(path) ? "the embedded header" : nameOf(path),
      );
      throw new KclockError({
        code: "unsupported",
        message: `the included ${name} could be ${a} or ${b}, which differ, and drivers search in different orders`,
        help: "rename one of them, or run the program in another directory",
      });
    }
    for (const path of paths) copies.set(resolve(workingDirectory, nameOf(path)), paths);
  }
}
