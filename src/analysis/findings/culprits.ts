/**
 * All the work-groups that a finding counts. The report names ten of them, since there can be millions and it is
 * printed as JSON. The rest are kept beside the report, for the page to select.
 */

import type { Finding, SlowGroup } from "../report.js";

export interface Culprits {
  /** Slowest first. */
  readonly rows: Uint32Array;
  readonly idOf: (row: number) => SlowGroup["id"];
}

const byNamed = new WeakMap<readonly SlowGroup[], Culprits>();

/** `named` is what the finding will have as `evidence.groups`. */
export function keepCulprits(named: readonly SlowGroup[], culprits: Culprits): void {
  byNamed.set(named, culprits);
}

/** As many ids as `evidence.groupCount`, beginning with those of `evidence.groups`. */
export function culpritsOf({ evidence: { groups } }: Finding): SlowGroup["id"][] {
  const culprits = groups && byNamed.get(groups);
  return culprits ? Array.from(culprits.rows, (row) => culprits.idOf(row)) : [];
}
