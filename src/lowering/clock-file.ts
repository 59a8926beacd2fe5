/** `check` and `lower`, on bytes and on files. The content tells the language, whatever the file is called. */

import { extname } from "node:path";
import { type Diagnostic, inFile, KclockError, type Place } from "../base/diagnostic.js";
import { writeOutput } from "../base/files.js";
import { targetNamed } from "../clocks/targets.js";
import { readCode, refuseOverwriting } from "../languages/input.js";
import { SpirvModule } from "../languages/spirv/core/module.js";
import { isSpirv, readSpirv } from "../languages/spirv/core/read.js";
import { type CheckedRead, Review } from "./clock-review.js";
import { otherKindOfFile } from "./file-kinds.js";
import { findClockCalls, reviewIrCalls, reviewIrForm } from "./llvm-ir/clock-reads.js";
import { lowerIr } from "./llvm-ir/lower.js";
import type { IrModule } from "./llvm-ir/module.js";
import { isLlvmIr, readLlvmIr } from "./llvm-ir/read.js";
import { findClockUse, reviewSpirvForm, reviewSpirvReads } from "./spirv/clock-reads.js";
import { allowsClockExtension } from "./spirv/extension-switches.js";
import { lowerSpirv } from "./spirv/lower.js";

export interface CheckOptions {
  /** `vulkan`, `opencl`, `opencl-cpu`, `sm_NN`, `gfxNNN`, `x86_64`, `aarch64` or `riscv64`. */
  readonly target: string;
}

export interface LowerOptions extends CheckOptions {
  /** As the Khronos translator's `--spirv-ext`: `-SPV_KHR_shader_clock` forbids the extension. */
  readonly spirvExt?: string | undefined;
}

export interface Checked {
  readonly target: string;
  readonly passed: boolean;
  /** The reads whose scope the target has. */
  readonly reads: readonly CheckedRead[];
  readonly errors: readonly Diagnostic[];
  readonly warnings: readonly Diagnostic[];
}

export interface Lowered {
  /** In the language of the input. */
  readonly code: Uint8Array;
  /** How many reads and retired intrinsics changed. */
  readonly rewritten: number;
  readonly warnings: readonly Diagnostic[];
}

/** A read that breaks a rule is among the result's `errors`. Only input that cannot be read throws. */
export function check(code: Uint8Array | string, { target }: CheckOptions): Checked {
  const review = new Review(targetNamed(target));
  return checkModule(readModule(code), review);
}

export function checkFile(file: string, { target }: CheckOptions): Checked {
  const review = new Review(targetNamed(target));
  const checked = inFile(file, () => checkModule(readModule(readCode(file), file), review));
  const { reads, errors, warnings } = checked;
  return {
    ...checked,
    reads: within(file, reads),
    errors: within(file, errors),
    warnings: within(file, warnings),
  };
}

export function lower(code: Uint8Array | string, options: LowerOptions): Lowered {
  return lowering(options)(readModule(code));
}

/** A failure writes nothing. */
export function lowerFile(file: string, output: string, options: LowerOptions): Lowered {
  const lowerModule = lowering(options);
  const lowered = inFile(file, () => {
    const module = readModule(readCode(file), file);
    refuseMisleadingOutput(file, output, module);
    return lowerModule(module);
  });
  writeOutput(output, lowered.code);
  return { ...lowered, warnings: within(file, lowered.warnings) };
}

function readModule(code: Uint8Array | string, file?: string): SpirvModule | IrModule {
  const bytes = typeof code === "string" ? Buffer.from(code) : code;
  if (isSpirv(bytes)) return readSpirv(bytes);
  if (isLlvmIr(bytes)) return readLlvmIr(bytes);
  throw otherKindOfFile(bytes, file);
}

function checkModule(module: SpirvModule | IrModule, review: Review): Checked {
  if (module instanceof SpirvModule) {
    const use = findClockUse(module);
    reviewSpirvReads(module, use, review);
    reviewSpirvForm(module, use, review);
  } else {
    const use = findClockCalls(module);
    reviewIrCalls(module, use, review);
    reviewIrForm(use, review);
  }
  review.warnOfDriverWidths();
  const { target, reads, errors, warnings } = review;
  return { target: target.name, passed: errors.length === 0, reads, errors, warnings };
}

/** Checks the options at once, so that their errors are not laid at a file's door. */
function lowering({ target, spirvExt }: LowerOptions): (module: SpirvModule | IrModule) => Lowered {
  const review = new Review(targetNamed(target));
  const allowsExtension = allowsClockExtension(spirvExt, review);
  return (module) => {
    const { code, rewritten } =
      module instanceof SpirvModule
        ? lowerSpirv(module, review, allowsExtension)
        : lowerIr(module, review, allowsExtension);
    if (rewritten === 0 && review.reads.length === 0) {
      const help = "it may be lowered already, or its headers may have put 0 in place of each read";
      review.warn({ code: "no-clock-reads", message: "the module has no clock reads to lower", help });
    }
    return { code, rewritten, warnings: review.warnings };
  };
}

function refuseMisleadingOutput(file: string, output: string, module: SpirvModule | IrModule): void {
  refuseOverwriting(file, output);
  const [language, right] = module instanceof SpirvModule ? ["SPIR-V", ".spv"] : ["LLVM IR as text", ".ll"];
  const given = extname(output).toLowerCase();
  if (given === right || ![".spv", ".spvasm", ".ll", ".bc", ".ptx", ".s", ".o"].includes(given)) return;
  throw new KclockError({
    code: "usage",
    message: `the output is ${language}, as the input is, and not a ${given} file`,
    help: `write a ${right} file with -o, and convert that`,
  });
}

/** Debug information may have named a source file already. */
function within<T extends { readonly place?: Place | undefined }>(file: string, items: readonly T[]): T[] {
  return items.map((item) =>
    item.place ? { ...item, place: { ...item.place, file: item.place.file ?? file } } : item,
  );
}
