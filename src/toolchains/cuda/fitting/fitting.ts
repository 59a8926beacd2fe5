/**
 * The search for the richest probes that do one kernel no harm.
 *
 * Spills cost a kernel its loops and calls, but never its zones and waits: those are what the user came for, and the
 * footprint shows the price. They go only where they would make it another kernel, as when `wgmma` is serialised.
 */

import type { Diagnostic } from "../../../base/diagnostic.js";
import { plural } from "../../../base/quantities.js";
import type { KernelSettings, ProbedKernel } from "../../../languages/ptx/instrument.js";
import type { PtxFunction } from "../../../languages/ptx/module.js";
import { isNamed, listSites, type Site } from "../../../planner/sites.js";
import type { Assembled } from "../assembler.js";
import type { MachineKernel } from "../containers/machine-kernels.js";
import { roundsAlike } from "./likeness.js";
import { cappedNote } from "./residency.js";

/** A kernel without probes. */
export interface Baseline {
  readonly entry: PtxFunction;
  /** What runs without kclock: the shipped code, if the assembler's can be compared with it, or else the plain one. */
  readonly before: MachineKernel;
  /** As the assembler at hand makes it. */
  readonly plain: Assembled;
  /** The assembler gives it registers as the code that will run has them. If not, its spills are only a guide. */
  readonly isExact: boolean;
  readonly isFusable: boolean;
  /** With more, fewer of its blocks would be resident. */
  readonly registerCap: number;
}

interface Attempt {
  readonly kernelSettings: KernelSettings;
  readonly probed: ProbedKernel;
  /** Or its fault. */
  readonly result: Assembled | string;
}

/** Why a build must not run in the plain kernel's place, as the end of a sentence about its probes. */
export function faultOf(
  result: Assembled,
  { before, plain, isFusable, registerCap }: Baseline,
): string | undefined {
  if (!roundsAlike(plain, result, isFusable)) return "change which of its products are fused into sums";
  if (result.registers > registerCap) return "leave too few registers for its blocks";
  // Warps that ask for more registers wait until others have given up enough of the number that all began with.
  const keepsShares =
    result.registerLimit === before.registerLimit &&
    (!before.registerLimit || result.registers === before.registers);
  return keepsShares ? undefined : "change how setmaxnreg shares out its registers";
}

export class Fitting {
  /** What to try next, and in the end what was chosen. */
  kernelSettings: KernelSettings = {};
  private readonly attempts: Attempt[] = [];
  private chosen: Attempt | undefined;

  /** Sites that the user `hasPicked` are kept even if they are slow, or a kernel at its limit could never be looked into. */
  constructor(
    readonly baseline: Baseline,
    private readonly hasPicked: boolean,
  ) {}

  get isSettled(): boolean {
    return this.chosen !== undefined || this.kernelSettings.refusal !== undefined;
  }

  /** What the chosen probes became. */
  get result(): Assembled | undefined {
    return typeof this.chosen?.result === "object" ? this.chosen.result : undefined;
  }

  /** `made` may be the assembler's error. */
  learn(probed: ProbedKernel, made: Assembled | string): void {
    const { kernelSettings, baseline } = this;
    if (typeof made !== "string" && made.registers > baseline.registerCap && !kernelSettings.maxRegisters) {
      this.kernelSettings = { ...kernelSettings, maxRegisters: baseline.registerCap };
      return;
    }
    const result =
      typeof made === "string" ? `are refused by ptxas (${made})` : (faultOf(made, baseline) ?? made);
    this.attempts.push({ kernelSettings, probed, result });
    const isLast =
      probed.nodes.length === 0 || (kernelSettings.countsInMemory && this.mustStay(probed, result));
    if (typeof made === "string" && isLast)
      this.kernelSettings = { refusal: `ptxas refuses it with probes: ${made}` };
    else if (isLast || harmOf(result, baseline.plain) === undefined) this.settle(result);
    // Lighter probes begin without the cap, under which ptxas may spill where it else would not.
    else
      this.kernelSettings = {
        countsInMemory: true,
        ...(kernelSettings.countsInMemory && fewerThan(probed.sites)),
      };
  }

  /** What was given up. */
  get notes(): Diagnostic[] {
    const { chosen } = this;
    if (!chosen) return [];
    const [first] = this.attempts;
    const { maxRegisters } = chosen.kernelSettings;
    const notes: Diagnostic[] = [...first.probed.notes];
    if (maxRegisters !== undefined) notes.push(cappedNote(maxRegisters));
    if (chosen !== first) notes.push(this.lighterNote(first, chosen));
    const harm = this.harmIn(chosen);
    if (harm) notes.push(this.harmNote(chosen, harm));
    return notes;
  }

  private mustStay({ sites }: ProbedKernel, result: Assembled | string): boolean {
    if (typeof result === "string") return false;
    return this.hasPicked || (!sites.some(isExpendable) && !serialises(result, this.baseline.plain));
  }

  /** Where the lightest probes do harm too, richer ones that do no more are as good. */
  private settle(lightest: Assembled | string): void {
    if (typeof lightest === "string") {
      this.kernelSettings = { refusal: `even the lightest probes ${lightest}` };
      return;
    }
    const { plain } = this.baseline;
    const floor = harmOf(lightest, plain) ? lightest : plain;
    this.chosen = this.attempts.find(({ result }) => harmOf(result, floor) === undefined);
    this.kernelSettings = this.chosen?.kernelSettings ?? this.kernelSettings;
  }

  private harmIn({ result }: Attempt): string | undefined {
    const harm = harmOf(result, this.baseline.plain);
    return harm && typeof result !== "string" && !this.baseline.isExact
      ? "seem to take too many registers"
      : harm;
  }

  private harmNote({ probed }: Attempt, harm: string): Diagnostic {
    const isForSites =
      probed.sites.length > 0 && this.attempts.every((tried) => tried.probed.sites.length > 0);
    const which = this.hasPicked ? "the sites that you picked" : "its zones and waits";
    return {
      code: "probes-spill",
      message: `even the lightest probes ${isForSites ? `for ${which} ` : ""}${harm}, which may slow it`,
      help: isForSites
        ? "time fewer places at once: pick sites with --sites, or mark fewer zones"
        : undefined,
    };
  }

  private lighterNote(first: Attempt, chosen: Attempt): Diagnostic {
    const keyOf = ({ name, file, line }: Site) => `${line} ${file} ${name}`;
    const kept = new Set(chosen.probed.sites.map(keyOf));
    const lost = first.probed.sites.filter((site) => !kept.has(keyOf(site)));
    const remedy =
      lost.length > 0
        ? `lighter ones leave out ${listSites(lost)}`
        : "lighter ones count in memory, which costs more for each visit";
    const { maxRegisters } = first.kernelSettings;
    const within = maxRegisters ? `within the ${maxRegisters} registers that keep its blocks resident, ` : "";
    const isOnlySlow = typeof first.result !== "string";
    return {
      code: "lighter-probes",
      message: `${within}the probes that were asked for ${this.harmIn(first)}, so ${remedy}`,
      help:
        lost.length > 0 && isOnlySlow
          ? "those that you pick with --sites are kept, even if they spill"
          : undefined,
    };
  }
}

const isExpendable = ({ kind }: Site) => kind === "loop" || kind === "call";

/** Half of the loops and calls go. When none is left, half of the waits do, and in the end the zones. */
function fewerThan(sites: readonly Site[]): KernelSettings {
  const automatic = sites.filter((site) => !isNamed(site));
  const halved = automatic.filter(isExpendable).length || automatic.length;
  return halved > 0 ? { room: automatic.length - Math.ceil(halved / 2) } : { isBare: true };
}

const serialises = (result: Assembled, floor: Assembled) => result.serialisesMma && !floor.serialisesMma;

function harmOf(result: Assembled | string, floor: Assembled): string | undefined {
  if (typeof result === "string") return result;
  if (serialises(result, floor)) return "keep its wgmma instructions from overlapping";
  const isKnown = result.spillBytes !== undefined && floor.spillBytes !== undefined;
  const field = isKnown ? "spillBytes" : "stackBytes";
  const more = (result[field] ?? 0) - (floor[field] ?? 0);
  return more > 0 ? `add ${plural(more, "byte")} of ${isKnown ? "spills" : "stack"}` : undefined;
}
