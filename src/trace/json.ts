/** A chunk's JSON as its content. */

import * as v from "valibot";
import { enforce, limits } from "../base/limits.js";
import { type ChunkContent, type ChunkType, chunkSchemas } from "./schema.js";

/** Nothing shorter can cost much, however it is nested. */
const harmlessLength = 1 << 16;

/** Throws a `SyntaxError`, a `ValiError`, or a `KclockError` for a limit. */
export function contentOf<Type extends ChunkType>(type: Type, json: string): ChunkContent<Type> {
  if (json.length > harmlessLength) checkSize(json);
  return v.parse(chunkSchemas[type], JSON.parse(json), { abortEarly: true });
}

/** Once parsed, two brackets take a hundred bytes. */
function checkSize(json: string): void {
  let [depth, values, isText] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isText = !isText;
    else if (isText) at += Number(character === "\\");
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{" || character === ",") {
      enforce(limits.traceValues, ++values);
      if (character !== ",") enforce(limits.traceNesting, ++depth);
    }
  }
}
