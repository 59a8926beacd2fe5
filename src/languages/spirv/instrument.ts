/**
 * Puts probes into a SPIR-V module. The user's functions gain calls and nothing else: every branch that a
 * probe needs is inside a function of its own, so their blocks, merges and phis stay as they were.
 */

import type { Diagnostic } from "../../diagnostic.js";
import { reachableFunctions } from "../../probes/graph.js";
import { type Plan, planZones, type Site, type Timer, type ZoneNode } from "../../probes/plan.js";
import type { ProbeSettings } from "../../probes/settings.js";
import { BuiltIns } from "./built-ins.js";
import { Code, Declarations } from "./code.js";
import type { BufferBinding } from "./device-memory.js";
import { computeEntryPoints, type EntryPoint, entryPoints, executionModes } from "./entry-points.js";
import { ModuleFlow } from "./flow.js";
import { findMarkers, removeMarkers } from "./markers.js";
import { type Id, type Instruction, type SpirvModule, unsupported, versionWord } from "./module.js";
import { StreamProbes } from "./stream-probes.js";
import { ModuleEditor } from "./write.js";
import type { ZoneProbes } from "./zone-probes.js";

export interface SpirvOptions extends ProbeSettings {
  /** Keep only this entry point. By default all stay, and every compute one gets probes. */
  readonly entry?: string | undefined;
  /** Without one, the module runs anywhere and records nothing. */
  readonly binding?: BufferBinding | undefined;
  /** False for a device that cannot add across a sub-group: zones are then left out. */
  readonly zones?: boolean | undefined;
}

export interface Instrumented {
  readonly code: Uint8Array;
  readonly sites: Site[];
  readonly nodes: ZoneNode[];
  /** Why some zones are not timed. */
  readonly problems: Diagnostic[];
}

const unbound: BufferBinding = { kernel: 0, controlAddress: 0n, ringAddress: 0n, ringSlots: 1 };

export function instrumentSpirv(module: SpirvModule, options: SpirvOptions): Instrumented {
  const all = entryPoints(module);
  const kernels = computeEntryPoints(all, options.entry);
  const others = all.filter((entry) => !kernels.includes(entry));
  const markers = findMarkers(module);
  const flow = new ModuleFlow(module, markers);
  const editor = new ModuleEditor(module);
  // Sub-group operations came with SPIR-V 1.3.
  editor.version = Math.max(editor.version, versionWord(1, 3));

  if (options.entry === undefined) refuseSharedZones(flow, kernels, others);
  else removeEntryPoints(editor, others, kernels);

  const plan = options.zones === false && markers.size > 0 ? withoutZones : planZones(flowsOf(flow, kernels));
  const declare = new Declarations(editor);
  const probes = new StreamProbes(declare, plan.nodes, options, options.binding ?? unbound);
  for (const timer of plan.timers) if (probes.zones) placeTimer(declare, flow, probes.zones, timer);
  removeMarkers(editor, markers);
  wrapEntryPoints(declare, probes, kernels);
  return { code: editor.write(), sites: plan.sites, nodes: plan.nodes, problems: plan.problems };
}

const withoutZones: Plan<Instruction> = {
  sites: [],
  nodes: [],
  timers: [],
  problems: [
    { code: "zones-unsupported", message: "zones need sub-group arithmetic, which the device lacks" },
  ],
};

function flowsOf(flow: ModuleFlow, entries: readonly EntryPoint[]) {
  return entries.map((entry) => flow.function(entry.functionId, entry.instruction));
}

function refuseSharedZones(flow: ModuleFlow, kernels: EntryPoint[], others: EntryPoint[]): void {
  const timed = reachableFunctions(flowsOf(flow, kernels));
  const shared = [...reachableFunctions(flowsOf(flow, others))].filter((callee) => timed.has(callee));
  for (const step of shared.flatMap(({ blocks }) => blocks.flatMap((block) => block.steps))) {
    if (step.kind === "call") continue;
    const message = "a zone is in a function that another shader stage calls too";
    throw unsupported(message, step.place, "choose one kernel with --entry");
  }
}

function removeEntryPoints(editor: ModuleEditor, unwanted: EntryPoint[], kept: EntryPoint[]): void {
  for (const entry of unwanted) {
    editor.remove(entry.instruction);
    if (kept.some(({ functionId }) => functionId === entry.functionId)) continue;
    for (const mode of executionModes(editor.module, entry.functionId)) editor.remove(mode);
  }
}

function placeTimer(declare: Declarations, flow: ModuleFlow, zones: ZoneProbes, timer: Timer<Instruction>) {
  const insert = (before: Instruction, body: (code: Code) => void) => {
    const code = new Code(declare);
    body(code);
    declare.editor.insertBefore(before, code.words);
  };
  const { begin, end } = zones.probesOf(timer);
  for (const at of timer.begins) insert(at, (code) => code.call(begin));
  for (const at of timer.ends) insert(at, (code) => code.call(end));
  let endIf: Id | undefined;
  for (const { block, towards } of timer.escapes) {
    insert(block.exit, (code) => {
      if (!towards) return code.call(end);
      endIf ??= zones.endIf(end);
      code.store(zones.leaving, flow.goesTowards(code, block, towards));
      code.call(endIf);
    });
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
