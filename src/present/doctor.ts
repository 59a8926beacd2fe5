import type { Ability } from "../doctor.js";
import { type Colours, inert } from "./text.js";

export function formatAbilities(abilities: readonly Ability[], colours: Colours): string {
  const lines = abilities.flatMap(({ what, devices, lacks }) => {
    if (lacks.length === 0)
      return [`${colours.green("yes")}  ${what}`, ...devices.map((name) => `       on ${inert(name)}`)];
    const remedies = lacks.flatMap(({ problem, command }) => [
      `       ${inert(problem)}`,
      ...(command ? [`         ${colours.bold(command)}`] : []),
    ]);
    return [`${colours.red("no")}   ${what}`, ...remedies];
  });
  return `${lines.join("\n")}\n`;
}
