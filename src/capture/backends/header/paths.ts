/**
 * The chains of open zones that a kernel's streams have had. The device takes no zone out of a chain, since it learns
 * too late which of them overlap. That is decided here, and then each chain has a node in the kernel's tree.
 */

import { kernelNode } from "../../../planner/tree.js";
import type { SiteText } from "./sites.js";
import { leftOut, type ZoneTree } from "./tree.js";

interface Path {
  readonly parent: number;
  /** Of its last zone. Undefined if that could not be read. */
  readonly text: SiteText | undefined;
  readonly children: Map<SiteText | undefined, number>;
  /** As a node's word of that name. */
  crossed: number;
}

const unnamed = {
  code: "zone-unnamed",
  message:
    "some visits are missing, since their library was unloaded with their names; call KC_LAUNCH() before that",
};

export class Paths {
  /** The first is the empty one. */
  private readonly all: Path[] = [{ parent: 0, text: undefined, children: new Map(), crossed: 0 }];
  private readonly crossing: number[] = [];
  /** By path: its own node, and the one under which the zones inside it go. */
  private places: ({ own: number; inner: number } | undefined)[] = [];

  constructor(private readonly tree: ZoneTree) {}

  pathOf(parent: number, text: SiteText | undefined): number {
    const { children } = this.all[parent];
    const known = children.get(text);
    if (known !== undefined) return known;
    children.set(text, this.all.length);
    return this.all.push({ parent, text, children: new Map(), crossed: 0 }) - 1;
  }

  textOf(path: number): SiteText | undefined {
    return this.all[path].text;
  }

  noteCrossings(path: number, crossed: number): void {
    if ((crossed & ~this.all[path].crossed) === 0) return;
    this.all[path].crossed |= crossed;
    this.crossing.push(path);
  }

  /** Of two zones that cross, one must leave the tree. The clear cases come first, since they may settle others. */
  decideOverlaps(): void {
    if (this.crossing.length === 0) return;
    const { overlapping } = this.tree;
    const pairs = this.crossing.splice(0).flatMap((path) => this.crossedBy(path));
    // A scope cannot cross another, so of a scope and a `KC_BEGIN` the latter is the culprit.
    const doubt = ([outer, inner]: readonly SiteText[]) =>
      outer === inner ? 0 : outer.macro === inner.macro ? 2 : 1;
    for (const pair of pairs.sort((a, b) => doubt(a) - doubt(b))) {
      const sites = pair.map((text) => this.tree.siteOf(text));
      if (sites.some((site) => site === leftOut || overlapping.has(site))) continue;
      overlapping.add(sites[pair[0].macro === "begin" ? 0 : 1]);
    }
    this.places = [];
  }

  /** Also grows the tree. */
  nodeOf(path: number): number {
    return this.placeOf(path).own;
  }

  private placeOf(path: number): { own: number; inner: number } {
    const known = this.places[path];
    if (known) return known;
    if (path === 0) return { own: leftOut, inner: kernelNode };
    const { tree } = this;
    const { parent, text } = this.all[path];
    const around = this.placeOf(parent).inner;
    if (!text) tree.addNote(unnamed);
    if (text?.macro === "end") tree.noteNeverBegun(text);
    const site = text && text.macro !== "end" ? tree.siteOf(text) : leftOut;
    const overlaps = tree.overlapping.has(site);
    const own = site === leftOut ? leftOut : tree.nodeOf(site, overlaps ? kernelNode : around);
    this.places[path] = { own, inner: site === leftOut || overlaps ? around : own };
    return this.places[path];
  }

  /** The zones that its last one outlasted, each with that one. */
  private crossedBy(path: number): (readonly [outer: SiteText, inner: SiteText])[] {
    const { text: inner, crossed } = this.all[path];
    const pairs: [SiteText, SiteText][] = [];
    for (let distance = 0, at = path; distance < 32 && at > 0; distance++, at = this.all[at].parent) {
      const outer = this.all[at].text;
      if (inner && outer && (crossed >>> distance) & 1) pairs.push([outer, inner]);
    }
    return pairs;
  }
}
