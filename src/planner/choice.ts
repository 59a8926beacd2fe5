/** Which sites the user wants timed, besides the kernel's life and the zones that markers name. */

import { KclockError } from "../base/diagnostic.js";

const kindsByWord = { calls: "call", loops: "loop", barriers: "barrier" } as const;

export type ProbeWord = keyof typeof kindsByWord | "all";
export type AutomaticKind = (typeof kindsByWord)[keyof typeof kindsByWord];

export interface SiteOptions {
  readonly probes?: readonly ProbeWord[] | undefined;
  /** Only the sites whose name, file, line or `file:line` matches. Without `probes`, they may be of any kind. */
  readonly sites?: RegExp | undefined;
  /** The budget. A site counts once for each chain of sites from which it is reached. */
  readonly maxSites?: number | undefined;
}

export interface SiteChoice {
  readonly kinds: ReadonlySet<AutomaticKind>;
  readonly pattern: RegExp | undefined;
  readonly budget: number;
  /** How many of the sites within the budget the kernel has registers for. By default all. */
  readonly room?: number | undefined;
}

/** Each node takes two registers in every lane, so far more would time the spills and not the kernel. */
export const maxNodes = 256;

/** Its counters fill half of the 256 registers that a lane can have on NVIDIA's and AMD's GPUs. */
export const defaultMaxSites = 64;

/** Checks the options too. */
export function siteChoiceOf({ probes, sites, maxSites = defaultMaxSites }: SiteOptions): SiteChoice {
  const words = probes ?? (sites ? ["all"] : []);
  const unknown = words.find((word) => word !== "all" && !Object.hasOwn(kindsByWord, word));
  if (unknown !== undefined) {
    const help = "give any of calls, loops and barriers, with commas between them; or all";
    throw new KclockError({ code: "usage", message: `--probes has ${JSON.stringify(unknown)}`, help });
  }
  if (!Number.isInteger(maxSites) || maxSites < 1 || maxSites > maxNodes) {
    const help = `give a whole number from 1 to ${maxNodes}`;
    throw new KclockError({ code: "usage", message: `--max-sites is ${maxSites}`, help });
  }
  const kinds = words.flatMap((word) => (word === "all" ? Object.values(kindsByWord) : kindsByWord[word]));
  return { kinds: new Set(kinds), pattern: sites, budget: maxSites };
}
