/** The work-groups by their time. Its axis has the colours of the heat map, and so is that one's legend. */

import { computed } from "@preact/signals";
import { largestOf } from "../../src/present/page/numbers.js";
import { plural } from "../../src/quantities.js";
import { timeIn } from "../format.js";
import type { Launch } from "../launch.js";
import { measure, selectedGroups, selectGroups } from "../state.js";
import { cssOf, theme } from "../theme.js";
import { Bars } from "./bars.js";
import { Card } from "./parts.js";

const binCount = 40;

const binOfGroup = computed(() => {
  const { times, scale } = measure.value ?? {};
  const bins = new Uint8Array(times?.length ?? 0);
  if (!times || !scale) return bins;
  return bins.map((_, group) => Math.min(scale.positionOf(times[group]) * binCount, binCount - 1));
});

const counts = computed(() => {
  const all = new Array<number>(binCount).fill(0);
  for (const bin of binOfGroup.value) all[bin]++;
  return all;
});

export function Histogram({ launch }: { launch: Launch }) {
  if (!measure.value) return null;
  const { times, scale, site } = measure.value;
  const timeAt = (position: number) => timeIn(launch.kernel.unit, scale.timeAt(position));
  const colourAt = (position: number) => cssOf(theme.value.heatAt(scale.heatOf(scale.timeAt(position))));
  const selectedBins = new Set(selectedGroups.value.map((group) => binOfGroup.value[group]));
  const peak = largestOf(counts.value, 1);
  const select = (bin: number) => {
    const groups = [...times.keys()].filter((group) => binOfGroup.value[group] === bin);
    selectGroups(groups.sort((a, b) => times[b] - times[a]));
  };
  const bars = counts.value.map((count, bin) => ({
    // The few slow work-groups are the ones to see.
    height: Math.sqrt(count / peak),
    colour: colourAt((bin + 0.5) / binCount),
    isPicked: selectedBins.has(bin),
    title: plural(count, "work-group"),
    detail: `${bin === 0 ? "up" : timeAt(bin / binCount)} to ${timeAt((bin + 1) / binCount)}`,
    pick: count > 0 ? () => select(bin) : undefined,
  }));
  const stops = Array.from({ length: binCount + 1 }, (_, stop) => colourAt(stop / binCount));
  return (
    <Card
      id="histogram"
      title="Histogram"
      aside={`${site === undefined ? "" : `time in ${site}, `}log time, √ count`}
    >
      <Bars label="Work-groups by time" bars={bars} />
      <div class="ramp" style={{ background: `linear-gradient(to right, ${stops.join()})` }} />
      <div class="scale">
        {[0, 0.25, 0.5, 0.75, 1].map((position) => (
          <span key={position}>{timeAt(position)}</span>
        ))}
      </div>
    </Card>
  );
}
