/** The time that the terminal and the page give a kernel as a whole. */

import type { KernelReport } from "../analysis/report.js";

/** The sum of its launches: by their spans, or by the API's timestamps where no work-group has a place in time. */
export function kernelTime(kernel: KernelReport): [ns: number | null, ticks?: number | null] {
  if (kernel.groups === 0 && kernel.findings.some(({ code }) => code === "incomplete"))
    return [kernel.dispatchNs];
  return [kernel.spanlessLaunches > 0 ? null : (kernel.spanNs ?? kernel.dispatchNs), kernel.spanTicks];
}
