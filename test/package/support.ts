/** Running kclock as a user who is not the tests' own: bound by file modes, and with no cache to start from. */

import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { missingCommand, scratch } from "../support/tools.ts";

export const isRoot = process.geteuid() === 0;

/** Root obeys the modes of files once it lacks the capabilities that override them. */
export const unprivileged = isRoot ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];
export const missingUnprivileged = isRoot && missingCommand("setpriv");

/** A PATH with Node and nothing else. */
export function onlyNode() {
  const directory = join(scratch(), "bin");
  mkdirSync(directory);
  symlinkSync(process.execPath, join(directory, "node"));
  return directory;
}

export const noDrivers = {
  VK_ICD_FILENAMES: "/no/such/driver",
  VK_DRIVER_FILES: "/no/such/driver",
  OCL_ICD_VENDORS: "/no/such/vendors",
  CUDA_VISIBLE_DEVICES: "",
};
