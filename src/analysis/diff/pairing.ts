/**
 * Which kernel of one recording is which of another.
 *
 * A name is not enough, since all of a program's shaders may be called `main`. Nor is an id, which is a digest of the
 * code and changes with the very edit that is being judged. So namesakes are told apart by what an edit tends to leave.
 */

import { usage } from "../../base/diagnostic.js";
import { grouped, listAt } from "../../base/lists.js";
import type { Recording } from "./recordings.js";
import { type KernelSamples, merged } from "./samples.js";
import { sitesOf } from "./warnings.js";

/** The kernel after, by the kernel before. */
export type Pairs = Map<KernelSamples, KernelSamples>;

type Trait = (kernel: KernelSamples) => unknown;

const nameOf = ({ name }: KernelSamples) => name;
const constants: Trait = ({ specialisation }) => specialisation;
const sites: Trait = (kernel) => [...sitesOf(kernel)].sort();
const grids: Trait = ({ samples }) => [...new Set(samples.map(({ grid }) => grid))].sort();

/** The surest first. */
const likenesses = [
  [constants, sites, grids],
  [constants, sites],
  [constants, grids],
  [constants],
  [sites],
  [grids],
];

/** `match` has the name after by the name before, as `--match` gives them. */
export function pairKernels(before: Recording, after: Recording, match: Record<string, string> = {}): Pairs {
  const pairs: Pairs = new Map();
  for (const [was, is] of Object.entries(match)) {
    const chosen = kernelsCalled(was, before).filter((kernel) => !pairs.has(kernel));
    for (const pair of pairNamesakes(chosen, kernelsCalled(is, after))) pairs.set(...pair);
  }
  const [was, is] = unpaired(before, after, pairs).map((rest) => grouped(rest, nameOf));
  for (const [name, namesakes] of was) {
    for (const pair of pairNamesakes(namesakes, is.get(name) ?? [])) pairs.set(...pair);
  }
  return pairs;
}

export function unpaired(before: Recording, after: Recording, pairs: Pairs): KernelSamples[][] {
  const taken = new Set(pairs.values());
  return [before.filter((kernel) => !pairs.has(kernel)), after.filter((kernel) => !taken.has(kernel))];
}

function pairNamesakes(before: Recording, after: Recording): Pairs {
  const pairs = pairAlike(before, after, [({ id }) => id]);
  const place = placeAmong(before, after, pairs);
  for (const traits of [...likenesses, [place], []]) {
    const [was, is] = unpaired(before, after, pairs);
    const found = pairAlike(was, is, traits);
    // Where none came or went, a likeness that holds only for some is chance, as when every grid has doubled.
    if (was.length !== is.length || found.size === was.length) for (const pair of found) pairs.set(...pair);
  }
  return pairs;
}

/** Kernels with equal traits are paired in the order of their first launches, if each side has as many. */
function pairAlike(before: Recording, after: Recording, traits: readonly Trait[]): Pairs {
  const [was, is] = [before, after].map((kernels) =>
    grouped(kernels, (kernel) => JSON.stringify(traits.map((trait) => trait(kernel)))),
  );
  return new Map(
    [...was].flatMap(([key, alike]) => {
      const others = is.get(key) ?? [];
      return alike.length === others.length ? alike.map((kernel, at) => [kernel, others[at]] as const) : [];
    }),
  );
}

/** The id of the unchanged kernel that was launched last before it. */
function placeAmong(before: Recording, after: Recording, unchanged: Pairs): Trait {
  const landmarks = new Set([...unchanged].flat());
  const places = new Map<KernelSamples, string | undefined>();
  for (const kernels of [before, after]) {
    let last: string | undefined;
    for (const kernel of kernels) {
      places.set(kernel, last);
      if (landmarks.has(kernel)) last = kernel.id;
    }
  }
  return (kernel) => places.get(kernel);
}

/** The kernels of a side, each with its samples from all of the recordings, and from each that has it. */
export function acrossRecordings(recordings: readonly Recording[]): Map<KernelSamples, KernelSamples[]> {
  const runs = new Map<KernelSamples, KernelSamples[]>();
  for (const recording of recordings) {
    const firsts = pairKernels(recording, [...runs.keys()]);
    for (const kernel of recording) listAt(runs, firsts.get(kernel) ?? kernel).push(kernel);
  }
  return new Map([...runs.values()].map((some) => [merged(some), some]));
}

/** By a name, or by a name and the start of an id, as in `main#3fa2c1`. */
function kernelsCalled(text: string, kernels: Recording): KernelSamples[] {
  const named = kernels.filter(({ name }) => name === text);
  if (named.length > 0) return named;
  const [, name, id] = /^(.*?) ?#([^#]+)$/s.exec(text) ?? [];
  const found = kernels.filter((kernel) => kernel.name === name && kernel.id.startsWith(id));
  if (found.length > 0) return found;
  const titles = kernels.map(titlesAmong(kernels));
  throw usage(
    `--match names no kernel ${JSON.stringify(text)}`,
    `that trace has: ${titles.join(", ") || "none"}`,
  );
}

/** As the report shows it, a kernel that has namesakes carries the start of its id. */
export function titlesAmong(...sides: Recording[]): (kernel: KernelSamples) => string {
  const namesakes = sides.flatMap((kernels) => [...grouped(kernels, nameOf)]);
  const shared = new Set(namesakes.filter(([, { length }]) => length > 1).map(([name]) => name));
  return ({ name, id }) => (shared.has(name) ? `${name} #${id.slice(0, 6)}` : name);
}
