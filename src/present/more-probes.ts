import type { KernelReport } from "../analysis/report.js";

/** Whether to advise `--probes all` for a kernel that has no zones. */
export const couldProbeMore = ({ given, ignores }: KernelReport) =>
  !given.includes("--probes all") && !ignores.includes("--probes");
