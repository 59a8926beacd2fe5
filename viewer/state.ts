/** What is shown and what is selected. Every view reads it here, which is how a choice in one shows in the others. */

import { batch, computed, signal } from "@preact/signals";
import { type Evidence, timeOf } from "../src/analysis/report.js";
import type { PageData } from "../src/present/page/data.js";
import type { Site } from "../src/probes/sites.js";
import { readColumns } from "./blocks.js";
import { HeatScale } from "./heat-scale.js";
import { Launch } from "./launch.js";
import { groupOf, Kind, type Slice } from "./timeline/tracks.js";

/** Set once, before anything is drawn. */
export let page: PageData;

export const kernelIndex = signal(0);
export const kernel = computed(() => page.kernels[kernelIndex.value]);
export const kernelReport = computed(() => page.report.kernels[kernelIndex.value]);
/** Absent if the page has none of the kernel's launches. */
export const launch = signal<Launch | undefined>(undefined);
export const failure = signal<string | undefined>(undefined);

/** Rows of the launch's table, the chief one first. */
export const selectedGroups = signal<readonly number[]>([]);
export const selectedSite = signal<number | undefined>(undefined);
/** The one work-group, stream or zone that the timeline's keys move from. */
export const selectedSlice = signal<Slice | undefined>(undefined);
/** The part of the launch that a finding is about, as fractions of its span. */
export const markedStretch = signal<Evidence["during"]>(undefined);

export const groupMask = computed(() => {
  if (selectedGroups.value.length < 2) return undefined;
  const mask = new Uint8Array(launch.value?.groupCount ?? 0);
  for (const group of selectedGroups.value) mask[group] = 1;
  return mask;
});

/** A mark has no time, nor has a zone whose counter wrapped. */
function isTimed(site: number): boolean {
  return kernelReport.value.zones.some(
    (zone) =>
      indexOfSite(kernelIndex.value, zone) === site && zone.kind !== "mark" && timeOf(zone, "total") !== null,
  );
}

/** What the heat map and the histogram show of each work-group: its life, or its time in the selected site. */
export const measure = computed(() => {
  const [shown, site] = [launch.value, selectedSite.value];
  if (!shown) return undefined;
  const times = site !== undefined && isTimed(site) ? shown.timesIn(site) : undefined;
  return times && site !== undefined
    ? { times, scale: new HeatScale(times), site: shown.kernel.sites[site].name }
    : { times: shown.columns.groups.time, scale: shown.heat, site: undefined };
});

export function selectGroups(groups: readonly number[]): void {
  batch(() => {
    selectedGroups.value = groups;
    selectedSlice.value = groups.length > 0 ? { kind: Kind.group, index: groups[0] } : undefined;
  });
}

export function selectSlice(slice: Slice): void {
  const shown = launch.value;
  if (!shown) return;
  batch(() => {
    selectedGroups.value = [groupOf(shown, slice.kind, slice.index)];
    selectedSlice.value = slice;
    selectedSite.value =
      slice.kind === Kind.zone ? shown.kernel.nodes[shown.columns.zones.node[slice.index]].site : undefined;
  });
}

/** Selects it, or lets go of it if it is selected. */
export function toggleSite(site: number): void {
  batch(() => {
    selectedSite.value = selectedSite.value === site ? undefined : site;
    selectGroups(selectedGroups.value);
  });
}

export function clearSelection(): void {
  batch(() => {
    selectGroups([]);
    selectedSite.value = undefined;
    markedStretch.value = undefined;
  });
}

export function indexOfSite(kernelAt: number, { name, kind, file, line }: Site): number | undefined {
  const index = page.kernels[kernelAt].sites.findIndex(
    (site) => site.name === name && site.kind === kind && site.file === file && site.line === line,
  );
  return index < 0 ? undefined : index;
}

/** The launch of the kernel's first finding, or else a typical one. */
function openingLaunch(kernelAt: number) {
  const { launches } = page.kernels[kernelAt];
  const cited = page.report.kernels[kernelAt].findings.map(({ evidence }) => evidence.launch);
  const whole = launches.filter(({ thinning }) => thinning.length === 0);
  const bySpan = (whole.length > 0 ? whole : launches).toSorted((a, b) => (a.span ?? 0) - (b.span ?? 0));
  return (
    cited.flatMap((number) => launches.find(({ launch }) => launch === number) ?? []).at(0) ??
    bySpan.at((bySpan.length - 1) >> 1)
  );
}

let latestRequest = 0;

/** Within a kernel, the same work-groups stay selected. False if a later call has overtaken this one. */
export async function show(kernelAt: number, launchNumber?: number): Promise<boolean> {
  const request = ++latestRequest;
  const facts =
    page.kernels[kernelAt].launches.find(({ launch }) => launch === launchNumber) ?? openingLaunch(kernelAt);
  const before = launch.value;
  if (facts && facts === before?.facts) return true;
  const columns = facts && (await readColumns(facts.block).catch(fail));
  if (request !== latestRequest) return false;
  const next = facts && columns && new Launch(page.kernels[kernelAt], facts, columns);
  batch(() => {
    if (kernelAt !== kernelIndex.value) clearSelection();
    const ids = before ? selectedGroups.value.map((group) => before.idOf(group)) : [];
    kernelIndex.value = kernelAt;
    launch.value = next;
    markedStretch.value = undefined;
    selectGroups(next?.groupsWith(ids) ?? []);
  });
  return true;
}

export async function showEvidence(kernelAt: number, evidence: Evidence): Promise<void> {
  const ofRank = page.kernels[kernelAt].launches.find(
    ({ trace }) => page.traces[trace].rank === evidence.rank,
  );
  const current = kernelAt === kernelIndex.value ? launch.value?.facts : undefined;
  if (!(await show(kernelAt, evidence.launch ?? (ofRank ?? current)?.launch))) return;
  const [site] = evidence.sites ?? [];
  batch(() => {
    selectGroups(launch.value?.groupsWith(evidence.groups?.map(({ id }) => id) ?? []) ?? []);
    selectedSite.value = site && indexOfSite(kernelAt, site);
    markedStretch.value = launch.value?.facts.launch === evidence.launch ? evidence.during : undefined;
  });
}

export function fail(error: unknown): undefined {
  failure.value = error instanceof Error ? error.message : String(error);
}

export async function open(data: PageData): Promise<void> {
  page = data;
  if (data.kernels.length > 0) await show(0);
}
