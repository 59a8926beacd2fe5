/**
 * Puts probes into a SPIR-V module. A probe is a call: every branch that it needs is inside a function of its
 * own, so the user's blocks, merges and phis stay as they were. Only `hoist-returns.ts` adds to them.
 */

import type { Diagnostic } from "../../../base/diagnostic.js";
import { siteChoiceOf } from "../../../planner/choice.js";
import { type FlowFunction, markersOf, reachableFunctions } from "../../../planner/graph.js";
import { type Plan, type PlannedSites, planProbes, sitesProbedIn } from "../../../planner/plan.js";
import type { ProbeSettings } from "../../../planner/settings.js";
import type { Site } from "../../../planner/sites.js";
import type { Source } from "../../../planner/source.js";
import type { Probe } from "../../../planner/timers.js";
import { sitesInBranches } from "../../../planner/untaken.js";
import { takesWay } from "../core/branches.js";
import { Code, Declarations } from "../core/code.js";
import { DebugInfo } from "../core/debug-info.js";
import { computeEntryPoints, type EntryPoint, entryPoints, executionModes } from "../core/entry-points.js";
import { ModuleFlow } from "../core/flow.js";
import { findMarkers, readPayload, removeMarkers } from "../core/markers.js";
import { type Instruction, type SpirvModule, unsupported, versionWord } from "../core/module.js";
import { ModuleEditor } from "../core/write.js";
import { BuiltIns } from "./built-ins.js";
import type { BufferBinding } from "./device-memory.js";
import { hoistReturns, isReturn } from "./hoist-returns.js";
import { keptBits } from "./keep.js";
import { describeMissingDebugInfo } from "./missing-debug-info.js";
import { StreamProbes } from "./stream-probes.js";
import { hideOperatorCalls, unwrapped } from "./wgsl.js";

export interface SpirvOptions extends ProbeSettings {
  /** Keep only this entry point. By default all stay, and every compute one gets probes. */
  readonly entry?: string | undefined;
  /** Without one, the module runs anywhere and records nothing. */
  readonly binding?: BufferBinding | undefined;
  /** False for a device that cannot add across a sub-group: zones are then left out. */
  readonly zones?: boolean | undefined;
}

export interface Instrumented extends PlannedSites {
  readonly code: Uint8Array;
  /** The text of the files that have sites, as far as the module holds it. */
  readonly sources: Source[];
  /** The sites that have a probe on one side of a branch. */
  readonly inBranches: Site[];
  /** Whether all its probes are of the kinds that `cost-kernel.ts` measures. */
  readonly hasProbeCost: boolean;
  /** The sites that each kernel can reach, by its entry point's name. */
  readonly sitesByEntry: ReadonlyMap<string, Site[]>;
}

const unbound: BufferBinding = { kernel: 0, controlAddress: 0n, ringAddress: 0n, ringSlots: 1 };

export function instrumentSpirv(module: SpirvModule, options: SpirvOptions): Instrumented {
  const first = survey(module, options);
  const hoisted = hoistReturns(module, returnsFromTimedLoops(first.plan));
  const { kernels, others, markers, keeps, debugInfo, plan, inBranches, sitesByEntry } =
    hoisted === module ? first : survey(hoisted, options);
  const { sites, nodes } = plan;

  const editor = new ModuleEditor(hoisted);
  // Sub-group operations came with SPIR-V 1.3.
  editor.version = Math.max(editor.version, versionWord(1, 3));
  if (options.entry !== undefined) removeEntryPoints(editor, others, kernels);
  const declare = new Declarations(editor);
  const stream = new StreamProbes(declare, nodes, options, options.binding ?? unbound);
  for (const probe of plan.probes) {
    const code = new Code(declare);
    const marker = options.timeline && probe.timer.hasPayload ? markers.get(probe.at) : undefined;
    stream.zones?.call(code, probe, {
      condition: probe.ways && takesWay(code, probe.at, probe.ways),
      payload: marker && readPayload(code, marker),
    });
    editor.insertBefore(probe.at, code.words);
  }
  for (const marker of stream.zones ? keeps : []) {
    const code = new Code(declare);
    const bits = keptBits(code, marker);
    if (bits) stream.zones?.keep(code, bits);
    editor.insertBefore(marker, code.words);
  }
  removeMarkers(editor, markers);
  wrapEntryPoints(declare, stream, kernels);

  const sources = debugInfo.sources(new Set(sites.map(({ file }) => file)));
  const notes = [...plan.notes, ...describeMissingDebugInfo(module, sites, sources)];
  // The first plan's offsets are those of the module that the user has.
  return {
    code: editor.write(),
    sites,
    nodes,
    sources,
    notes,
    inBranches,
    hasProbeCost: plan.probes.every((probe) => hasKnownCost(probe, options.timeline)),
    sitesByEntry,
    problems: first.plan.problems,
  };
}

/** All that is decided before the module is edited. */
function survey(module: SpirvModule, { entry, zones = true, choice = siteChoiceOf({}) }: SpirvOptions) {
  const all = entryPoints(module);
  const kernels = computeEntryPoints(all, entry);
  const others = all.filter((candidate) => !kernels.includes(candidate));
  const markers = findMarkers(module);
  const debugInfo = new DebugInfo(module);
  const flow = new ModuleFlow(module, debugInfo, markers);
  const flowsOf = (entries: EntryPoint[]) =>
    entries.map(({ functionId, instruction }) => flow.function(functionId, instruction));
  if (choice.kinds.has("call")) hideOperatorCalls(flowsOf(kernels));
  const barred = entry === undefined ? sharedFunctions(flowsOf(kernels), flowsOf(others)) : undefined;
  const wanted = planProbes(flowsOf(kernels).map(unwrapped), choice, barred);
  const plan = zones || wanted.nodes.length === 0 ? wanted : withoutZones;
  const own = new Set(reachableFunctions(flowsOf(kernels)).filter((reached) => !barred?.has(reached)));
  const keeps = [...(markers.size > 0 ? module.functions.values() : [])]
    .filter(({ id, instructions }) => own.has(flow.function(id, instructions[0])))
    .flatMap(({ instructions }) => instructions.filter((at) => markers.get(at)?.kind === "keep"));
  const sitesOf = (kernel: EntryPoint) =>
    kernels.length === 1
      ? plan.sites
      : sitesProbedIn(
          reachableFunctions(flowsOf([kernel])).flatMap(({ blocks }) => blocks),
          plan,
        );
  return {
    kernels,
    others,
    markers,
    keeps,
    debugInfo,
    plan,
    inBranches: sitesInBranches(flowsOf(kernels), plan),
    sitesByEntry: new Map(kernels.map((kernel) => [kernel.name, sitesOf(kernel)])),
  };
}

/** No count says in which zone an overlapping one began, nor how many visits wrote a payload. */
function hasKnownCost({ action, timer }: Probe<Instruction>, timeline: boolean): boolean {
  return action !== "open" && !(timeline && timer.hasPayload);
}

function returnsFromTimedLoops({ sites, nodes, probes }: Plan<Instruction>): Set<Instruction> {
  const ofLoops = probes.filter(({ timer }) => sites[nodes[timer.nodes[0]].site].kind === "loop");
  return new Set(ofLoops.map(({ at }) => at).filter(isReturn));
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
  const marker = shared.flatMap(markersOf).at(0);
  if (marker) {
    const message = "a zone is in a function that another shader stage calls too";
    throw unsupported(message, marker.place, "choose one kernel with --entry");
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
