/**
 * Whether the PTX that a linked cubin keeps is all of it. Numba links every kernel, though most need no other code.
 *
 * Only an object that was built with `-lineinfo` leaves its text in the cubin, so one text does not prove one object.
 */

import { type PtxModule, wordsIn } from "../../../languages/ptx/module.js";
import type { Elf } from "./elf.js";

/** What ptxas adds to an object by itself, such as the slow path of a division. */
const ofAssembler = /^(\.nv\.|\$|__cuda_)/;

export function isLinkedFrom(cubin: Elf, { pieces }: PtxModule): boolean {
  if (!cubin.isExecutable) return false;
  const [defined, strong] = [new Set<string>(), new Set<string>()];
  for (const piece of pieces) {
    const isFunction = "body" in piece;
    const text = isFunction ? piece.head.opening : piece.text;
    const name = isFunction ? piece.symbol : wordsIn(text).find((word) => !/^\d/.test(word));
    if (!name || (!isFunction && /\.(extern|func|entry)\b/.test(text))) continue;
    defined.add(name);
    if (!/\.weak\b/.test(text)) strong.add(name);
  }
  // Objects reach each other only through symbols that are not local, and a global one overrides a weak one.
  return cubin
    .symbols()
    .filter(({ name, section, binding }) => section !== 0 && binding !== "local" && !ofAssembler.test(name))
    .every(({ name, binding }) => (binding === "weak" ? defined : strong).has(name));
}
