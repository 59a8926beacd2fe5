/**
 * Directories that only this user can enter, and the choice of the cache's.
 *
 * The cache holds libraries that programs will load, so whoever can write there can run code as this user. A
 * directory that others can change is never used, and never mended either: they may have changed it already. The
 * directories above it are the user's own choice, and are trusted.
 */

import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { KclockError } from "./diagnostic.js";

const user = process.geteuid?.();
const [ownerOnly, writableByOthers, sticky] = [0o700, 0o022, 0o1000];
const ownDirectoryHelp = "set KCLOCK_CACHE_DIR to a directory of your own";

/** With any that are missing above it, whatever the umask. One that exists is left as it is. */
export function makePrivateDirectory(path: string): void {
  if (fs.existsSync(path)) return;
  makePrivateDirectory(dirname(path));
  try {
    fs.mkdirSync(path, ownerOnly);
    fs.chmodSync(path, ownerOnly);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** Makes a directory of the cache, or checks the one that is there and closes it to readers. */
export function claimDirectory(path: string): string {
  makePrivateDirectory(path);
  const stats = fs.statSync(path);
  checkOwn(path, stats, "remove it, and kclock will make it again");
  if (stats.mode & 0o077) fs.chmodSync(path, ownerOnly);
  return path;
}

/** `KCLOCK_CACHE_DIR`; or else the usual place; or, for a user who cannot write there, the temporary directory. */
export function findCacheRoot(): string {
  const { KCLOCK_CACHE_DIR: given, XDG_CACHE_HOME: base = "" } = process.env;
  if (given) return rootIn(resolve(given));
  try {
    // The XDG specification has a relative path ignored. `homedir` throws for a user with no entry and no HOME.
    const usual = join(isAbsolute(base) ? base : join(homedir(), ".cache"), "kclock");
    if (isAbsolute(usual)) {
      const root = rootIn(usual);
      fs.accessSync(root, fs.constants.W_OK);
      return root;
    }
  } catch {
    // Any fault of the usual place leads to the other.
  }
  return ownPartOf(resolve(tmpdir()));
}

function rootIn(directory: string): string {
  checkListable(directory);
  makePrivateDirectory(directory);
  const stats = fs.statSync(directory);
  if (isSharedSafely(stats)) return ownPartOf(directory);
  checkOwn(directory, stats, "run `chmod go-w` on it, or set KCLOCK_CACHE_DIR to a directory of your own");
  return directory;
}

/** As `/tmp` is: anyone may add an entry, and only its owner may replace it. */
const isSharedSafely = ({ mode, uid }: fs.Stats) => (mode & sticky) !== 0 && (uid === 0 || uid === user);

function ownPartOf(shared: string): string {
  const path = join(shared, `kclock-cache-${user}`);
  checkListable(path);
  makePrivateDirectory(path);
  // Anyone could have put a link there.
  checkOwn(path, fs.lstatSync(path), ownDirectoryHelp);
  return path;
}

function checkOwn(path: string, stats: fs.Stats, help: string): void {
  if (!stats.isDirectory()) refuse(path, "is not a directory", ownDirectoryHelp);
  if (stats.uid !== user) refuse(path, "belongs to another user", ownDirectoryHelp);
  if (stats.mode & writableByOthers) refuse(path, "can be changed by other users", help);
}

/** Loaders are given the shims in lists of paths, which have no way to quote their separators. */
function checkListable(path: string): void {
  if (/[:;]/.test(path))
    refuse(path, "has a colon or a semicolon in its path", "set KCLOCK_CACHE_DIR to a path without them");
}

function refuse(file: string, fault: string, help: string): never {
  throw new KclockError({ code: "cache", message: `the cache directory ${fault}`, place: { file }, help });
}
