/** `-D` and `-I`. */

import { KclockError } from "../../base/diagnostic.js";

export interface CompileOptions {
  /** Each as `NAME` or `NAME=VALUE`. */
  readonly defines?: readonly string[] | undefined;
  readonly includeDirectories?: readonly string[] | undefined;
}

/** For an OpenCL driver, which splits its options at blanks, unless those are quoted. */
export function buildOptionsOf({ defines = [], includeDirectories = [] }: CompileOptions): string {
  const option = (flag: string, value: string) =>
    /\s/.test(value) ? `${flag} "${value}"` : `${flag}${value}`;
  return [
    ...defines.map((define) => option("-D", define)),
    ...includeDirectories.map((directory) => option("-I", directory)),
  ].join(" ");
}

export const namesNoMacro = (define: string) =>
  new KclockError({ code: "usage", message: `-D ${define} names no macro`, help: "write -D NAME=VALUE" });

export function refuseCompileOptions(
  file: string,
  { defines, includeDirectories }: CompileOptions,
  language: "SPIR-V" | "CUDA code" = "SPIR-V",
): void {
  if (!defines?.length && !includeDirectories?.length) return;
  const help = `leave them out, or give the source${language === "SPIR-V" ? "; --spec sets a compiled kernel's constants" : ""}`;
  throw new KclockError({
    code: "usage",
    message: `-D and -I do nothing to compiled ${language}`,
    place: { file },
    help,
  });
}
