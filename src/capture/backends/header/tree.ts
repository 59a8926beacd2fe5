/** The zones of a kernel that records itself. They become known as it runs, so the tree only grows. */

import { maxNodes } from "../../../planner/choice.js";
import { isPicked, type Site, shortPlace } from "../../../planner/sites.js";
import type { Kernel, Note } from "../../../trace/schema.js";
import type { SiteText } from "./sites.js";

/** In place of a site or a node. */
export const leftOut = -2;

export class ZoneTree {
  readonly sites: Site[] = [];
  readonly nodes: Kernel["nodes"] = [];
  readonly notes: Note[] = [];
  /** The sites that have been seen to cross another. */
  readonly overlapping = new Set<number>();
  private readonly siteByName = new Map<string, number>();
  private readonly siteByText = new WeakMap<SiteText, number>();
  private readonly nodeByPlace = new Map<number, number>();

  constructor(private readonly pattern: RegExp | undefined) {}

  /** Zones of one name are one site, at the place where it was first seen. */
  siteOf(text: SiteText): number {
    const known = this.siteByText.get(text);
    if (known !== undefined) return known;
    const { macro, name, file, line } = text;
    const site: Site = { name, kind: macro === "mark" ? "mark" : "zone", file, line };
    const key = `${site.kind} ${name}`;
    if (!this.siteByName.has(key)) {
      this.siteByName.set(key, isPicked(site, this.pattern) ? this.sites.push(site) - 1 : leftOut);
    }
    const index = this.siteByName.get(key) ?? leftOut;
    this.siteByText.set(text, index);
    return index;
  }

  nodeOf(site: number, parent: number): number {
    if (parent === leftOut) return leftOut;
    const overlaps = this.overlapping.has(site);
    const key = site * (maxNodes + 2) + (overlaps ? maxNodes + 1 : parent + 1);
    const known = this.nodeByPlace.get(key);
    if (known !== undefined) return known;
    if (this.nodes.length === maxNodes) {
      this.noteTooMany();
      return leftOut;
    }
    this.nodeByPlace.set(key, this.nodes.length);
    return this.nodes.push({ site, parent, ...(overlaps && { overlaps }) }) - 1;
  }

  noteTooMany(): void {
    const message = `a kernel can have ${maxNodes} zones, each counted once for every chain of zones around it; the others are left out`;
    this.addNote({ code: "too-many-zones", message });
  }

  noteNeverBegun({ name, ...place }: SiteText): void {
    const message = `KC_END(${JSON.stringify(name)}) at ${shortPlace(place)} ran without its KC_BEGIN, and those visits are left out`;
    this.addNote({ code: "zone-never-begun", message });
  }

  noteNeverEnded({ name, macro, ...place }: SiteText): void {
    const which = `(${JSON.stringify(name)}) at ${shortPlace(place)}`;
    const message =
      macro === "zone"
        ? `KC_ZONE${which} was left without its end, as by longjmp, so its time is unknown`
        : `KC_BEGIN${which} ran without its KC_END, and then again, so its time is unknown; ` +
          "a kernel that records itself cannot see a continue, break or return pass a KC_END, so use KC_ZONE there";
    this.addNote({ code: "zone-never-ended", message });
  }

  addNote(note: Note): void {
    if (!this.notes.some(({ message }) => message === note.message)) this.notes.push(note);
  }
}
