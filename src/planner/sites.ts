/** Finds and names the constructs of a kernel. A name depends on the code alone, and never on the options. */

import { win32 } from "node:path";
import type { Place } from "../base/diagnostic.js";
import { grouped } from "../base/lists.js";
import { formatCount } from "../base/quantities.js";
import type { AutomaticKind, SiteChoice } from "./choice.js";
import type { Awaited, Barrier, FlowFunction } from "./graph.js";
import type { LoopNest } from "./loops.js";
import type { Construct } from "./spans.js";

export interface Site {
  readonly name: string;
  readonly kind: "zone" | "mark" | AutomaticKind;
  readonly file: string | null;
  readonly line: number | null;
  /** For a wait that is not for the other sub-groups of its work-group. */
  readonly awaits?: Awaited | undefined;
  /** The inlined call that tells a wait from its namesakes on the same line. */
  readonly caller?: Pick<Site, "file" | "line"> | undefined;
}

type MutableSite = { -readonly [Key in keyof Site]: Site[Key] };

/** Whether a marker names it. Those are always timed. */
export const isNamed = ({ kind }: Site) => kind === "zone" || kind === "mark";

export function siteAt(name: string, kind: Site["kind"], { file, line }: Place): Site {
  return { name, kind, file: file ?? null, line: line ?? null };
}

/** A construct, or a cycle that is no natural loop and so has none. */
export interface Found<At> {
  readonly site: Site;
  readonly construct: Construct<At> | undefined;
}

/**
 * Constructs of one kind on one line are one site, so the copies that an optimiser makes of one add up. Waits must
 * also have the same callers.
 */
export function findSites<At>(
  flow: FlowFunction<At>,
  nest: LoopNest<At> | undefined,
  kinds: SiteChoice["kinds"],
): Found<At>[] {
  const found: Found<At>[] = [];
  const byLabel = new Map<string, Map<string | number, MutableSite>>();
  const callersOf = new Map<MutableSite, readonly Place[]>();
  const add = (
    kind: AutomaticKind,
    label: string,
    place: Place,
    construct?: Construct<At>,
    wait?: Barrier<At>,
  ) => {
    if (!kinds.has(kind)) return;
    const { awaits, callers = [] } = wait ?? {};
    const namesakes = byLabel.get(label) ?? new Map<string | number, MutableSite>();
    const key = place.line === undefined ? found.length : [place, ...callers].map(lineOf).join("\n");
    const site = namesakes.get(key) ?? {
      ...siteAt(`${label} ${namesakes.size + 1} in ${flow.name}`, kind, place),
      ...(awaits && { awaits }),
    };
    byLabel.set(label, namesakes.set(key, site));
    if (callers.length > 0) callersOf.set(site, callers);
    found.push({ site, construct });
  };
  for (const block of flow.blocks) {
    const loop = nest?.loops.get(block);
    if (loop || nest?.tangles.has(block)) add("loop", "loop", (loop ?? block).place, loop);
    for (const step of block.steps) {
      if (step.kind === "call") add("call", `${step.callee.name}()`, step.place, step);
      else if (step.kind === "barrier") add("barrier", step.label ?? "barrier", step.place, step, step);
    }
  }
  for (const [label, namesakes] of byLabel) {
    if (namesakes.size === 1) for (const site of namesakes.values()) site.name = `${label} in ${flow.name}`;
    const inlined = [...namesakes.values()].filter((site) => callersOf.has(site));
    for (const sites of grouped(inlined, lineOf).values()) tellApart(sites, callersOf, 0);
  }
  return found;
}

const lineOf = ({ file, line }: Place | Site) => `${line} ${file}`;

/** Gives each of the sites on one line the innermost of its callers that leads to no other. */
function tellApart(
  sites: MutableSite[],
  callersOf: ReadonlyMap<Site, readonly Place[]>,
  depth: number,
): void {
  if (sites.length < 2) return;
  const callerOf = (site: Site) => callersOf.get(site)?.[depth];
  for (const alike of grouped(sites, (site) => lineOf(callerOf(site) ?? {})).values()) {
    const caller = callerOf(alike[0]);
    if (!caller) continue;
    for (const site of alike) site.caller = { file: caller.file ?? null, line: caller.line ?? null };
    tellApart(alike, callersOf, depth + 1);
  }
}

/** A file's directories count only for a pattern with a slash, or `loop` would pick all under `~/loops`. */
export function isPicked({ name, file, line }: Site, pattern: RegExp | undefined): boolean {
  if (!pattern) return true;
  const path = file !== null && !pattern.source.includes("/") ? win32.basename(file) : file;
  const texts = [name, path, line, path !== null && line !== null ? `${path}:${line}` : null];
  return texts.some((text) => text !== null && String(text).search(pattern) >= 0);
}

/** `blur.comp:41`, or nothing. The module may have been compiled on Windows, whose rules know both separators. */
export function shortPlace({ file, line, caller }: Pick<Site, "file" | "line" | "caller">): string {
  if (line === null) return "";
  const own = file === null ? `line ${line}` : `${win32.basename(file)}:${line}`;
  return caller ? `${own} from ${shortPlace(caller)}` : own;
}

/** The first few, for a sentence. A zone's name is enough to find it. */
export function listSites(sites: readonly Site[]): string {
  const shown = sites.slice(0, 5).map((site) => {
    const name = JSON.stringify(site.name);
    return isNamed(site) || site.line === null ? name : `${name} (${shortPlace(site)})`;
  });
  const more = sites.length - shown.length;
  return shown.join(", ") + (more > 0 ? ` and ${formatCount(more)} more` : "");
}
