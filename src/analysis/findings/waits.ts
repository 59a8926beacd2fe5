/**
 * `barrier-wait`: where sub-groups wait, and for whom.
 *
 * If the sub-groups of a work-group shared its work evenly, the time that they wait for each other would go. So the
 * loss is the same part of the kernel's time as those waits are of the lives of all streams.
 */

import { formatPercent } from "../../base/quantities.js";
import type { Awaited } from "../../planner/graph.js";
import { listSites } from "../../planner/sites.js";
import type { Kernel } from "../../trace/schema.js";
import { isWait } from "../kernel/site-times.js";
import { listSubGroups, type SubGroupStatistics, type Team } from "../kernel/sub-groups.js";
import { greatest, sum } from "../numbers.js";
import type { Unit, ZoneReport } from "../report.js";
import { type Cost, confirmingLaunches, formatIn, leastShare } from "./finding.js";

const sitesNamed = 3;

/** Any barrier takes some time. Where all wait alike, it must take this much to be worth saying. */
const leastCommonShare = 0.25;

export interface Waiting {
  readonly kernel: Kernel;
  readonly subGroups: SubGroupStatistics;
  readonly zones: readonly ZoneReport[];
  readonly unit: Unit;
  readonly launches: number;
  /** The kernel's time in one rank, if it is known. */
  readonly time: number | null;
}

interface Stall {
  readonly waited: number;
  readonly waiting: Team[];
  readonly late: Team[];
}

const numbersOf = (teams: readonly Team[]) => teams.flatMap(({ subGroups }) => subGroups);

/** No sub-group is to blame for these waits, however long each waits. */
const causes: Record<Awaited, { what: string; advice: string }> = {
  copies: { what: "their own copies", advice: "start the copies earlier, or keep more of them in flight" },
  "tensor-cores": {
    what: "the tensor cores",
    advice:
      "unless the tensor cores are always busy, issue the next product or do other work before this wait",
  },
  "tensor-memory": {
    what: "tensor memory",
    advice: "move more at once, or do other work between the access and this wait",
  },
  "other-groups": {
    what: "another work-group to free what they ask for",
    advice: "ask for less, or free it sooner",
  },
  "earlier-kernel": {
    what: "the kernel before this one",
    advice: "move work that does not need its results before this wait, or make that kernel quicker",
  },
};

export function waitCostsOf({ kernel, subGroups, zones, unit, launches, time }: Waiting): Cost[] {
  const members = subGroups.members();
  if (!subGroups.hasWaits || members.length < 2) return [];
  const roles = subGroups.roles();
  const lives = sum(members, ({ life }) => life);
  const nameOf = (teams: readonly Team[]) => {
    const numbers = numbersOf(teams);
    const role =
      roles.length > 1 ? roles.find((role) => String(role.subGroups) === String(numbers)) : undefined;
    const name = role && subGroups.nameOf(role, roles);
    return listSubGroups(numbers) + (name === undefined ? "" : ` (${JSON.stringify(name)})`);
  };

  // A consumer that waits for the tensor cores holds up its producer just as if it worked.
  const mutual = [...kernel.sites.keys()].filter(
    (at) => isWait(kernel.sites[at]) && !kernel.sites[at].awaits,
  );
  const busyOf = ({ life, selves, streams }: Team) => (life - sum(mutual, (at) => selves[at])) / streams;

  const costs = kernel.sites.flatMap((site, index): Cost[] => {
    const visitors = isWait(site) ? members.filter(({ counts }) => counts[index] > 0) : [];
    if (visitors.length === 0) return [];
    const cause = site.awaits && causes[site.awaits];
    const stall = cause
      ? { waited: sum(visitors, ({ selves }) => selves[index]), waiting: visitors, late: [] }
      : stallAt(index, members, roles, busyOf);
    const { waited, waiting, late } = stall;
    const share = waited / lives;
    const zone = zones.find(
      ({ name, file, line }) => name === site.name && file === site.file && line === site.line,
    );
    const isMeasurable = !zone?.belowResolution && !zone?.mostlyProbe;
    if (!isMeasurable || !(share >= (late.length > 0 ? leastShare : leastCommonShare))) return [];
    const total = sum(waiting, ({ selves }) => selves[index]);
    const howLong =
      `${formatPercent(total / sum(waiting, ({ life }) => life))} of the time at ${listSites([site])}, ` +
      `${formatIn(unit, total / sum(waiting, ({ counts }) => counts[index]))} a visit`;
    const who = `${nameOf(waiting)} ${waiting.length > 1 ? "wait" : "waits"} ${howLong}`;
    return [
      {
        code: "barrier-wait",
        message:
          late.length > 0
            ? `${who}; ${nameOf(late)} ${late.length > 1 ? "arrive" : "arrives"} last`
            : `${who}; ${cause ? `that is for ${cause.what}` : "none of them is always the last"}`,
        lost: time === null ? null : (waited * time) / lives,
        share,
        advice:
          late.length > 0
            ? `move work from ${listSubGroups(numbersOf(late))} to those that wait, or make that work quicker`
            : (cause?.advice ??
              "they wait for memory, or for another of them each time: start copies earlier, or meet less often"),
        confirmed: launches >= confirmingLaunches,
        // Other work-groups on the unit may be using the time.
        upperBound: true,
        evidence: { sites: [site], lateSubGroups: numbersOf(late), waitingSubGroups: numbersOf(waiting) },
      },
    ];
  });
  return costs.sort((a, b) => (b.share ?? 0) - (a.share ?? 0)).slice(0, sitesNamed);
}

function stallAt(
  site: number,
  members: readonly Team[],
  roles: readonly Team[],
  busyOf: (team: Team) => number,
): Stall {
  const visitors = members.filter(({ counts }) => counts[site] > 0);
  const all = sum(visitors, ({ selves }) => selves[site]);
  const waitOf = ({ selves, streams }: Team) => selves[site] / streams;
  const waits = visitors.map(waitOf);
  const [least, most] = [Math.min(...waits), Math.max(...waits)];

  // Whoever arrives last waits least, and that wait is the barrier's own cost.
  const forEachOther = sum(visitors, (team) => team.selves[site] - least * team.streams);
  if (forEachOther >= all / 4 && most > least) {
    const isLate = (team: Team) => waitOf(team) <= least + (most - least) / 10;
    return {
      waited: forEachOther,
      waiting: visitors.filter((team) => !isLate(team)),
      late: visitors.filter(isLate),
    };
  }

  // A consumer waits for a producer that never comes to this site, and that has more to do.
  const busiest = greatest(
    roles.filter(({ counts }) => counts[site] === 0),
    busyOf,
  );
  const isBehind = busiest !== undefined && visitors.every((team) => busyOf(team) < busyOf(busiest));
  const late = isBehind ? members.filter(({ subGroups }) => busiest.subGroups.includes(subGroups[0])) : [];
  return { waited: all, waiting: visitors, late };
}
