/** Whether a shader could give other results if its sub-groups had another width. */

import { Capability, Op } from "../core/grammar.generated.js";
import type { SpirvModule } from "../core/module.js";

const names = Object.entries(Capability);

/**
 * A shader needs a capability for every operation on a sub-group, every built-in about one, and every matrix that
 * one shares. A capability that is newer than our grammar may be of that kind too.
 */
export function usesSubGroups(module: SpirvModule): boolean {
  return module.all(Op.Capability).some((declared) => {
    const name = names.find(([, value]) => value === declared.word(1))?.[0];
    return name === undefined || /^Group|Subgroup|Cooperative|Quad/.test(name);
  });
}
