/** Finds the PTX in what a program gives the driver, or in the program's own file. */

import { type Diagnostic, KclockError } from "../../../base/diagnostic.js";
import { isPtx } from "../../../languages/ptx/read.js";
import {
  type Architecture,
  nameOfArchitecture,
  oldestArchitecture,
  rankOf,
  runsOn,
} from "../architecture.js";
import { parsePtxasOptions } from "../ptxas-options.js";
import { Bytes, ifReadable } from "./bytes.js";
import { architectureOf, commandLineOf, embeddedPtxOf } from "./cubin.js";
import { Elf, type ElfSymbol, isElf } from "./elf.js";
import { type FatbinEntry, isFatbin, readFatbin, splitFatbins } from "./fatbin.js";

export interface EmbeddedPtx {
  /** Without a NUL. */
  readonly ptx: Uint8Array;
  /** Its producer's, each as `--name` or `--name=value` in the long spelling. */
  readonly ptxasOptions: string[];
  /** The cubin that the driver would run. Without one, it compiles the PTX. */
  readonly shipped?: Uint8Array | undefined;
  /** That cubin does not say which options made it. */
  readonly lacksOptions?: boolean;
  readonly notes: Diagnostic[];
}

/** The driver then passes over a fatbin's machine code. */
export const forcesJit = (env: NodeJS.ProcessEnv) =>
  [env.CUDA_FORCE_PTX_JIT, env.CUDA_FORCE_JIT].some((value) => Number(value) === 1);

/**
 * From PTX text, a fatbin or a cubin: the PTX of the code that the driver would run. `device` is 90 for sm_90; without
 * one, the newest PTX is taken.
 */
export function ptxOfImage(image: Uint8Array, device?: number, isJitForced = false): EmbeddedPtx {
  const bytes = new Bytes(image, "fatbin");
  if (isFatbin(bytes)) {
    const entries = readFatbin(bytes).filter(({ kind }) => kind === "ptx" || !isJitForced);
    return device === undefined ? newestPtxOf(entries) : ptxFor(device, entries);
  }
  if (!isElf(bytes)) {
    const ptx = bytes.stringAt(0);
    if (isPtx(ptx)) return { ptx, ptxasOptions: [], notes: [] };
    throw new KclockError({ code: "bad-image", message: "the module is neither PTX, a fatbin nor a cubin" });
  }
  const embedded = ptxOfCubin(image);
  if (embedded) return embedded;
  throw new KclockError({
    code: "no-ptx",
    message: "the cubin holds no PTX",
    help:
      "compile it with -lineinfo, which embeds PTX, and without -rdc; for CuPy set CUPY_COMPILE_WITH_PTX=1, " +
      "for Numba pass lineinfo=True, and for Triton unset TRITON_DISABLE_LINE_INFO",
  });
}

/** The images in a file: itself, or the fatbins of a program, a library or an object file. */
export function imagesOf(file: Uint8Array): Uint8Array[] {
  const bytes = new Bytes(file, "ELF file");
  const elf = isElf(bytes) ? new Elf(bytes) : undefined;
  if (!elf || elf.isCubin) return [file];
  const section = elf.section(".nv_fatbin") ?? elf.section("__nv_relfatbin");
  return section ? splitFatbins(section).map(({ all }) => all) : [];
}

export function isImage(file: Uint8Array): boolean {
  const bytes = new Bytes(file, "file");
  return isFatbin(bytes) || isElf(bytes) || isPtx(file);
}

/** The machine code that the driver would run, if there is any. */
export function cubinOfImage(image: Uint8Array, device?: number): Elf | undefined {
  const bytes = new Bytes(image, "fatbin");
  const cubin = isFatbin(bytes) ? bestOf(readFatbin(bytes), "cubin", device)?.content() : image;
  return cubin && isElf(new Bytes(cubin, "cubin")) ? readCubin(cubin) : undefined;
}

/** Those of an image's machine code, as far as it can be read. */
export const symbolsOf = (image: Uint8Array, device?: number): ElfSymbol[] =>
  ifReadable(() => cubinOfImage(image, device)?.symbols()) ?? [];

export const readCubin = (cubin: Uint8Array) => new Elf(new Bytes(cubin, "cubin"));

function ptxOfCubin(image: Uint8Array): EmbeddedPtx | undefined {
  const cubin = readCubin(image);
  const ptx = embeddedPtxOf(cubin);
  // The copy lacks the data that -g needs. Optimised, it would be other code, and round otherwise.
  const commandLine = commandLineOf(cubin);
  const options = parsePtxasOptions(commandLine)
    .map((option) => (option === "--device-debug" ? "--opt-level=0" : option))
    // If it was linked, it needed no other code.
    .filter((option) => option !== "--compile-only");
  return ptx && { ptx, ptxasOptions: options, shipped: image, lacksOptions: !commandLine, notes: [] };
}

function bestOf(entries: FatbinEntry[], kind: FatbinEntry["kind"], device?: number): FatbinEntry | undefined {
  const runs = ({ architecture }: FatbinEntry) =>
    device === undefined || runsOn(architecture, kind === "ptx", device);
  const usable = entries.filter((entry) => entry.kind === kind && runs(entry));
  return usable.sort((a, b) => rankOf(b.architecture) - rankOf(a.architecture)).at(0);
}

/**
 * The driver takes machine code if any fits, however new the PTX beside it. Only the PTX from which that was assembled
 * can stand for it, since `__CUDA_ARCH__` may have made any other into other code.
 */
function ptxFor(device: number, entries: FatbinEntry[]): EmbeddedPtx {
  const [cubin, best] = [bestOf(entries, "cubin", device), bestOf(entries, "ptx", device)];
  if (best && !cubin) return ptxOfEntry(best);
  const shipped = cubin?.content();
  const source = cubin && shipped && sourceOf(cubin, shipped, entries);
  const found = source ? { ...ptxOfEntry(source), shipped } : shipped && ptxOfCubin(shipped);
  if (found) return found;
  const message = cubin && best ? mismatch(cubin, best) : `the module holds no PTX that runs on sm_${device}`;
  const help = helpFor(cubin?.architecture ?? { number: device, suffix: "" });
  throw new KclockError({ code: "no-ptx", message, help });
}

function newestPtxOf(entries: FatbinEntry[]): EmbeddedPtx {
  const [cubin, best] = [bestOf(entries, "cubin"), bestOf(entries, "ptx")];
  const newer =
    cubin && (!best || rankOf(cubin.architecture) > rankOf(best.architecture)) ? cubin : undefined;
  const embedded = newer && ptxOfCubin(newer.content());
  if (embedded) return embedded;
  const help = newer
    ? helpFor(newer.architecture)
    : "compile it with -arch=sm_NN, which embeds PTX, and without -rdc or -dlto";
  if (!best) throw new KclockError({ code: "no-ptx", message: "the module holds no PTX", help });
  const own = entries.find(
    ({ kind, architecture }) => kind === "cubin" && rankOf(architecture) === rankOf(best.architecture),
  );
  const shipped = own && own.architecture.number >= oldestArchitecture ? own.content() : undefined;
  const isOlder = newer && sourceOf(newer, newer.content(), entries) !== best;
  return {
    ...ptxOfEntry(best),
    shipped: own && shipped && sourceOf(own, shipped, entries) === best ? shipped : undefined,
    notes: isOlder
      ? [{ code: "older-ptx", message: `${mismatch(newer, best)}, so that GPU may run other code`, help }]
      : [],
  };
}

/** A cubin notes the number of its PTX's architecture, but no suffix. One for the same number has the cubin's own. */
function sourceOf({ architecture }: FatbinEntry, cubin: Uint8Array, entries: FatbinEntry[]) {
  const { ptxNumber } = architectureOf(readCubin(cubin));
  const suffix = ptxNumber === architecture.number ? architecture.suffix : "";
  const wanted = rankOf({ number: ptxNumber, suffix });
  return entries.find((entry) => entry.kind === "ptx" && rankOf(entry.architecture) === wanted);
}

function ptxOfEntry({ content, options }: FatbinEntry): EmbeddedPtx {
  return {
    ptx: new Bytes(content(), "fatbin").stringAt(0),
    ptxasOptions: parsePtxasOptions(options),
    notes: [],
  };
}

function mismatch(cubin: FatbinEntry, ptx: FatbinEntry): string {
  const [code, text] = [cubin, ptx].map(({ architecture }) => nameOfArchitecture(architecture));
  return `the module's machine code for ${code} was not made from its PTX for ${text}`;
}

function helpFor(architecture: Architecture): string {
  const name = nameOfArchitecture(architecture);
  const virtual = name.replace("sm", "compute");
  return `compile it with -gencode arch=${virtual},code=[${name},${virtual}], or with -lineinfo, and without -rdc`;
}
