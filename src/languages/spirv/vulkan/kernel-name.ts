import { win32 } from "node:path";
import { DebugInfo } from "../core/debug-info.js";
import { Op } from "../core/grammar.generated.js";
import type { SpirvModule } from "../core/module.js";

/** Dawn calls every entry point this, and a module of its has one. */
const dawnEntry = "dawn_entry_point";

/** The source's name for an entry point, if it says more than `main` does. */
export function entryName(module: SpirvModule, entry: string): string | undefined {
  const [first] = module.all(Op.EntryPoint);
  const name = entry === dawnEntry ? new DebugInfo(module).functionNames().get(first?.word(2)) : entry;
  return name === "main" || name === dawnEntry ? undefined : name;
}

/** The source file's name where there is one, with the entry point's unless that is the usual `main`. */
export function kernelName(
  module: SpirvModule,
  entry: string,
  file = new DebugInfo(module).sourceFile(),
): string {
  const own = entryName(module, entry);
  if (file === undefined) return own ?? entry;
  // The module may have been compiled on Windows, and these rules know both separators.
  const name = win32.basename(file);
  return own ? `${name}:${own}` : name;
}
