/** What a kernel is called, by its code and by the program. */

import type { Use } from "./channel/messages/shared.js";

export interface KernelNames {
  /** The best short name. */
  readonly name: string;
  /** What that was cut from, such as a template with all its arguments. `-k` matches it too. */
  readonly fullName?: string | undefined;
}

export interface NamesInCode extends KernelNames {
  /** What tells it from the other kernels of its module. Absent if it is only the usual `main`. */
  readonly entry?: string | undefined;
}

/** Dawn puts this before the label that a program gives an object. */
const dawnPrefix = /^(DawnDbg=\w+;)?Dawn_(ShaderModule|ComputePipeline)_(?=.)/;

/** A name that the program has given is better than any in the code. */
export function namesAt({ debugName, moduleName }: Use, { name, fullName, entry }: NamesInCode): KernelNames {
  const given = debugName || moduleName;
  if (!given) return { name, fullName: fullName === name ? undefined : fullName };
  const label = given.replace(dawnPrefix, "");
  const short = debugName || !entry || entry === label ? label : `${label}:${entry}`;
  return { name: short, fullName: given === short ? undefined : given };
}
