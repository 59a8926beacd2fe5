/** A kernel's time by line of source. */

import { numberedLines, type Source } from "../../planner/source.js";
import { type LineReport, timed, timeOf, type Unit, type ZoneReport } from "../report.js";

/** The hottest first, after correction where there is one. Only the `sharing` zones give a line time. */
export function linesOf(
  zones: readonly ZoneReport[],
  sharing: ReadonlySet<ZoneReport>,
  sources: readonly Source[],
  unit: Unit,
): LineReport[] {
  const texts = new Map(sources.map((source) => [source.file, numberedLines(source)]));
  const byLine = new Map<string, { file: string | null; line: number; sites: ZoneReport[] }>();
  for (const zone of zones) {
    const { file, line } = zone;
    if (line === null) continue;
    const key = `${line} ${file}`;
    byLine.set(key, { file, line, sites: [...(byLine.get(key)?.sites ?? []), zone] });
  }
  const lines = [...byLine.values()].map(({ file, line, sites }) => {
    const sum = (name: "self" | "correctedSelf") => {
      const times = sites.filter((site) => sharing.has(site)).map((site) => timeOf(site, name));
      return times.length > 0 && times.every((time) => time !== null) ? times.reduce((a, b) => a + b) : null;
    };
    return {
      file,
      line,
      text: (file === null ? undefined : texts.get(file)?.get(line)) ?? null,
      sites: sites.map(({ name }) => name),
      ...timed("self", unit, sum("self")),
      ...timed("correctedSelf", unit, sum("correctedSelf")),
    };
  });
  const heat = (line: LineReport) => timeOf(line, "correctedSelf") ?? timeOf(line, "self") ?? 0;
  return lines.sort((a, b) => heat(b) - heat(a));
}
