/**
 * Joins a program and the copies that have probes. An edited kernel's own name must vanish, so that a call from
 * another unit fails to link. If this unit calls it, it stays without probes under another name.
 *
 * But a program with state cannot go back to its own build when a launch is refused. Its `fallbacks` are the
 * edited kernels that stay as they are too, for the layer to launch then.
 */

import type { KernelCopies, Renaming } from "./copies.js";
import { decodeBytes, stringLiteral } from "./literals.js";
import type { Program, Routine } from "./read.js";
import { type Edit, edited, insertion, replacement } from "./write.js";

export function assemble(
  program: Program,
  kernels: ReadonlyMap<Routine, KernelCopies>,
  fallbacks: ReadonlySet<Routine>,
): string {
  const { listing, routines } = program;
  const vanishing = new Set([...kernels.keys()].filter((routine) => !fallbacks.has(routine)));
  const renaming = renamingOf(program, vanishing);
  const copies = [...kernels.values()].map((kernel) => kernel.write(renaming));
  const edits = [...renaming.edits];
  for (const routine of routines) {
    if (vanishing.has(routine)) {
      const isKept = program.isCalled(routine);
      edits.push(
        isKept ? replacement(routine.nameAt, renaming.plainName(routine)) : replacement(routine, ""),
      );
    }
    const added = copies.flatMap((texts) => texts.get(routine) ?? []);
    if (added.length > 0)
      edits.push(insertion(routine.end, added.join("") + listing.resumeAt(routine.end - 1)));
  }
  return edited(listing.text, { start: 0, end: listing.text.length }, edits);
}

function renamingOf(program: Program, kernels: ReadonlySet<Routine>): Renaming {
  const plainName = (routine: Routine) =>
    kernels.has(routine) ? `kclock_plain_${routine.name}` : routine.name;
  const mentions = [
    ...program.routines.flatMap(({ called }) => called),
    ...program.prototypes.map(({ nameAt }) => nameAt),
  ];
  const edits = mentions.flatMap((mention) =>
    program
      .named(mention.name)
      .filter((routine) => kernels.has(routine))
      .map((routine) => replacement(mention, plainName(routine))),
  );
  return {
    plainName,
    edits: [...edits, ...program.routines.flatMap((routine) => ownNameEdits(program, routine))],
  };
}

function ownNameEdits({ listing }: Program, { name, bodyAt }: Routine): Edit[] {
  const uses = listing.plain.slice(bodyAt.start, bodyAt.end).matchAll(/\b__(?:func|FUNCTION)__\b/g);
  return [...uses].map(({ 0: { length }, index }) => {
    const start = bodyAt.start + index;
    return replacement({ start, end: start + length }, stringLiteral(decodeBytes(name)));
  });
}
