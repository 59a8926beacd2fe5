/**
 * Finds how PTX without probes becomes the code that a program ships.
 *
 * The options that an image notes are only a first guess: before CUDA 13 most cubins note none, and a fatbin notes
 * those of its PTX, which need not be those of its machine code. So the result is compared with the shipped code.
 */

import { KclockError } from "../../../base/diagnostic.js";
import { nameOf } from "../../../languages/ptx/kernels.js";
import type { PtxModule } from "../../../languages/ptx/module.js";
import { unfused } from "../../../languages/ptx/rounding.js";
import { writePtx } from "../../../languages/ptx/write.js";
import { type Assembled, type Assembler, assembledKernelsOf } from "../assembler.js";
import type { MachineKernel } from "../containers/machine-kernels.js";
import { isTooOld } from "../ptxas.js";
import { accessesAlike, roundsAlike } from "./likeness.js";

export interface Original {
  readonly module: PtxModule;
  readonly options: readonly string[];
  /** The kernels that matter. */
  readonly symbols: readonly string[];
  /** Those of them with products that may be fused. */
  readonly fusable: ReadonlySet<string>;
  readonly shipped: ReadonlyMap<string, MachineKernel> | undefined;
}

export interface Reproduction extends Pick<Original, "module" | "options"> {
  readonly kernels: ReadonlyMap<string, Assembled>;
}

interface Aspect {
  /** Without it, a difference changes only the times. */
  readonly harm?: string;
  readonly isAlike: (shipped: MachineKernel, made: MachineKernel, isFusable: boolean) => boolean;
  /** The options that could explain a difference. */
  readonly guesses: readonly string[];
}

/** Without optimisation a kernel is several times as long. Versions of ptxas differ far less. */
const unoptimisedGrowth = 1.5;

const aspects: readonly Aspect[] = [
  {
    // The driver's linker shares the functions that ptxas copies into each kernel.
    isAlike: (shipped, made) =>
      made.callees.length > shipped.callees.length ||
      shipped.instructions < unoptimisedGrowth * made.instructions,
    guesses: ["--opt-level=0"],
  },
  { harm: "floating-point arithmetic", isAlike: roundsAlike, guesses: ["--fmad=false", "--fmad=true"] },
  {
    harm: "loads",
    isAlike: (shipped, made) => accessesAlike(shipped, made, "load"),
    guesses: ["cg", "ca", "cv", "cs", "lu"].map((policy) => `--def-load-cache=${policy}`),
  },
  {
    harm: "stores",
    isAlike: (shipped, made) => accessesAlike(shipped, made, "store"),
    guesses: ["cg", "wt", "cs"].map((policy) => `--def-store-cache=${policy}`),
  },
];

/** Throws if the assembler refuses the module, or cannot make it compute as the shipped code does. */
export async function reproduce(original: Original, assembler: Assembler): Promise<Reproduction> {
  let best = await attempt(original, original.options, assembler);
  const unlike = (aspect: Aspect, made = best) => unlikeKernels(original, made, aspect);
  const distanceOf = (made: Reproduction) => aspects.flatMap((aspect) => unlike(aspect, made)).length;
  for (const aspect of aspects) {
    for (const guess of aspect.guesses) {
      if (unlike(aspect).length === 0 || best.options.includes(guess)) continue;
      const others = best.options.filter((option) => option.split("=")[0] !== guess.split("=")[0]);
      const made = await attempt(original, [...others, guess], assembler).catch(() => best);
      if (distanceOf(made) < distanceOf(best) && (aspect.harm || isNoLonger(original, made))) best = made;
    }
  }
  for (const aspect of aspects) {
    const [symbol] = unlike(aspect);
    if (symbol && aspect.harm)
      throw otherCode(`${assembler.name} gives ${nameOf(symbol)} other ${aspect.harm}`);
  }
  return best;
}

/** The PTX with the rounding of these options written into it, so that it holds for an assembler that lacks them. */
export function roundedAs(options: readonly string[], module: PtxModule): PtxModule {
  const fuses = !options.some((option) =>
    ["--fmad=false", "--opt-level=0", "--device-debug"].includes(option),
  );
  return fuses ? module : unfused(module);
}

export function otherCode(what: string): KclockError {
  return new KclockError({
    code: "other-code",
    message: `${what} than the module's machine code has, so its results could change`,
    help: "put the ptxas of the toolkit that compiled it first on PATH",
  });
}

async function attempt(
  original: Original,
  options: readonly string[],
  assembler: Assembler,
): Promise<Reproduction> {
  const module = original.fusable.size > 0 ? roundedAs(options, original.module) : original.module;
  const output = await assembler.assemble(writePtx(module), options, original.symbols);
  if ("errors" in output) throw refusedModule(assembler, output.errors);
  return { module, options, kernels: assembledKernelsOf(output) };
}

function unlikeKernels({ symbols, fusable, shipped }: Original, { kernels }: Reproduction, aspect: Aspect) {
  return symbols.filter((symbol) => {
    const [theirs, ours] = [shipped?.get(symbol), kernels.get(symbol)];
    return theirs && ours && !aspect.isAlike(theirs, ours, fusable.has(symbol));
  });
}

/** One kernel that another ptxas has unrolled must not cost all the others their optimisation. */
function isNoLonger({ symbols, shipped }: Original, { kernels }: Reproduction): boolean {
  const sizeOf = (all: ReadonlyMap<string, MachineKernel> | undefined) =>
    symbols.reduce((sum, symbol) => sum + (all?.get(symbol)?.instructions ?? 0), 0);
  return sizeOf(kernels) < unoptimisedGrowth * sizeOf(shipped);
}

function refusedModule({ name }: Assembler, errors: string): KclockError {
  const isNewer = isTooOld(errors);
  return new KclockError({
    code: isNewer ? "unsupported-ptx" : "bad-ptx",
    message: `${name === "ptxas" ? "the installed ptxas" : name} ${isNewer ? "is older than" : "refuses"} the PTX: ${errors.split("\n")[0]}`,
    help: /non-ASCII/.test(errors)
      ? "remove that character, even from a comment"
      : "put the ptxas of the toolkit that compiled it first on PATH",
  });
}
