/** The toolkit's assembler. */

import { join } from "node:path";
import { readInput, withScratch, writeOutput } from "../../base/files.js";
import { runTool, wordsOf } from "../../base/tool.js";
import { parseArchitecture } from "./architecture.js";
import type { Assembler, Output } from "./assembler.js";

export class Ptxas implements Assembler {
  readonly name = "ptxas";
  readonly isExact = true;
  private readonly architecture: string;
  /** It has turned out to need other modules. */
  private isForLinker = false;

  /** For one module, with this `target`. `number` is 90 for code that runs on sm_90. The first of the `paths` that is new enough is used. */
  constructor(
    private paths: readonly string[],
    target: string,
    number: number,
  ) {
    const own = parseArchitecture(target);
    this.architecture = own.suffix === "a" || own.number === number ? target : `sm_${number}`;
  }

  assemble(code: Uint8Array, options: readonly string[], only: readonly string[] = []): Promise<Output> {
    return withScratch(async (directory) => {
      const [input, cubin, list] = ["module.ptx", "module.cubin", "entries"].map((name) =>
        join(directory, name),
      );
      writeOutput(input, code);
      // A library's symbols would not fit a command line.
      writeOutput(list, only.map((symbol) => `--entry=${symbol}\n`).join(""));
      for (;;) {
        const flags = new Set(["--verbose", "--generate-line-info", ...options]);
        if (this.isForLinker) flags.add("--compile-only");
        const result = await runTool(this.paths[0], [
          ...[`--gpu-name=${this.architecture}`, ...flags, input, "-o", cubin],
          ...(only.length > 0 && !flags.has("--compile-only") ? ["--options-file", list] : []),
        ]);
        const log = wordsOf(result);
        if (result.succeeded) return { cubin: readInput(cubin), log };
        if (isTooOld(log) && this.paths.length > 1) this.paths = this.paths.slice(1);
        else if (/Unresolved extern/.test(log) && !flags.has("--compile-only")) this.isForLinker = true;
        else return { errors: errorsIn(log.replaceAll(input, "PTX")) };
      }
    });
  }
}

export const isTooOld = (errors: string) =>
  /Unsupported \.version|not defined for option 'gpu-name'/.test(errors);

export function errorsIn(output: string): string {
  const lines = output.trim().split("\n");
  const errors = lines.filter((line) => /\b(error|fatal)\s*:/.test(line) && !/assembly aborted/.test(line));
  return (errors.length > 0 ? errors : lines).map((line) => line.replace(/^ptxas |\s+(?=:)/g, "")).join("\n");
}
