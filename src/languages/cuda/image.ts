/** Finds the PTX in what a program gives the driver, or in the program's own file. */

import { type Diagnostic, KclockError } from "../../diagnostic.js";
import { isPtx } from "../ptx/read.js";
import { nameOfArchitecture, rankOf, runsOn } from "./architecture.js";
import { Bytes } from "./bytes.js";
import { commandLineOf, embeddedPtxOf } from "./cubin.js";
import { Elf, type ElfSymbol, isElf } from "./elf.js";
import { type FatbinEntry, isFatbin, readFatbin, splitFatbins } from "./fatbin.js";
import { parsePtxasOptions } from "./ptxas-options.js";

export interface EmbeddedPtx {
  /** Without a NUL. */
  readonly ptx: Uint8Array;
  /** Its producer's, each as `--name` or `--name=value` in the long spelling. */
  readonly ptxasOptions: string[];
  readonly notes: Diagnostic[];
}

/** From PTX text, a fatbin or a cubin. `device` is 90 for sm_90; without one, the newest PTX is taken. */
export function ptxOfImage(image: Uint8Array, device?: number): EmbeddedPtx {
  const bytes = new Bytes(image, "fatbin");
  if (isFatbin(bytes)) return ptxOfFatbin(readFatbin(bytes), device);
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
      "and for Triton unset TRITON_DISABLE_LINE_INFO",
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

/** Those of an image's machine code, as far as it can be read. */
export function symbolsOf(image: Uint8Array, device?: number): ElfSymbol[] {
  try {
    const bytes = new Bytes(image, "fatbin");
    const cubin = isFatbin(bytes) ? bestOf(readFatbin(bytes), "cubin", device)?.content() : image;
    return cubin && isElf(new Bytes(cubin, "cubin")) ? readCubin(cubin).symbols() : [];
  } catch (error) {
    if (error instanceof KclockError) return [];
    throw error;
  }
}

export const readCubin = (cubin: Uint8Array) => new Elf(new Bytes(cubin, "cubin"));

function ptxOfCubin(image: Uint8Array): EmbeddedPtx | undefined {
  const cubin = readCubin(image);
  const ptx = embeddedPtxOf(cubin);
  // The copy lacks the data that -g needs. Optimised, it would be other code, and round otherwise.
  const options = parsePtxasOptions(commandLineOf(cubin)).map((option) =>
    option === "--device-debug" ? "--opt-level=0" : option,
  );
  return ptx && { ptx, ptxasOptions: options, notes: [] };
}

function bestOf(entries: FatbinEntry[], kind: FatbinEntry["kind"], device?: number): FatbinEntry | undefined {
  const runs = ({ architecture }: FatbinEntry) =>
    device === undefined || runsOn(architecture, kind === "ptx", device);
  const usable = entries.filter((entry) => entry.kind === kind && runs(entry));
  return usable.sort((a, b) => rankOf(b.architecture) - rankOf(a.architecture)).at(0);
}

function ptxOfFatbin(entries: FatbinEntry[], device: number | undefined): EmbeddedPtx {
  const [ptx, cubin] = [bestOf(entries, "ptx", device), bestOf(entries, "cubin", device)];
  // The driver would run that machine code, and `__CUDA_ARCH__` may have made it other code than the older PTX.
  const newer = cubin && (!ptx || rankOf(cubin.architecture) > rankOf(ptx.architecture)) ? cubin : undefined;
  const embedded = newer && ptxOfCubin(newer.content());
  if (embedded) return embedded;
  const target =
    newer?.architecture ?? (device === undefined ? undefined : { number: device, suffix: "" as const });
  const [name, virtual] = target
    ? ["sm", "compute"].map((kind) => `${kind}_${target.number}${target.suffix}`)
    : [];
  const help = target
    ? `compile it with -gencode arch=${virtual},code=[${name},${virtual}], or with -lineinfo, and without -rdc`
    : "compile it with -arch=sm_NN, which embeds PTX, and without -rdc or -dlto";
  if (!ptx) {
    const message = `the module holds no PTX${device === undefined ? "" : ` that runs on sm_${device}`}`;
    throw new KclockError({ code: "no-ptx", message, help });
  }
  const message = `the module's machine code is for ${name}, but its PTX only for ${nameOfArchitecture(ptx.architecture)}`;
  // Kernels that need such an architecture's own instructions are commonly empty for any other.
  if (newer?.architecture.suffix && device !== undefined)
    throw new KclockError({ code: "no-ptx", message, help });
  return {
    ptx: new Bytes(ptx.content(), "fatbin").stringAt(0),
    ptxasOptions: parsePtxasOptions(ptx.options),
    notes: newer
      ? [{ code: "older-ptx", message: `${message}, so what is timed may be other code`, help }]
      : [],
  };
}
