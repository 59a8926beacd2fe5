import type { Ability } from "../../doctor/doctor.js";
import { type Colours, inert } from "./text.js";

/** A command that cures several lacks stands under the first of them. */
export function formatAbilities(abilities: readonly Ability[], colours: Colours): string {
  const given = new Set<string>();
  const lines = abilities.flatMap(({ what, devices, lacks }) => {
    if (lacks.length === 0)
      return [`${colours.green("yes")}  ${what}`, ...devices.map((name) => `       on ${inert(name)}`)];
    const remedies = lacks.flatMap(({ problem, command }) => {
      if (!command) return [`       ${inert(problem)}`];
      if (given.has(command)) return [`       ${inert(problem)} (see above)`];
      given.add(command);
      return [`       ${inert(problem)}`, `         ${colours.bold(command)}`];
    });
    return [`${colours.red("no")}   ${what}`, ...remedies];
  });
  return `${lines.join("\n")}\n`;
}
