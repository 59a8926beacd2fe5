/** A kernel's time by role, by rank, and by whatever `--by` asked for. */

import { useSignal } from "@preact/signals";
import { totalOf } from "../../src/analysis/numbers.js";
import { type Activity, type PayloadReport, type RankReport, timeOf } from "../../src/analysis/report.js";
import { formatRanges } from "../../src/base/quantities.js";
import type { Site } from "../../src/planner/sites.js";
import { largestOf } from "../../src/present/page/numbers.js";
import { Swatch } from "../describe.js";
import { shareOf, unknown } from "../format.js";
import { labelsOf } from "../names.js";
import {
  indexOfSite,
  kernel,
  kernelIndex,
  kernelReport,
  launch,
  launchOfRank,
  page,
  selectedSite,
  showEvidence,
  toggleSite,
} from "../state.js";
import { Card, type Column, countColumn, Meter, Table, timeColumn } from "./parts.js";

const zonesNamed = 3;

function SiteButton({ site, after = "" }: { site: Site; after?: string }) {
  const index = indexOfSite(kernelIndex.value, site);
  if (index === undefined) return null;
  return (
    <button
      type="button"
      class="site"
      title={site.name}
      aria-pressed={index === selectedSite.value}
      onClick={() => toggleSite(index)}
    >
      <Swatch site={index} />
      {labelsOf(kernel.value.sites)[index]} <span class="aside">{after}</span>
    </button>
  );
}

const activityColumns = (): Column<Activity>[] => [
  timeColumn("Total", kernel.value.unit, (row) => timeOf(row, "total"), "The lives of these sub-groups"),
  ...(["busy", "waiting"] as const).map((part) => ({
    heading: part === "busy" ? "Busy" : "Waiting",
    value: (row: Activity) => timeOf(row, part),
    cell: (row: Activity) =>
      timeOf(row, part) === null ? unknown : <Meter part={timeOf(row, part)} whole={timeOf(row, "total")} />,
  })),
  {
    heading: "Mostly in",
    hint: "Self time with the probes' own, of the lives of these sub-groups",
    isText: true,
    value: ({ zones }) => zones.at(0)?.name ?? null,
    cell: (row) => (
      <div class="sites">
        {row.zones.slice(0, zonesNamed).map((zone) => (
          <SiteButton site={zone} after={shareOf(timeOf(zone, "self"), timeOf(row, "total"))} />
        ))}
      </div>
    ),
  },
];

function Ranks({ ranks }: { ranks: readonly RankReport[] }) {
  const times = ranks.flatMap(({ ns }) => ns ?? []);
  // Without every rank's time there is no mean.
  const mean = times.length === ranks.length ? totalOf(times) / times.length : 0;
  const asked = useSignal<number | undefined>(undefined);
  const isKept = (rank: number) => launchOfRank(kernelIndex.value, rank) !== undefined;
  const pick = ({ rank }: RankReport) => {
    asked.value = rank;
    if (isKept(rank)) void showEvidence(kernelIndex.value, { rank });
  };
  const absence = asked.value !== undefined && !isKept(asked.value) && (
    <p role="status" class="card absence">
      This page had no room for a launch of rank {asked.value}. To see one, give that rank's trace alone to{" "}
      <code>kclock view</code>.
    </p>
  );
  const columns: Column<RankReport>[] = [
    { heading: "Rank", isText: true, value: ({ rank }) => rank },
    { heading: "Host", isText: true, value: ({ host }) => host },
    countColumn("Launches", ({ launches }) => launches),
    timeColumn("Time", "ns", ({ ns }) => ns),
    {
      heading: "Against the mean",
      value: ({ ns }) => ns,
      cell: ({ ns }) => (
        <Meter part={ns} whole={largestOf(times)}>
          {ns === null || !mean ? unknown : `${(ns / mean).toFixed(2)} ×`}
        </Meter>
      ),
    },
  ];
  return (
    <Card id="ranks" title="Ranks" aside="the slowest first; choose one to see a launch of it">
      <Table
        name="ranks"
        columns={columns}
        rows={ranks.toSorted((a, b) => (b.ns ?? 0) - (a.ns ?? 0))}
        shown={8}
        onPick={pick}
        isPicked={({ rank }) =>
          launch.value !== undefined && page.traces[launch.value.facts.trace].rank === rank
        }
      />
      {absence}
    </Card>
  );
}

function Payloads({ payloads }: { payloads: readonly PayloadReport[] }) {
  const { unit } = kernel.value;
  const columns: Column<PayloadReport>[] = [
    { heading: "Zone", isText: true, value: ({ name }) => name, cell: (row) => <SiteButton site={row} /> },
    { heading: "Payload", value: ({ payload }) => payload, cell: ({ payload }) => payload ?? "the rest" },
    countColumn("Count", ({ count }) => count),
    timeColumn("Total", unit, (row) => timeOf(row, "total")),
    timeColumn("Longest", unit, (row) => timeOf(row, "max")),
  ];
  return (
    <Card id="payloads" title="Payloads">
      <Table name="payloads" columns={columns} rows={payloads} shown={12} />
    </Card>
  );
}

export function Splits() {
  const { roles, ranks, subGroups = [], payloads = [] } = kernelReport.value;
  return (
    <>
      {roles.length > 0 && (
        <Card
          id="roles"
          title="Roles"
          aside="sub-groups that visit the same sites; shares are of their own lives, probes included"
        >
          <Table
            name="roles"
            columns={[
              {
                heading: "Role",
                isText: true,
                value: ({ name }) => name,
                cell: ({ name }) => (
                  <span class="name" title={name}>
                    <span>{labelsOf(roles)[roles.findIndex((role) => role.name === name)]}</span>
                  </span>
                ),
              },
              { heading: "Sub-groups", isText: true, value: (role) => formatRanges(role.subGroups) },
              ...activityColumns(),
            ]}
            rows={roles}
          />
        </Card>
      )}
      {ranks.length > 1 && <Ranks ranks={ranks} />}
      {subGroups.length > 0 && (
        <Card
          id="sub-groups"
          title="Sub-groups"
          aside="each number, over all work-groups; shares are of its own life, probes included"
        >
          <Table
            name="sub-groups"
            columns={[
              { heading: "Sub-group", isText: true, value: ({ subGroup }) => subGroup },
              ...activityColumns(),
            ]}
            rows={subGroups}
            shown={32}
          />
        </Card>
      )}
      {payloads.length > 0 && <Payloads payloads={payloads} />}
    </>
  );
}
