/** What a shader's compiler left out, and how to make that compiler keep it. */

import type { Diagnostic } from "../../../base/diagnostic.js";
import type { Site } from "../../../planner/sites.js";
import { type DebugFlags, describeSources, type Source } from "../../../planner/source.js";
import { debugFlags } from "../core/debug-info.js";
import { Op } from "../core/grammar.generated.js";
import { isEmpty } from "../core/marker-functions.js";
import type { SpirvModule } from "../core/module.js";

interface Compiler {
  readonly toKeepNames: string;
  /** Absent if it never writes lines. */
  readonly flags?: DebugFlags;
}

const tint: Compiler = {
  toKeepNames: `turn on Dawn's toggle disable_symbol_renaming; in Node, that is create(["enable-dawn-features=disable_symbol_renaming"])`,
};

const naga: Compiler = {
  toKeepNames: `give wgpu's instance the flag DEBUG; in Python, that is set_instance_extras(flags=["Debug"])`,
  flags: { lines: "wgpu's instance flag DEBUG", text: "a label on its shader module" },
};

const others: Compiler = {
  toKeepNames: `compile it with ${debugFlags.lines}, and do not strip it`,
  flags: debugFlags,
};

/** By the numbers of Khronos's registry, `spir-v.xml`. They belong in a word's high half, but naga has its in the low. */
function compilerOf({ words: [, , generator] }: SpirvModule): Compiler {
  const tool = generator >>> 16 || generator;
  return tool === 23 ? tint : tool === 28 ? naga : others;
}

export function describeMissingDebugInfo(
  module: SpirvModule,
  sites: readonly Site[],
  sources: readonly Source[],
): Diagnostic[] {
  const { toKeepNames, flags } = compilerOf(module);
  const notes = flags ? describeSources(sites, sources, flags) : [];
  if (!mayHideMarkers(module)) return notes;
  const message =
    "the kernel has empty functions without names; if they are markers, their zones are not timed";
  return [{ code: "markers-unnamed", message, help: toKeepNames }, ...notes];
}

function mayHideMarkers(module: SpirvModule): boolean {
  const known = new Set([
    ...module.all(Op.Name).map((name) => name.word(1)),
    ...module.all(Op.EntryPoint).map((entry) => entry.word(2)),
  ]);
  return [...module.functions.values()].some((source) => !known.has(source.id) && isEmpty(module, source));
}
