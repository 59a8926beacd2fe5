import { win32 } from "node:path";
import { DebugInfo } from "../core/debug-info.js";
import { Op } from "../core/grammar.generated.js";
import type { SpirvModule } from "../core/module.js";

/** Dawn calls every entry point this, and a module of its has one. */
const dawnEntry = "dawn_entry_point";

function functionName(module: SpirvModule): string {
  const [entry] = module.all(Op.EntryPoint);
  return new DebugInfo(module).functionNames().get(entry?.word(2)) ?? dawnEntry;
}

/** The source file's name where there is one, with the entry point's unless that is the usual `main`. */
export function kernelName(
  module: SpirvModule,
  entry: string,
  file = new DebugInfo(module).sourceFile(),
): string {
  if (file === undefined) return entry === dawnEntry ? functionName(module) : entry;
  // The module may have been compiled on Windows, and these rules know both separators.
  const name = win32.basename(file);
  return entry === "main" ? name : `${name}:${entry}`;
}
