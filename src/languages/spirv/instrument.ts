/**
 * Puts probes into a SPIR-V module. The user's functions gain calls and nothing else: every branch that a
 * probe needs is inside a function of its own, so their blocks, merges and phis stay as they were.
 */

import type { Diagnostic } from "../../diagnostic.js";
import { siteChoiceOf } from "../../probes/choice.js";
import { type FlowFunction, reachableFunctions } from "../../probes/graph.js";
import { type Plan, planProbes, type Timed } from "../../probes/plan.js";
import type { ProbeSettings } from "../../probes/settings.js";
import { describeSources, type Source } from "../../probes/source.js";
import { takesWay } from "./branches.js";
import { BuiltIns } from "./built-ins.js";
import { Code, Declarations } from "./code.js";
import { DebugInfo, debugFlags } from "./debug-info.js";
import type { BufferBinding } from "./device-memory.js";
import { computeEntryPoints, type EntryPoint, entryPoints, executionModes } from "./entry-points.js";
import { ModuleFlow } from "./flow.js";
import { findMarkers, removeMarkers } from "./markers.js";
import { type Instruction, type SpirvModule, unsupported, versionWord } from "./module.js";
import { StreamProbes } from "./stream-probes.js";
import { ModuleEditor } from "./write.js";

export interface SpirvOptions extends ProbeSettings {
  /** Keep only this entry point. By default all stay, and every compute one gets probes. */
  readonly entry?: string | undefined;
  /** Without one, the module runs anywhere and records nothing. */
  readonly binding?: BufferBinding | undefined;
  /** False for a device that cannot add across a sub-group: zones are then left out. */
  readonly zones?: boolean | undefined;
}

export interface Instrumented extends Timed {
  readonly code: Uint8Array;
  /** The text of the files that have sites, as far as the module holds it. */
  readonly sources: Source[];
}

const unbound: BufferBinding = { kernel: 0, controlAddress: 0n, ringAddress: 0n, ringSlots: 1 };

export function instrumentSpirv(module: SpirvModule, options: SpirvOptions): Instrumented {
  const all = entryPoints(module);
  const kernels = computeEntryPoints(all, options.entry);
  const others = all.filter((entry) => !kernels.includes(entry));
  const markers = findMarkers(module);
  const debugInfo = new DebugInfo(module);
  const flow = new ModuleFlow(module, debugInfo, markers);
  const editor = new ModuleEditor(module);
  // Sub-group operations came with SPIR-V 1.3.
  editor.version = Math.max(editor.version, versionWord(1, 3));

  const flowsOf = (entries: EntryPoint[]) =>
    entries.map((entry) => flow.function(entry.functionId, entry.instruction));
  const barred = options.entry === undefined ? sharedFunctions(flowsOf(kernels), flowsOf(others)) : undefined;
  if (options.entry !== undefined) removeEntryPoints(editor, others, kernels);

  const wanted = planProbes(flowsOf(kernels), options.choice ?? siteChoiceOf({}), barred);
  const { probes, ...timed } = options.zones === false && wanted.nodes.length > 0 ? withoutZones : wanted;
  const declare = new Declarations(editor);
  const stream = new StreamProbes(declare, timed.nodes, options, options.binding ?? unbound);
  for (const probe of probes) {
    const code = new Code(declare);
    stream.zones?.call(code, probe, probe.ways && takesWay(code, probe.at, probe.ways));
    editor.insertBefore(probe.at, code.words);
  }
  removeMarkers(editor, markers);
  wrapEntryPoints(declare, stream, kernels);
  const sources = debugInfo.sources(new Set(timed.sites.map(({ file }) => file)));
  const notes = [...timed.notes, ...describeSources(timed.sites, sources, debugFlags)];
  return { ...timed, notes, sources, code: editor.write() };
}

const unsupportedZones: Diagnostic = {
  code: "zones-unsupported",
  message: "zones need sub-group arithmetic, which the device lacks",
};

const withoutZones: Plan<Instruction> = {
  sites: [],
  nodes: [],
  probes: [],
  problems: [unsupportedZones],
  notes: [],
};

/** The functions that other shader stages call too. They must stay as they are. */
function sharedFunctions(kernels: FlowFunction<Instruction>[], others: FlowFunction<Instruction>[]) {
  const timed = new Set(others.length > 0 ? reachableFunctions(kernels) : []);
  const shared = reachableFunctions(others).filter((callee) => timed.has(callee));
  for (const step of shared.flatMap(({ blocks }) => blocks.flatMap((block) => block.steps))) {
    if (step.kind !== "begin" && step.kind !== "end") continue;
    const message = "a zone is in a function that another shader stage calls too";
    throw unsupported(message, step.place, "choose one kernel with --entry");
  }
  const reason = "another shader stage runs the same function; choose one kernel with --entry";
  return new Map(shared.map((flow) => [flow, reason]));
}

function removeEntryPoints(editor: ModuleEditor, unwanted: EntryPoint[], kept: EntryPoint[]): void {
  for (const entry of unwanted) {
    editor.remove(entry.instruction);
    if (kept.some(({ functionId }) => functionId === entry.functionId)) continue;
    for (const mode of executionModes(editor.module, entry.functionId)) editor.remove(mode);
  }
}

function wrapEntryPoints(declare: Declarations, probes: StreamProbes, kernels: EntryPoint[]): void {
  const { editor } = declare;
  // Several entry points may name one function. They share its execution modes, and so its wrapper.
  for (const functionId of new Set(kernels.map((kernel) => kernel.functionId))) {
    const entries = kernels.filter((kernel) => kernel.functionId === functionId);
    const builtIns = new BuiltIns(declare, entries[0]);
    const wrapper = probes.wrap(functionId, builtIns);
    const privates = editor.version >= versionWord(1, 4) ? declare.variables : [];
    for (const { instruction } of entries) {
      const rest = [...instruction.words(3), ...builtIns.added, ...privates];
      editor.replace(instruction, [instruction.word(1), wrapper, ...rest]);
    }
    for (const mode of executionModes(editor.module, functionId)) {
      editor.replace(mode, [wrapper, ...mode.words(2)]);
    }
  }
}
