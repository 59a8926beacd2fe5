/**
 * Joins a program and the copies that have probes. An edited kernel's own name must vanish, so that a call from
 * another unit fails to link. If this unit calls it, it stays without probes under another name.
 *
 * But a program with state cannot go back to its own build when a launch is refused. Its `fallbacks` are the
 * edited kernels that stay as they are too, for the layer to launch then. A unit may be linked into such a program,
 * so its kernels always stay, under that other name.
 */

import { limits, tally } from "../../base/limits.js";
import { listAt } from "../../base/lists.js";
import type { KernelCopies, Renaming } from "./copies.js";
import { decodeBytes, stringLiteral } from "./literals.js";
import type { Mention, Program, Routine } from "./read.js";
import { type Edit, edited, insertion, replacement } from "./write.js";

export function joinProgram(
  program: Program,
  kernels: ReadonlyMap<Routine, KernelCopies>,
  fallbacks: ReadonlySet<Routine>,
): string {
  const { listing, routines } = program;
  const vanishing = new Set([...kernels.keys()].filter((routine) => !fallbacks.has(routine)));
  const renaming = renamingOf(program, vanishing);
  const copies = new Map<Routine, string[]>();
  const spend = tally(limits.moduleBytes);
  for (const kernel of kernels.values()) {
    for (const [routine, text] of kernel.write(renaming)) {
      spend(text.length);
      listAt(copies, routine).push(text);
    }
  }
  const declared = program.prototypes.map(({ nameAt }) => nameAt);
  const edits = [...renamed(program, vanishing, declared), ...[...renaming.edits.values()].flat()];
  for (const routine of routines) {
    if (vanishing.has(routine)) {
      const isKept = program.isUnit || program.isCalled(routine);
      edits.push(
        isKept ? replacement(routine.nameAt, renaming.plainName(routine)) : replacement(routine, ""),
      );
    }
    const added = copies.get(routine) ?? [];
    if (added.length > 0)
      edits.push(insertion(routine.end, added.join("") + listing.resumeAt(routine.end - 1)));
  }
  return edited(listing.text, { start: 0, end: listing.text.length }, edits);
}

const asPlain = ({ name }: Routine) => `kclock_plain_${name}`;

function renamingOf(program: Program, kernels: ReadonlySet<Routine>): Renaming {
  const editsOf = (routine: Routine) => [
    ...renamed(program, kernels, routine.called),
    ...ownNameEdits(program, routine),
  ];
  return {
    plainName: (routine) => (kernels.has(routine) ? asPlain(routine) : routine.name),
    edits: new Map(program.routines.map((routine) => [routine, editsOf(routine)])),
  };
}

function renamed(program: Program, kernels: ReadonlySet<Routine>, mentions: readonly Mention[]): Edit[] {
  return mentions.flatMap((mention) => {
    const kernel = program.named(mention.name).find((routine) => kernels.has(routine));
    return kernel ? replacement(mention, asPlain(kernel)) : [];
  });
}

function ownNameEdits({ listing }: Program, { name, bodyAt }: Routine): Edit[] {
  const uses = listing.plain.slice(bodyAt.start, bodyAt.end).matchAll(/\b__(?:func|FUNCTION)__\b/g);
  return [...uses].map(({ 0: { length }, index }) => {
    const start = bodyAt.start + index;
    return replacement({ start, end: start + length }, stringLiteral(decodeBytes(name)));
  });
}
