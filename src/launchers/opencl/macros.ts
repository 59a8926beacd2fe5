/** What a device's preprocessor makes of things. No query tells that, so its compiler is made to quote them in its log. */

import * as v from "valibot";
import { KclockError } from "../../base/diagnostic.js";
import { Remembered } from "../../clocks/cache.js";
import { decodeBytes } from "../../languages/opencl-c/literals.js";
import type { OpenclSource } from "../../languages/opencl-c/options.js";
import { differenceIn, quotedIn, quotingInLog } from "../../languages/opencl-c/transcript.js";
import { compileOn } from "./client.js";
import { cacheKeyOf } from "./facts.js";

/** Null stands for a name that is not defined. */
const remembered = new Remembered("opencl-macros", v.array(v.tuple([v.string(), v.nullable(v.string())])));
const agreed = new Remembered("opencl-sources", v.literal(true));

export interface Asked extends Omit<OpenclSource, "code"> {
  readonly key: string;
  readonly env: NodeJS.ProcessEnv;
  /** What the program's source is given in front. */
  readonly prelude: string;
}

async function quotedByDriver({ key, env, prelude, options, ...source }: Asked, strings: string) {
  const code = Buffer.concat([Buffer.from(prelude), Buffer.from(quotingInLog(strings), "latin1")]);
  const quiet = `${options.replace(/(^|\s)-Werror\b/g, "")} -w`;
  const { log } = await compileOn(key, env, { ...source, code, options: quiet });
  const quoted = quotedIn(log);
  if (quoted !== undefined) return quoted;
  throw new KclockError({
    code: "compile",
    message:
      "the driver would not show how it preprocesses the source, so an edited copy might be another program",
    output: decodeBytes(log).slice(0, 2000),
    help: "compile it to SPIR-V, and load that",
  });
}

/** `=` and what it expands to, in parentheses that protect its commas; or nothing. A feature test has an operand. */
const lineFor = (name: string) =>
  `#ifdef ${name.split("(")[0]}\n"=" KCLOCK_SPELL((${name}))\n#endif\n"\\n"\n`;

export function macroCacheKey({ key, env, options, prelude }: Asked): string {
  return JSON.stringify([cacheKeyOf(key, env), options, prelude]);
}

export async function macrosOf(asked: Asked, names: readonly string[]): Promise<Map<string, string>> {
  const cacheKey = macroCacheKey(asked);
  const known = new Map(remembered.get(cacheKey));
  const wanted = names.filter((name) => !known.has(name) && name !== "defined");
  if (wanted.length > 0) {
    const lines = decodeBytes(await quotedByDriver(asked, wanted.map(lineFor).join(""))).split("\n");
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

/** How the two programs in the strings of `bothSpelled` differ on the device, if they do. */
export async function differenceOn(asked: Asked, strings: string): Promise<string | undefined> {
  const cacheKey = macroCacheKey(asked) + asked.directory + strings;
  if (agreed.get(cacheKey)) return undefined;
  const difference = differenceIn(await quotedByDriver(asked, strings));
  if (difference === undefined) agreed.set(cacheKey, true);
  return difference;
}
