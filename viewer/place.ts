/**
 * Keeps the reader's place over a reload. The file may have been written again from a new recording by then, so
 * things are remembered by their names, and not by their places in a list.
 */

import type { Site } from "../src/planner/sites.js";
import type { GroupId } from "../src/present/page/group-ids.js";
import {
  chosenIds,
  indexOfSite,
  kernel,
  launch,
  page,
  selectedSite,
  selectIds,
  show,
  sortOrders,
} from "./state.js";
import { recall, remember } from "./storage.js";

interface Place {
  readonly kernel: string;
  readonly launch: number | undefined;
  readonly ids: readonly GroupId[];
  readonly site: Site | undefined;
  readonly orders: typeof sortOrders.value;
}

/** More would not fit the browser's storage, and nothing at all would then be kept. */
const mostIds = 100_000;

function placeNow(): Place {
  const { title, sites } = kernel.value;
  return {
    kernel: title,
    launch: launch.value?.facts.launch,
    ids: chosenIds.value.length <= mostIds ? chosenIds.value : [],
    site: selectedSite.value === undefined ? undefined : sites[selectedSite.value],
    orders: sortOrders.value,
  };
}

/** Shows what this tab last showed of the file, or else the first kernel. */
export async function resume(): Promise<void> {
  const place = recall<Place>("sessionStorage", location.pathname);
  const kernelAt = page.kernels.findIndex(({ title }) => title === place?.kernel);
  addEventListener("pagehide", () => remember("sessionStorage", location.pathname, placeNow()));
  if (!place || kernelAt < 0) return void (await show(0));
  await show(kernelAt, place.launch);
  selectIds(place.ids);
  selectedSite.value = place.site && indexOfSite(kernelAt, place.site);
  sortOrders.value = place.orders;
}
