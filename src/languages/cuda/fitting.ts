/** The search for the richest probes that do one kernel no harm. */

import type { Diagnostic } from "../../diagnostic.js";
import type { Usage } from "../../probes/footprint.js";
import { listSites } from "../../probes/sites.js";
import { plural } from "../../quantities.js";
import type { ProbedKernel, Restraint } from "../ptx/instrument.js";
import type { Assembled } from "./ptxas.js";

interface Attempt {
  readonly restraint: Restraint;
  readonly probed: ProbedKernel;
  /** Or why ptxas refused it. */
  readonly result: Assembled | string;
}

/**
 * What more registers could make impossible: the largest `block`, or a cooperative launch, whose whole `grid` must
 * be resident. A kernel that states its block's size is `bounded`, and ptxas keeps that size possible by itself.
 */
export type Need = "block" | "grid" | "bounded";

/** The warps that a quarter of an SM can have of one block, and in all. */
const mostWarps = { block: 8, grid: 16 };

/** The most registers with which so many warps fit a quarter of an SM. It has 512 a lane, and gives them in eights. */
export const registersFor = (warps: number) => Math.min(8 * Math.floor(512 / warps / 8), 255);

/** The most registers with which as many warps fit as with these. */
export function registerLimit(registers: number, need: Need = "block"): number {
  if (need === "bounded") return Infinity;
  return registersFor(Math.min(Math.floor(512 / (8 * Math.ceil(registers / 8))), mostWarps[need]));
}

export function cappedNote(registers: number, need: Need = "block"): Diagnostic {
  const harm =
    need === "grid" ? "a cooperative launch might not fit" : "its largest blocks could not be launched";
  return {
    code: "registers-capped",
    message: `it is held to ${registers} registers, since with more ${harm}`,
  };
}

export class Fitting {
  /** What to try next, and in the end what was chosen. */
  restraint: Restraint = {};
  private readonly attempts: Attempt[] = [];
  private chosen: Attempt | undefined;

  /** Sites that the user `hasPicked` are kept at any cost, or a kernel at its limit could never be looked into. */
  constructor(
    private readonly before: Assembled,
    private readonly need: Need,
    private readonly hasPicked: boolean,
  ) {}

  get isSettled(): boolean {
    return this.chosen !== undefined || this.restraint.refusal !== undefined;
  }

  learn(probed: ProbedKernel, result: Assembled | string): void {
    const { restraint, before } = this;
    const limit = restraint.maxRegisters ? Infinity : registerLimit(before.registers, this.need);
    if (typeof result !== "string" && result.registers > limit) {
      this.restraint = { ...restraint, maxRegisters: limit };
      return;
    }
    this.attempts.push({ restraint, probed, result });
    const isLast =
      probed.nodes.length === 0 || (this.hasPicked && restraint.countsInMemory && typeof result !== "string");
    if (isLast || this.harmOf(result, before) === undefined) this.settle(result);
    // Lighter probes begin without the cap, under which ptxas may spill where it else would not.
    else if (!restraint.countsInMemory) this.restraint = { countsInMemory: true };
    else this.restraint = { countsInMemory: true, budget: probed.nodes.length >> 1 };
  }

  /** The kernel as it was instrumented under the chosen restraint, with its footprint and what was given up. */
  describe(probed: ProbedKernel): ProbedKernel {
    const { chosen, before } = this;
    if (!chosen || typeof chosen.result === "string") return probed;
    const [first] = this.attempts;
    const { maxRegisters } = chosen.restraint;
    const notes: Diagnostic[] = [...first.probed.notes];
    if (maxRegisters !== undefined) notes.push(cappedNote(maxRegisters, this.need));
    if (chosen !== first) notes.push(this.lighterNote(first, chosen));
    const harm = this.harmOf(chosen.result, before);
    if (harm)
      notes.push({ code: "probes-spill", message: `even the lightest probes ${harm}, which may slow it` });
    return { ...probed, notes, footprint: { before: usageOf(before), after: usageOf(chosen.result) } };
  }

  /** Where the lightest probes do harm too, richer ones that do no more are as good. */
  private settle(lightest: Assembled | string): void {
    if (typeof lightest === "string") {
      this.restraint = { refusal: `ptxas refuses it with probes: ${lightest}` };
      return;
    }
    const floor = this.harmOf(lightest, this.before) ? lightest : this.before;
    this.chosen = this.attempts.find(({ result }) => this.harmOf(result, floor) === undefined);
    this.restraint = this.chosen?.restraint ?? this.restraint;
  }

  private harmOf(result: Assembled | string, floor: Assembled): string | undefined {
    if (typeof result === "string") return `are refused by ptxas (${result})`;
    if (result.serialisesMma && !floor.serialisesMma) return "keep its wgmma instructions from overlapping";
    const more = result.spillBytes - floor.spillBytes;
    return more > 0 ? `add ${plural(more, "byte")} of spills` : undefined;
  }

  private lighterNote(first: Attempt, chosen: Attempt): Diagnostic {
    const kept = new Set(chosen.probed.sites.map(({ name }) => name));
    const lost = first.probed.sites.filter(({ name }) => !kept.has(name));
    const remedy =
      lost.length > 0
        ? `lighter ones leave out ${listSites(lost)}`
        : "lighter ones count in memory, which costs more for each visit";
    return {
      code: "lighter-probes",
      message: `the probes that were asked for ${this.harmOf(first.result, this.before)}, so ${remedy}`,
      help: lost.length > 0 ? "those that you pick with --sites are kept, even if they spill" : undefined,
    };
  }
}

const usageOf = ({ registers, spillBytes, instructions }: Usage): Usage => ({
  registers,
  spillBytes,
  instructions,
});
