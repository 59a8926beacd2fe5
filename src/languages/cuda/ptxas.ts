/** Asks ptxas what PTX becomes. */

import { join } from "node:path";
import { readInput, withScratch, writeOutput } from "../../files.js";
import type { Usage } from "../../probes/footprint.js";
import { runTool, wordsOf } from "../tool.js";
import { parseArchitecture } from "./architecture.js";
import { instructionCountsOf } from "./cubin.js";
import { readCubin } from "./image.js";

export interface Assembled extends Usage {
  /** ptxas gave up letting its `wgmma` instructions overlap. */
  readonly serialisesMma: boolean;
}

/** By kernel, or ptxas's errors. */
export type Assembly = { readonly kernels: Map<string, Assembled> } | { readonly errors: string };

/** What CUDA 13 makes of PTX for the architectures that it has dropped. */
const oldestArchitecture = "sm_75";

/** Assembles the versions of one module alike. */
export class Assembler {
  private readonly architectures: string[];
  private readonly options: string[];

  constructor(
    private readonly ptxas: string,
    target: string,
    device: number | undefined,
    options: readonly string[],
  ) {
    const { number, suffix } = parseArchitecture(target);
    const wanted = [suffix === "" && device !== undefined ? `sm_${device}` : target, target];
    // Before sm_70, instructions have another size.
    this.architectures = [...wanted.filter((name) => parseArchitecture(name).number >= 70)];
    if (number <= 75) this.architectures.push(oldestArchitecture);
    this.options = [...options];
  }

  /** With `only`, just those kernels. */
  assemble(code: Uint8Array, only: readonly string[] = []): Promise<Assembly> {
    return withScratch(async (directory) => {
      const [input, cubin, list] = ["module.ptx", "module.cubin", "entries"].map((name) =>
        join(directory, name),
      );
      writeOutput(input, code);
      // A library's symbols would not fit a command line.
      writeOutput(list, only.map((symbol) => `--entry=${symbol}\n`).join(""));
      for (;;) {
        const result = await runTool(this.ptxas, [
          ...["--verbose", `--gpu-name=${this.architectures[0]}`, ...this.options, input, "-o", cubin],
          ...(only.length > 0 && !this.options.includes("--compile-only") ? ["--options-file", list] : []),
        ]);
        const output = wordsOf(result);
        if (result.succeeded)
          return { kernels: usageIn(output, instructionCountsOf(readCubin(readInput(cubin)))) };
        if (!this.adaptTo(output)) return { errors: errorsIn(output.replaceAll(input, "PTX")) };
      }
    });
  }

  private adaptTo(output: string): boolean {
    if (/not defined for option 'gpu-name'/.test(output) && this.architectures.length > 1)
      this.architectures.shift();
    else if (/Unresolved extern/.test(output) && !this.options.includes("--compile-only"))
      this.options.push("--compile-only");
    else return false;
    return true;
  }
}

function errorsIn(output: string): string {
  const lines = output.trim().split("\n");
  const errors = lines.filter((line) => /\b(error|fatal)\s*:/.test(line) && !/assembly aborted/.test(line));
  return (errors.length > 0 ? errors : lines).map((line) => line.replace(/^ptxas |\s+(?=:)/g, "")).join("\n");
}

/** The functions that a kernel calls are listed after it, and their spills are its own. */
function usageIn(output: string, instructions: Map<string, number>): Map<string, Assembled> {
  const serialised = new Set(
    [...output.matchAll(/instructions are serialized.*'([^']+)'/g)].map(([, name]) => name),
  );
  const reports = output.split("Compiling entry function '").slice(1);
  return new Map(
    reports.map((report) => {
      const symbol = report.slice(0, report.indexOf("'"));
      const spills = [...report.matchAll(/(\d+) bytes spill/g)];
      const usage = {
        registers: Number(/Used (\d+) registers/.exec(report)?.[1] ?? 0),
        spillBytes: spills.reduce((sum, [, bytes]) => sum + Number(bytes), 0),
        instructions: instructions.get(symbol) ?? 0,
        serialisesMma: serialised.has(symbol),
      };
      return [symbol, usage];
    }),
  );
}
