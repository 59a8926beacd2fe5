/** Machine code for a driver that cannot compile a replacement's PTX itself. */

import { statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { Remembered } from "../../clocks/cache.js";
import { KclockError } from "../../diagnostic.js";
import { digest, readInput, withScratch, writeOutput } from "../../files.js";
import { parseArchitecture } from "../../languages/cuda/architecture.js";
import { runTool, wordsOf } from "../../languages/tool.js";

interface Build {
  /** The PTX's own, such as `sm_90a`. */
  readonly target: string;
  /** 90 for sm_90. */
  readonly device: number;
  /** Those with which the program's own machine code was assembled. */
  readonly options: readonly string[];
}

const kept = new Remembered("cuda-cubins", v.string());

export async function cubinOf(ptx: Uint8Array, ptxas: string, { target, device, options }: Build) {
  const flags = [`--gpu-name=${parseArchitecture(target).suffix ? target : `sm_${device}`}`, ...options];
  const key = JSON.stringify([digest(ptx), flags, ptxas, statSync(ptxas).mtimeMs]);
  const found = kept.get(key);
  if (found) return Buffer.from(found, "base64");
  const cubin = await assemble(ptx, ptxas, flags);
  kept.set(key, cubin.toString("base64"));
  return cubin;
}

function assemble(ptx: Uint8Array, ptxas: string, flags: readonly string[]): Promise<Buffer> {
  return withScratch(async (directory) => {
    const [input, cubin] = [join(directory, "module.ptx"), join(directory, "module.cubin")];
    writeOutput(input, ptx);
    const result = await runTool(ptxas, [...flags, input, "-o", cubin]);
    if (result.succeeded) return readInput(cubin);
    const message = `the driver cannot compile its PTX, and nor can ${ptxas}: ${wordsOf(result).split("\n")[0]}`;
    throw new KclockError({ code: "no-probes", message, help: "update the driver" });
  });
}
