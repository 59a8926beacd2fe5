/** A device's macros. No query tells them, so a small kernel spells them out. */

import * as v from "valibot";
import { Remembered } from "../../clocks/cache.js";
import { runOpenclJob } from "./client.js";
import { cacheKeyOf } from "./facts.js";

/** Null stands for a name that is not defined. */
const remembered = new Remembered("opencl-macros", v.array(v.tuple([v.string(), v.nullable(v.string())])));

interface Asked {
  readonly key: string;
  readonly env: NodeJS.ProcessEnv;
  readonly options: string;
  /** What the program's source is given in front. */
  readonly prelude: string;
}

/** One line for each name: `=` and what it expands to, in parentheses that protect its commas; or nothing. */
function kernelFor(names: readonly string[]): string {
  return `
#define KCLOCK_QUOTE(text) #text
#define KCLOCK_SPELL(text) KCLOCK_QUOTE(text)
constant char kclock_lines[] = ""
${names.map((name) => `#ifdef ${name}\n"=" KCLOCK_SPELL((${name}))\n#endif\n"\\n"`).join("\n")};
kernel void kclock_text(global char* kclock_out) {
  for (uint kclock_at = 0; kclock_at < sizeof kclock_lines; kclock_at++) kclock_out[kclock_at] = kclock_lines[kclock_at];
}
`;
}

export function macroCacheKey({ key, env, options, prelude }: Asked): string {
  return JSON.stringify([cacheKeyOf(key, env), options, prelude]);
}

export async function macrosOf(asked: Asked, names: readonly string[]): Promise<Map<string, string>> {
  const { key, env, options, prelude } = asked;
  const cacheKey = macroCacheKey(asked);
  const known = new Map(remembered.get(cacheKey));
  const wanted = names.filter((name) => !known.has(name) && name !== "defined");
  if (wanted.length > 0) {
    const job = {
      key,
      code: prelude + kernelFor(wanted),
      options: `${options.replace(/(^|\s)-Werror\b/g, "")} -w`,
    };
    const lines = (await runOpenclJob("runText", job, { env })).split("\n");
    for (const [index, name] of wanted.entries())
      known.set(name, lines[index] ? lines[index].slice(2, -1).trim() : null);
    remembered.set(cacheKey, [...known]);
  }
  return new Map(
    names.flatMap((name) =>
      typeof known.get(name) === "string" ? [[name, String(known.get(name))] as const] : [],
    ),
  );
}
