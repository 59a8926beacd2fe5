/** What each kernel is called in a report. Kernels that share a name are told apart by whatever differs. */

import type { KernelReport } from "../analysis/report.js";
import { grouped } from "../base/lists.js";

/** A shader of libplacebo has dozens that differ. The id tells the rest apart. */
const mostConstants = 2;

export function titlesOf(kernels: readonly KernelReport[]): string[] {
  const byName = grouped(kernels, ({ name }) => name);
  return kernels.map((kernel) => {
    const namesakes = byName.get(kernel.name) ?? [];
    const differs = (of: (other: KernelReport) => unknown) =>
      namesakes.some((other) => of(other) !== of(kernel));
    const isSplit = namesakes.some(
      (other) =>
        other.id === kernel.id && other.rank === kernel.rank && String(other.grid) !== String(kernel.grid),
    );
    return [
      kernel.name,
      differs((other) => other.id) && `#${kernel.id.slice(0, 6)}`,
      ...tellingConstants(kernel, namesakes),
      isSplit && kernel.grid && `[${formatGrid(kernel.grid)}]`,
      kernel.rank !== undefined && `in rank ${kernel.rank}`,
      differs((other) => other.device) && `on device ${kernel.device}`,
    ]
      .filter(Boolean)
      .join(" ");
  });
}

/** Each tells it from a namesake that those before did not. A namesake without the constant is another shader. */
function tellingConstants({ specialisation }: KernelReport, namesakes: readonly KernelReport[]): string[] {
  const telling = [];
  let alike = namesakes.map((other) => other.specialisation);
  for (const [key, value] of Object.entries(specialisation)) {
    const rest = alike.filter((other) => (other[key] ?? value) === value);
    if (rest.length < alike.length) telling.push(`${key}=${value}`);
    alike = rest;
  }
  return telling.slice(0, mostConstants);
}

export function formatGrid(grid: readonly number[]): string {
  return grid.slice(0, Math.max(grid.findLastIndex((size) => size !== 1) + 1, 1)).join("×");
}
