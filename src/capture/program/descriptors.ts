/** Tells the descriptors that this process inherited from those that Node opened, which it marks alike. */

import { constants, readdirSync, readlinkSync } from "node:fs";
import { systemMessage } from "../../base/files.js";
import { F_GETFL, posix } from "./posix.js";

interface Open {
  readonly descriptor: number;
  /** As `/proc` names it: a path, `pipe:[inode]` or `anon_inode:[kind]`. */
  readonly target: string;
}

export const statusOf = (descriptor: number): number => posix.fcntl(descriptor, F_GETFL);
export const isNonBlocking = (descriptor: number) => (statusOf(descriptor) & constants.O_NONBLOCK) !== 0;

function listOpen(): Open[] {
  const descriptors = readdirSync("/proc/self/fd").map(Number);
  return descriptors
    .sort((a, b) => a - b)
    .flatMap((descriptor) => {
      try {
        return { descriptor, target: readlinkSync(`/proc/self/fd/${descriptor}`) };
      } catch (error) {
        // One of them served to list the others.
        if (systemMessage(error)) return [];
        throw error;
      }
    });
}

/** The first that Node opens is an event loop's, and it gets the lowest free number. */
function firstOfNode(open: readonly Open[]): number {
  return open.find(({ target }) => target === "anon_inode:[eventpoll]")?.descriptor ?? 3;
}

/** Those that are sure to be inherited, whatever this process has opened since. */
export function descriptorsBeforeNode(): number[] {
  return Array.from({ length: firstOfNode(listOpen()) }, (_, descriptor) => descriptor);
}

/**
 * All that are inherited, as long as no JavaScript has opened anything. Until then Node has only its event loops'
 * anonymous files, and pipes of which it holds both ends: first one that blocks, then one for each loop that does not.
 */
export function descriptorsAtStart(): number[] {
  const open = listOpen();
  const later = open.filter(({ descriptor }) => descriptor >= firstOfNode(open));
  const pipeEnds = later.filter(({ target }) => target.startsWith("pipe:"));
  const endsOf = (pipe: Open) => pipeEnds.filter(({ target }) => target === pipe.target);
  const wholePipes = pipeEnds.filter((end) => endsOf(end).length === 2 && accessesDiffer(endsOf(end)));
  const isNodes = (file: Open) =>
    file.target.startsWith("anon_inode:") ||
    (wholePipes.includes(file) &&
      (file.target === wholePipes[0].target || endsOf(file).every((end) => isNonBlocking(end.descriptor))));
  return open.filter((file) => !(later.includes(file) && isNodes(file))).map(({ descriptor }) => descriptor);
}

export const isReadOnly = (descriptor: number) =>
  (statusOf(descriptor) & (constants.O_WRONLY | constants.O_RDWR)) === 0;

const accessesDiffer = ([one, other]: readonly Open[]) =>
  isReadOnly(one.descriptor) !== isReadOnly(other.descriptor);
