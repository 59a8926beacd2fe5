/** Code to be added to one function. Its own statements stay as they are, but for calls that go to a copy. */

import type { Spot } from "./blocks.js";
import { negated } from "./instructions.js";
import { type Statement, wordsIn } from "./module.js";
import { lineOf } from "./snippets.js";

interface Addition {
  readonly spot: Spot;
  code: string;
}

export class Insertions {
  private readonly byIndex = new Map<number, Addition[]>();
  private readonly rejoining = new Set<number>();
  private labels = 0;

  /** Code at one spot runs in the order in which it was added. */
  add(spot: Spot, code: string): void {
    if (code === "") return;
    const additions = this.byIndex.get(spot.index) ?? [];
    this.byIndex.set(spot.index, additions);
    const known = additions.find(
      (other) => other.spot.guarded === spot.guarded && other.spot.choice === spot.choice,
    );
    if (known) known.code += code;
    else additions.push({ spot, code });
  }

  /** The lanes that run the code before this guarded jump meet the others again, and only then go `onwards`. */
  rejoinAt({ index }: Spot): void {
    this.rejoining.add(index);
  }

  /** `text` with what goes around it. */
  around(statement: Statement, index: number, text: string): string {
    const additions = this.byIndex.get(index);
    if (!additions) return text;
    const at = (side: Spot["guarded"]) => additions.filter(({ spot }) => spot.guarded === side);
    const { guard } = statement;
    const gap = at(undefined).map(({ code }) => code);
    const before = at("before").map((addition) => this.before(statement, addition));
    const after = at("after").map(({ code }) => this.unless(["!%kc_test"], code));
    // An instruction may overwrite its own guard.
    const [copy, predicate] = guard.startsWith("!") ? ["not", guard.slice(1)] : ["mov", guard];
    const saved = after.length > 0 ? lineOf(`${copy}.pred %kc_test, ${predicate};`) : "";
    return [...gap, ...before, saved, text, ...after].join("");
  }

  private before(statement: Statement, { spot: { index, choice, onwards }, code }: Addition): string {
    const skips = statement.guard ? [negated(statement.guard)] : [];
    if (this.rejoining.has(index)) return this.unless(skips, code) + lineOf(`@${statement.guard} ${onwards}`);
    const whole = code + (onwards ? lineOf(onwards) : "");
    if (choice === undefined) return this.unless(skips, whole);
    const test = lineOf(`setp.eq.u32 %kc_test, ${wordsIn(statement.operands)[0]}, ${choice};`);
    return test + this.unless([...skips, "!%kc_test"], whole);
  }

  /** Runs the code in the lanes in which none of the guards holds. */
  private unless(guards: readonly string[], code: string): string {
    if (guards.length === 0) return code;
    const label = `kc_skip${this.labels++}`;
    return guards.map((guard) => lineOf(`@${guard} bra ${label};`)).join("") + code + lineOf(`${label}:`);
  }
}
