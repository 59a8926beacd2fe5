/**
 * The line on which an inlined wait is shown.
 *
 * The wait's own line is mostly that of a helper, which all waits of a kernel share. The kernel's own line is mostly
 * the call of a main loop, which they share too. The useful line is between them: the first, from the inside, in a
 * function that does more than synchronise.
 */

import type { Place } from "../../base/diagnostic.js";
import type { Barrier } from "../../planner/graph.js";
import { chainOf, type Frame, type Run } from "./frames.js";
import { onlySynchronises } from "./instructions.js";
import { isUsers } from "./lines.js";
import type { PtxFunction } from "./module.js";
import { framesOfWaits } from "./wait-frames.js";

export interface Wait {
  /** Of its statement. */
  readonly index: number;
  readonly label: string;
  /** It looks at an mbarrier once, as pipelines do before they wait for it. */
  readonly isPeek: boolean;
}

export type WaitPlace = Pick<Barrier<unknown>, "place" | "callers">;

interface Located extends Wait {
  /** As far out as it is certain, and without the frames of a library that the user called. */
  readonly chain: readonly Frame[];
}

/** By the index of the statement, for those that have a line. `latches` are the branches that close loops which work. */
export function placesOfWaits(
  source: PtxFunction,
  runs: readonly Run[],
  waits: readonly Wait[],
  latches: readonly number[],
): Map<number, WaitPlace> {
  const runAt = runsByStatement(source, runs);
  const located = locate(runs, runAt, waits);
  const helpers = new Helpers(located, workingCallsIn(source, runAt, new Set(latches)));
  return new Map(located.map((wait) => [wait.index, helpers.placeOf(wait)]));
}

/** Code that the compiler made up counts with what came before, but only if it waits. */
function runsByStatement({ body }: PtxFunction, runs: readonly Run[]): (Run | undefined)[] {
  let [next, located]: [number, Run | undefined] = [0, undefined];
  return body.map(({ role }, index) => {
    if (runs[next]?.start === index && runs[next++].frame) located = runs[next - 1];
    return runs[next - 1]?.frame || role ? located : undefined;
  });
}

function locate(
  runs: readonly Run[],
  runAt: readonly (Run | undefined)[],
  waits: readonly Wait[],
): Located[] {
  const frames = framesOfWaits(runs, new Set(waits.flatMap(({ index }) => runAt[index] ?? [])));
  const chains = new Map([...new Set(frames.values())].map((set) => [set, commonChainOf(set)]));
  return waits.flatMap((wait) => {
    const run = runAt[wait.index];
    const set = run && frames.get(run);
    const chain = set && chains.get(set);
    return chain ? { ...wait, chain } : [];
  });
}

function commonChainOf(frames: ReadonlySet<Frame>): Frame[] {
  const [first, ...others] = [...frames].map(chainOf);
  const parting = first.findIndex((frame, at) =>
    others.some((other) => other[at]?.position !== frame.position),
  );
  const chain = first.slice(0, parting < 0 ? undefined : parting).filter(({ place }) => place.line);
  const users = chain.filter(({ place }) => isUsers(place));
  return users.length > 0 ? users : chain;
}

/** The inlined calls in which more happens than synchronisation. */
function workingCallsIn(
  { body }: PtxFunction,
  runAt: readonly (Run | undefined)[],
  latches: ReadonlySet<number>,
) {
  const working = new Set<Frame>();
  for (const [index, statement] of body.entries()) {
    let call = runAt[index]?.frame?.caller;
    if (!call || working.has(call) || (onlySynchronises(statement) && !latches.has(index))) continue;
    for (; call; call = call.caller) working.add(call);
  }
  return working;
}

const lineOf = ({ file, line }: Place) => `${line} ${file}`;
const linesOf = (chain: readonly Frame[]) => chain.map(({ place }) => lineOf(place)).join("\n");

class Helpers {
  /** For each inlined call, the different waits in it, by label. */
  private readonly contents = new Map<Frame, Map<string, Set<string>>>();
  /** For each chain of lines that ends in a wait, the lines from which it is reached. */
  private readonly callers = new Map<string, Set<string>>();

  constructor(
    waits: readonly Located[],
    private readonly working: ReadonlySet<Frame>,
  ) {
    for (const { chain, label, isPeek } of waits) {
      for (let depth = 1; depth < chain.length; depth++) {
        const [inner, call] = [linesOf(chain.slice(0, depth)), chain[depth]];
        addTo(this.callers, inner, lineOf(call.place));
        const byLabel = this.contents.get(call) ?? new Map();
        this.contents.set(call, byLabel);
        if (!isPeek) addTo(byLabel, label, inner);
      }
    }
  }

  placeOf({ chain }: Located): WaitPlace {
    let shown = 0;
    while (shown + 1 < chain.length && this.standsFor(chain[shown + 1], chain.slice(0, shown + 1))) shown++;
    // A template that unrolls a loop by calling itself repeats a line.
    const callers = new Map(chain.slice(shown + 1).map(({ place }) => [lineOf(place), place]));
    return { place: chain[shown].place, callers: [...callers.values()] };
  }

  /** Whether a call's line says more about a wait than the line inside, and still tells it from the others there. */
  private standsFor(call: Frame, inner: readonly Frame[]): boolean {
    const counts = [...(this.contents.get(call)?.values() ?? [])].map(({ size }) => size);
    if (counts.some((count) => count > 1)) return false;
    return (
      !this.working.has(call) || (counts.length <= 1 && (this.callers.get(linesOf(inner))?.size ?? 0) > 1)
    );
  }
}

function addTo(sets: Map<string, Set<string>>, key: string, item: string): void {
  sets.set(key, (sets.get(key) ?? new Set<string>()).add(item));
}
