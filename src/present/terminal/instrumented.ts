/** What `kclock instrument` put into a kernel. */

import { plural } from "../../base/quantities.js";
import { shortPlace } from "../../planner/sites.js";
import type { KernelProbes } from "../../toolchains/kernel-files/offline.js";
import { formatFootprint } from "./footprint.js";
import { table } from "./text.js";

export function kernelProbeLines({ name, sites, footprint }: KernelProbes): string[] {
  const count = sites.length > 0 ? plural(sites.length, "site") : "probes only at its entry and exit";
  const rows = sites.map((site) => [site.kind, site.name, shortPlace(site)]);
  return [
    `${name}: ${footprint ? formatFootprint(footprint) : count}`,
    ...table("lll", rows).map((row) => `  ${row}`),
  ];
}
