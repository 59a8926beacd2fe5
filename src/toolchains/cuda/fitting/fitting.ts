/** The search for the richest probes that do one kernel no harm. */

import type { Diagnostic } from "../../../base/diagnostic.js";
import { plural } from "../../../base/quantities.js";
import type { KernelSettings, ProbedKernel } from "../../../languages/ptx/instrument.js";
import type { PtxFunction } from "../../../languages/ptx/module.js";
import { listSites } from "../../../planner/sites.js";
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
      probed.nodes.length === 0 ||
      (this.hasPicked && kernelSettings.countsInMemory && typeof result !== "string");
    if (typeof made === "string" && isLast)
      this.kernelSettings = { refusal: `ptxas refuses it with probes: ${made}` };
    else if (isLast || harmOf(result, baseline.plain) === undefined) this.settle(result);
    // Lighter probes begin without the cap, under which ptxas may spill where it else would not.
    else if (!kernelSettings.countsInMemory) this.kernelSettings = { countsInMemory: true };
    else {
      const budget = Math.min(probed.nodes.length, kernelSettings.budget ?? Infinity) >> 1;
      this.kernelSettings = { countsInMemory: true, budget };
    }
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
    if (harm)
      notes.push({ code: "probes-spill", message: `even the lightest probes ${harm}, which may slow it` });
    return notes;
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

  private lighterNote(first: Attempt, chosen: Attempt): Diagnostic {
    const kept = new Set(chosen.probed.sites.map(({ name }) => name));
    const lost = first.probed.sites.filter(({ name }) => !kept.has(name));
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

function harmOf(result: Assembled | string, floor: Assembled): string | undefined {
  if (typeof result === "string") return result;
  if (result.serialisesMma && !floor.serialisesMma) return "keep its wgmma instructions from overlapping";
  const isKnown = result.spillBytes !== undefined && floor.spillBytes !== undefined;
  const field = isKnown ? "spillBytes" : "stackBytes";
  const more = (result[field] ?? 0) - (floor[field] ?? 0);
  return more > 0 ? `add ${plural(more, "byte")} of ${isKnown ? "spills" : "stack"}` : undefined;
}
