/** The zone table: the kernel's zones as a tree, over all launches, and in the selected work-group. */

import { type Spread, timeOf, type ZoneTreeRow } from "../../src/analysis/report.js";
import { plural } from "../../src/base/quantities.js";
import { nameOf, Swatch } from "../describe.js";
import { shareOf, timeIn } from "../format.js";
import { labelsOf } from "../names.js";
import { sharesIn } from "../shares.js";
import { kernel, kernelReport, launch, selectedGroups, selectedSite, toggleSite } from "../state.js";
import { Kind } from "../timeline/tracks.js";
import { Card, type Column, countColumn, Meter, Table, timeColumn } from "./parts.js";

type Row = ZoneTreeRow & { readonly node: number; readonly site: number };

/** A mark has no length. */
function zoneColumn(heading: string, hint: string, time: (row: Row) => number | null): Column<Row> {
  return timeColumn(heading, kernel.value.unit, (row) => (row.kind === "mark" ? null : time(row)), hint);
}

function Name({ row, isSorted }: { row: Row; isSorted: boolean }) {
  const tags = [
    row.kind === "mark" && "mark",
    kernel.value.nodes[row.node].overlaps && "overlaps",
    row.belowResolution && "below resolution",
    row.mostlyProbe && row.kind !== "mark" && "mostly probe",
  ];
  return (
    <span
      class="name"
      title={`${row.name} ${kernel.value.sites[row.site].place}`}
      style={{ paddingLeft: `${isSorted ? 0 : 0.75 * Math.min(row.depth, 12)}em` }}
    >
      <Swatch site={row.site} />
      <span>{labelsOf(kernel.value.sites)[row.site]}</span>
      {tags.map((tag) => tag && <small key={tag}>{tag}</small>)}
    </span>
  );
}

/** A column for the selected work-group, if the page has its totals. */
function selectionColumns(): Column<Row>[] {
  const [shown, index] = [launch.value, selectedGroups.value.at(0)];
  if (!shown || index === undefined || !shown.totalOf(index, 0)) return [];
  const heading = `In ${nameOf(shown, { kind: Kind.group, index })}`;
  const hint = "The total over the selected work-group's sub-groups, in the launch shown";
  const column = zoneColumn(heading, hint, (row) =>
    timeOf(row, "total") === null ? null : (shown.totalOf(index, row.node)?.time ?? null),
  );
  return [{ ...column, key: "selection" }];
}

export function Zones() {
  const { nodes, treeNodes, unit, hasVisits } = kernel.value;
  const report = kernelReport.value;
  const rows = report.zoneTree.map((row, at) => ({
    ...row,
    node: treeNodes[at],
    site: nodes[treeNodes[at]].site,
  }));
  const shares = sharesIn(report);
  const { isNet, whole } = shares;
  const visit = (key: keyof Spread, heading: string) =>
    zoneColumn(heading, "Of single visits", (row) => (row.visitNs ?? row.visitTicks)?.[key] ?? null);
  const mean = zoneColumn("Mean", "Of one visit", (row) => {
    const total = timeOf(row, "total");
    return total !== null && row.count > 0 && !row.belowResolution ? total / row.count : null;
  });
  const partOf = (row: Row) => (row.overlaps || row.kind === "mark" ? null : shares.partOf(row));
  const columns: Column<Row>[] = [
    {
      heading: "Zone",
      isText: true,
      value: ({ name }) => name,
      cell: (row, isSorted) => <Name {...{ row, isSorted }} />,
    },
    ...selectionColumns(),
    {
      heading: isNet ? "Net share" : "Share",
      key: "share",
      hint: `Its self time, of the lives of all sub-groups${isNet ? ", both without the probes' own" : ""}`,
      value: partOf,
      cell: (row) => <Meter part={partOf(row)} whole={whole} />,
    },
    zoneColumn("Self", "The total, less the zones inside", (row) => timeOf(row, "self")),
    ...(isNet ? [zoneColumn("Net self", "Self time without the probes' own", shares.partOf)] : []),
    zoneColumn("Total", "Summed over sub-groups and launches", (row) => timeOf(row, "total")),
    countColumn("Count", ({ count }) => (report.streams > 0 ? count : null)),
    ...(hasVisits ? [visit("median", "Median"), visit("p99", "p99")] : [mean]),
  ];
  const over = `over ${report.spanlessLaunches > 0 ? "what was recorded of " : ""}${plural(report.launches, "launch", "launches")}`;
  const outside = shares.partOf(report);
  const rest = `${isNet ? "net " : ""}${timeIn(unit, outside)} (${shareOf(outside, whole)}) in no zone`;
  return (
    <Card id="zones" title="Zones" aside={outside === null ? over : `${over}; ${rest}`}>
      <Table
        name="zones"
        columns={columns}
        rows={rows}
        onPick={({ site }) => toggleSite(site)}
        isPicked={({ site }) => site === selectedSite.value}
      />
    </Card>
  );
}
