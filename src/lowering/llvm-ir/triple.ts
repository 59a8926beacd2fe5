/**
 * Compares a module with the target that it is checked or lowered for. Lowering changes only calls: address spaces,
 * layouts and calling conventions stay those of the triple, so the triple stays too.
 */

import type { Place } from "../../base/diagnostic.js";
import type { Target } from "../../clocks/targets.js";
import { linksCycleCounter, type Review } from "../clock-review.js";
import { amdProcessor } from "./amd-registers.js";
import { attributeValue, type IrFunction, type IrModule } from "./module.js";

const triples: Readonly<Record<Target["architecture"], { pattern: RegExp; usual: string }>> = {
  spirv: { pattern: /^spir/, usual: "spirv64" },
  nvptx: { pattern: /^nvptx/, usual: "nvptx64-nvidia-cuda" },
  amdgcn: { pattern: /^amdgcn/, usual: "amdgcn-amd-amdhsa" },
  x86_64: { pattern: /^(x86_64|amd64)/, usual: "x86_64-linux-gnu" },
  aarch64: { pattern: /^(aarch64|arm64e?)(-|$)/, usual: "aarch64-linux-gnu" },
  riscv64: { pattern: /^riscv64(-|$)/, usual: "riscv64-linux-gnu" },
};

export function reviewTriple({ triple }: IrModule, review: Review): void {
  const { target } = review;
  const { pattern, usual } = triples[target.architecture];
  if (!triple?.value || pattern.test(triple.value)) return;
  const place = { line: triple.line };
  const message = `the module is for ${JSON.stringify(triple.value)}, and not for ${target.name}`;
  if (!linksCycleCounter(target)) {
    const help = `kclock deals only with its clock reads; compile the source for ${usual}, or try \`llc -mtriple=${usual}\``;
    review.warn({ code: "other-triple", message, place, help });
  } else if (!triples.x86_64.pattern.test(triple.value)) {
    // Elsewhere the compiler refuses a foreign read. This one would compile, and could give 0.
    review.error({ code: "other-triple", message, place, help: "compile the source for spir64 or x86_64" });
  }
}

/** A function's `target-cpu` overrides `llc -mcpu`, and AMD's registers differ from one processor to the next. */
export function reviewProcessor(
  module: IrModule,
  calls: readonly { caller: IrFunction; place: Place }[],
  review: Review,
): void {
  const { target } = review;
  if (target.architecture !== "amdgcn") return;
  for (const { caller, place } of calls) {
    const processor = attributeValue(module, caller, "target-cpu") ?? "";
    // A name such as `gfx9-generic` stands for several.
    if (!/^gfx[\da-f]+$/.test(processor) || processor === amdProcessor(target.name).name) continue;
    review.error({
      code: "other-processor",
      message: `the function around this call is compiled for ${processor}, and not for ${target.name}`,
      place,
      help: `use --target ${processor}, or compile the source again with -mcpu=${target.name}`,
    });
    return;
  }
}
