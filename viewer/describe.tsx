/** A work-group, a stream or a zone in words, for tooltips, labels and the line under the timeline. */

import { plural } from "../src/base/quantities.js";
import { formatId, timeIn } from "./format.js";
import type { Launch } from "./launch.js";
import { labelsOf } from "./names.js";
import { colourOfSite, cssOf } from "./theme.js";
import { groupOf, Kind, type Slice, timesOf } from "./timeline/tracks.js";

const siteOf = ({ kernel, columns }: Launch, zone: number) => kernel.nodes[columns.zones.node[zone]].site;

/** `width` is about the most characters that a zone's name should have. */
export function nameOf(launch: Launch, { kind, index }: Slice, width?: number): string {
  if (kind === Kind.group) return formatId(launch.idOf(index), launch.facts.grid);
  if (kind === Kind.stream) return `sub-group ${launch.columns.streams.subGroup[index]}`;
  return labelsOf(launch.kernel.sites, width)[siteOf(launch, index)];
}

/** NaN for a work-group that lost a sub-group, and for a visit whose counter may have wrapped. */
export function lengthOf(launch: Launch, slice: Slice): number {
  const { kind, index } = slice;
  if (kind === Kind.group) return launch.times[index];
  if (kind === Kind.zone && launch.facts.wrappedNodes.includes(launch.columns.zones.node[index]))
    return Number.NaN;
  const { start, end } = timesOf(launch, slice);
  return end - start;
}

function factsOf(launch: Launch, slice: Slice): (string | false)[] {
  const { kernel, columns } = launch;
  const median = launch.facts.medianTime ?? 0;
  const { kind, index } = slice;
  const group = groupOf(launch, slice.kind, slice.index);
  const { start } = timesOf(launch, slice);
  const time = lengthOf(launch, slice);
  const length = Number.isNaN(time) ? "no duration" : timeIn(kernel.unit, time);
  const when = kernel.hasSharedClock && `at ${timeIn(kernel.unit, start)}`;
  const owner = `work-group ${nameOf(launch, { kind: Kind.group, index: group })}`;
  if (kind === Kind.stream) return [length, when, owner];
  if (kind === Kind.zone) {
    const site = kernel.sites[siteOf(launch, index)];
    const payload = columns.zones.payload[index];
    const stream = nameOf(launch, { kind: Kind.stream, index: columns.zones.stream[index] });
    return [
      site.kind === "mark" ? "a mark" : length,
      when,
      payload >= 0 && `payload ${payload}`,
      site.place,
      `${owner}, ${stream}`,
    ];
  }
  const unit = columns.groups.unit[group];
  const whose = launch.facts.fault === "cut-short" ? "the median of those recorded" : "the launch's median";
  const [from, to] = launch.streamsOf(group);
  return [
    length,
    median > 0 && time >= 0 && `${(time / median).toFixed(1)} × ${whose}`,
    when,
    unit >= 0 && `on unit ${unit}`,
    to > from && plural(to - from, "sub-group"),
    columns.groups.isWhole[group] === 0 && "some of its records were dropped, or may be another launch's",
  ];
}

export function Swatch({ site }: { site: number }) {
  return <i class="swatch" style={{ background: cssOf(colourOfSite(site)) }} />;
}

export function Description({ launch, slice }: { launch: Launch; slice: Slice }) {
  return (
    <>
      <strong>
        {slice.kind === Kind.zone && <Swatch site={siteOf(launch, slice.index)} />}
        {slice.kind === Kind.group && "work-group "}
        {nameOf(launch, slice)}
      </strong>
      {factsOf(launch, slice).map((fact) => fact && <span key={fact}>{fact}</span>)}
    </>
  );
}
