/**
 * Finds the names whose expansion a program spells out with `#` or joins with `##`. A device's macro cannot be left
 * to the driver there: `STR(INT_MAX)` would become "INT_MAX", and `JOIN(x, FLT_DIG)` another name.
 *
 * Nothing lists a device's macros, so every name is tried: each is defined as a tracer, and those whose tracer
 * turns up in a string or in a longer token are the ones to ask the device for.
 */

import type { ClangResult } from "./clang.js";
import { literal } from "./literals.js";

const tracerOf = (index: number) => `kclock_tracer${index}_`;
const tracers = /kclock_tracer(\d+)_/g;
const token = new RegExp(`${literal}|${/\d[\w.]*(?:(?<=[eEpP])[+-][\w.]*)?|[\w$]+/.source}`, "g");

/** Whether a directive, or a build option's definition, has one of the two operators. */
export const spellsOrJoins = (definition: string) => /#|%:/.test(definition.replace(/^\s*#/, ""));

/** `run` preprocesses the program after the directives that it is given. */
export async function spelledNames(
  candidates: readonly string[],
  run: (directives: string) => Promise<ClangResult>,
): Promise<string[]> {
  const { output, messages } = await run(
    candidates.map((name, index) => `#ifndef ${name}\n#define ${name} ${tracerOf(index)}\n#endif\n`).join(""),
  );
  const tokens = output.match(token) ?? [];
  const traces = [
    ...tokens.filter((token) => !/^kclock_tracer\d+_$/.test(token)),
    // What reaches a condition or an #include, or cannot be joined, leaves no output.
    ...messages.split("\n").filter((line) => /error: |is not defined/.test(line)),
  ];
  return [...traces.join(" ").matchAll(tracers)].flatMap(([, index]) => candidates[Number(index)] ?? []);
}
