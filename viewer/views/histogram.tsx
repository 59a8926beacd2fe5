/** The work-groups by their time. Its axis has the colours of the heat map, and so is that one's legend. */

import { computed } from "@preact/signals";
import { formatCount, plural } from "../../src/base/quantities.js";
import { largestOf } from "../../src/present/page/numbers.js";
import { timeIn } from "../format.js";
import type { Launch } from "../launch.js";
import { measure, selectedGroups, selectGroups } from "../state.js";
import { cssOf, theme } from "../theme.js";
import { Bars } from "./bars.js";
import { Card } from "./parts.js";

const binCount = 40;
/** A logarithmic axis has no place for a time of zero, nor for an unknown one. */
const [zeroBin, unknownBin] = [binCount, binCount + 1];
/** Where the axis's labels have more characters than this, it has three instead of five. */
const longLabel = 10;

const binOfGroup = computed(() => {
  const { times, scale } = measure.value ?? {};
  const bins = new Uint8Array(times?.length ?? 0);
  if (!times || !scale) return bins;
  const binOf = (time: number) =>
    time > 0 ? Math.min(scale.positionOf(time) * binCount, binCount - 1) : time === 0 ? zeroBin : unknownBin;
  return bins.map((_, group) => binOf(times[group]));
});

const counts = computed(() => {
  const all = new Array<number>(unknownBin + 1).fill(0);
  for (const bin of binOfGroup.value) all[bin]++;
  return all;
});

export function Histogram({ launch }: { launch: Launch }) {
  if (!measure.value) return null;
  const { times, scale, site } = measure.value;
  const timeAt = (position: number) => timeIn(launch.kernel.unit, scale.timeAt(position));
  const colourAt = (position: number) => cssOf(theme.value.heatAt(scale.heatOf(scale.timeAt(position))));
  const selectedBins = new Set(selectedGroups.value.map((group) => binOfGroup.value[group]));
  const [timed, zeros] = [counts.value.slice(0, binCount), counts.value[zeroBin]];
  const peak = largestOf(timed, 1);
  const select = (bin: number) => {
    const groups = [...times.keys()].filter((group) => binOfGroup.value[group] === bin);
    selectGroups(groups.sort((a, b) => times[b] - times[a]));
  };
  const bars = timed.map((count, bin) => ({
    // The few slow work-groups are the ones to see.
    height: Math.sqrt(count / peak),
    colour: colourAt((bin + 0.5) / binCount),
    isPicked: selectedBins.has(bin),
    title: plural(count, "work-group"),
    detail: `${timeAt(bin / binCount)} to ${timeAt((bin + 1) / binCount)}`,
    pick: count > 0 ? () => select(bin) : undefined,
  }));
  const stops = Array.from({ length: binCount + 1 }, (_, stop) => colourAt(stop / binCount));
  const positions = timeAt(1).length > longLabel ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1];
  const remarks = [
    site !== undefined && `time in ${site}`,
    !launch.hasAllGroups && "of those drawn",
    "log time, √ count",
  ];
  const withoutTime = zeros > 0 && (
    <button
      type="button"
      class="aside"
      aria-pressed={selectedBins.has(zeroBin)}
      onClick={() => select(zeroBin)}
    >
      <i class="swatch" style={{ background: cssOf(theme.value.zero) }} />
      {formatCount(zeros)} with no time
    </button>
  );
  return (
    <Card id="histogram" title="Histogram" aside={remarks.filter(Boolean).join(", ")} tools={withoutTime}>
      <Bars label="Work-groups by time" bars={bars} />
      {timed.some((count) => count > 0) && (
        <>
          <div class="ramp" style={{ background: `linear-gradient(to right, ${stops.join()})` }} />
          <div class="scale">
            {positions.map((position) => (
              <span key={position}>{timeAt(position)}</span>
            ))}
          </div>
        </>
      )}
    </Card>
  );
}
