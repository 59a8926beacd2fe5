/** What the OpenCL C editor makes of a program, with Clang as the judge of whether that is a program too. */

import { scratchFile, succeed } from "../tools.ts";
import { allSites, type EditOptions, edit, kernelIn, labelOfSite, partedSites } from "./sources.ts";

export const header = "#include <kclock/kclock.h>\n";
export const clang = (code: Uint8Array, flags: string[]) => [
  ...["clang-15", "--target=spir64", "-cl-std=CL2.0", "-Werror", "-S", "-emit-llvm", "-o", "-", ...flags],
  scratchFile("edited.cl", code),
];

/** Edits a program, which must then compile. Its kernel is `k`. */
export async function compiled(code: string | Uint8Array, options: EditOptions = {}) {
  const program = await edit(code, { choice: allSites, ...options });
  const { stdout: ir } = succeed(clang(program.code, options.options?.match(/-\S+/g) ?? []));
  const kernel = kernelIn(program, "k");
  const reasons = [...kernel.problems, ...kernel.notes].map(({ message }) => message).join("\n");
  return {
    ...kernel,
    program,
    ir,
    reasons,
    labels: kernel.sites.map(labelOfSite),
    apart: partedSites(kernel).map(labelOfSite),
  };
}
