/** Words for the automatic sites that a kernel has, and its report will not. */

import type { Diagnostic } from "../base/diagnostic.js";
import { formatCount, plural } from "../base/quantities.js";
import { maxNodes, type SiteChoice } from "./choice.js";
import { isNamed, listSites, type Site } from "./sites.js";

export class UntimedSites {
  private readonly unpicked = new Set<Site>();
  private readonly untimed = new Map<string, Set<Site>>();

  constructor(private readonly choice: SiteChoice) {}

  addUnpicked(site: Site): void {
    this.unpicked.add(site);
  }

  addUntimed(site: Site, reason: string): void {
    this.untimed.set(reason, (this.untimed.get(reason) ?? new Set()).add(site));
  }

  notes(timed: readonly Site[], overBudget: readonly Site[]): Diagnostic[] {
    const { budget, pattern } = this.choice;
    const notes: Diagnostic[] = [...this.untimed].map(([reason, sites]) => ({
      code: "site-not-timed",
      message: `${listSites([...sites])} cannot be timed: ${reason}`,
    }));
    if (overBudget.length > 0) {
      notes.push({
        code: "site-budget",
        message:
          `the budget of ${plural(budget, "site")} leaves out ${formatCount(overBudget.length)}, innermost first, ` +
          `whose time counts towards what is around them: ${listSites(overBudget)}`,
        help: `${pattern ? "narrow the pattern of --sites" : "pick sites with --sites"}${budget < maxNodes ? ", or raise --max-sites" : ""}`,
      });
    }
    if (this.unpicked.size > 0 && notes.length === 0 && timed.every(isNamed)) {
      const message = `--sites ${pattern?.source} matches none of: ${listSites([...this.unpicked])}`;
      notes.push({ code: "no-site-matches", message });
    }
    return notes;
  }
}
