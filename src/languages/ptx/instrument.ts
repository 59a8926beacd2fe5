/** Puts probes into the kernels of a PTX module. A kernel that can take none stays as it is, and costs only itself. */

import { KclockError } from "../../base/diagnostic.js";
import { limits, tally } from "../../base/limits.js";
import { type SiteChoice, siteChoiceOf } from "../../planner/choice.js";
import type { Footprint } from "../../planner/footprint.js";
import { type Plan, type PlannedSites, planProbes } from "../../planner/plan.js";
import { describeSources, type Source } from "../../planner/source.js";
import { switchboardSymbol, switchboardWords } from "../../records/cuda-buffer.js";
import { type At, ModuleFlow } from "./flow.js";
import { type KernelText, KernelWriter } from "./kernel-writer.js";
import { CallGraph, entriesOf } from "./kernels.js";
import { debugFlags, SourceTexts } from "./lines.js";
import type { PtxFunction, PtxModule } from "./module.js";
import { refuseNovelties } from "./novelties.js";
import { placeProbes } from "./placement.js";
import { barredFunctions } from "./reach.js";
import { endsThread, untimedZonesOf } from "./untimed-zones.js";
import { writePiece, writePtx } from "./write.js";
import { hasMarkers } from "./zones.js";

export interface PtxSettings {
  readonly timeline: boolean;
  readonly everyGroup: number;
  readonly choice?: SiteChoice | undefined;
  /** The symbols of the kernels that are to get probes. By default all. */
  readonly only?: ReadonlySet<string> | undefined;
}

/** How one kernel's probes are made lighter than the settings ask. */
export interface KernelSettings {
  readonly countsInMemory?: boolean;
  /** How many automatic sites stay. Waits are the last to go. */
  readonly room?: number;
  /** Only the entry and the exits are timed, and not even zones. */
  readonly isBare?: boolean;
  readonly maxRegisters?: number | undefined;
  /** Leaves the kernel as it is. */
  readonly refusal?: string;
}

export interface ProbedKernel extends PlannedSites {
  /** Its number in the module's switchboard. */
  readonly place: number;
  readonly sources: Source[];
  readonly footprint?: Footprint | undefined;
}

export interface InstrumentedPtx {
  readonly code: Uint8Array;
  /** By symbol. The header's kernels, and those that were not asked for, are not among them. */
  readonly kernels: Map<string, ProbedKernel | { readonly refusal: string }>;
  /** How many kernels the switchboard has room for. With none, the code is unchanged and has no switchboard. */
  readonly places: number;
}

/** `activemask` came with this version. No instruction was retired before 6.4. */
const oldestVersion = 62;

const noPlan: Plan<At> = { sites: [], nodes: [], probes: [], problems: [], notes: [] };

export function instrumentPtx(
  module: PtxModule,
  settings: PtxSettings,
  settingsByKernel: ReadonlyMap<string, KernelSettings> = new Map(),
): InstrumentedPtx {
  if (module.variables.some(({ name }) => name === switchboardSymbol)) {
    const help = "give the PTX as the compiler wrote it";
    throw new KclockError({
      code: "already-instrumented",
      message: "the PTX has kclock's probes already",
      help,
    });
  }
  const flow = new ModuleFlow(new CallGraph(module));
  const sourceTexts = new SourceTexts(module);
  const kernels: InstrumentedPtx["kernels"] = new Map();
  const texts = new Map<unknown, KernelText>();
  // Every kernel has copies of its own.
  const spend = tally(limits.moduleBytes);

  for (const entry of entriesOf(module)) {
    if (settings.only?.has(entry.symbol) === false || flow.calls.recordsItself(entry)) continue;
    const kernelSettings = settingsByKernel.get(entry.symbol) ?? {};
    try {
      if (kernelSettings.refusal)
        throw new KclockError({ code: "no-probes", message: kernelSettings.refusal });
      refuseNovelties(flow.calls, entry);
      const place = texts.size;
      const { probes, ...planned } = plan(flow, entry, settings.choice ?? siteChoiceOf({}), kernelSettings);
      const { sites } = planned;
      const { placed, nodes } = placeProbes(flow, { ...planned, probes });
      const writer = new KernelWriter(flow, entry, placed, {
        place,
        nodes,
        hasTimeline: settings.timeline && nodes.length > 0,
        everyGroup: settings.everyGroup,
        countsInRegisters: !kernelSettings.countsInMemory,
        maxRegisters: kernelSettings.maxRegisters,
      });
      const text = writer.write();
      spend(text.kernel.length + text.copies.length);
      texts.set(entry, text);
      const sources = sourceTexts.of(sites.map(({ file }) => file));
      const notes = [...planned.notes, ...describeSources(sites, sources, debugFlags)];
      kernels.set(entry.symbol, { ...planned, nodes, notes, place, sources });
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      kernels.set(entry.symbol, { refusal: error.message });
    }
  }
  return { code: texts.size > 0 ? write(module, texts) : writePtx(module), kernels, places: texts.size };
}

export function probedOf({ kernels }: InstrumentedPtx): Map<string, ProbedKernel> {
  return new Map(
    [...kernels].flatMap(([symbol, kernel]) => ("refusal" in kernel ? [] : [[symbol, kernel] as const])),
  );
}

export function mapKernels(
  instrumented: InstrumentedPtx,
  change: (probed: ProbedKernel, symbol: string) => ProbedKernel,
): InstrumentedPtx {
  const kernels = new Map(instrumented.kernels);
  for (const [symbol, probed] of probedOf(instrumented)) kernels.set(symbol, change(probed, symbol));
  return { ...instrumented, kernels };
}

/** Whether more of a kernel is to be timed than its entry and exits. */
export function wantsSites(calls: CallGraph, entry: PtxFunction, choice: SiteChoice | undefined): boolean {
  return Boolean(choice?.kinds.size) || calls.mayRun(entry).some(hasMarkers);
}

function plan(
  flow: ModuleFlow,
  entry: PtxFunction,
  choice: SiteChoice,
  { room, isBare }: KernelSettings,
): Plan<At> {
  const barred = barredFunctions(flow.calls, entry);
  if (!wantsSites(flow.calls, entry, choice) || isBare) return noPlan;
  const { reasons, notes } = untimedZonesOf(flow, entry, barred);
  const planned = planProbes(
    [flow.flowOf(entry)],
    { ...choice, room },
    new Map([...barred].map(([source, reason]) => [flow.flowOf(source), reason])),
    ({ at }) => (at.mayNeverEnd ? endsThread : at.marker && reasons.get(at.marker.name)),
  );
  return { ...planned, notes: [...planned.notes, ...notes] };
}

function write(module: PtxModule, texts: ReadonlyMap<unknown, KernelText>): Uint8Array {
  const switchboard = `\n\n.const .align 8 .b32 ${switchboardSymbol}[${switchboardWords(texts.size)}];`;
  const copies = [...texts.values()].map((text) => text.copies).join("");
  const [version, target] = module.pieces;
  const lastOfCode = module.pieces.findLast(
    ({ kind, text }) => kind !== "section" && kind !== "file" && /[;}]$/.test(text),
  );
  return writePtx(module, (piece) => {
    if (piece === target) return piece.text + switchboard;
    if (piece === version && module.version < oldestVersion)
      return piece.text.replace(/(?<![\d.])[\d.]+$/, String(oldestVersion / 10));
    return (texts.get(piece)?.kernel ?? writePiece(piece)) + (piece === lastOfCode ? copies : "");
  });
}
