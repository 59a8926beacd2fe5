import type { ClockScope } from "../../../clocks/clock.js";
import { clockScopes } from "../../../clocks/targets.js";
import { Scope } from "./grammar.generated.js";

/** The operand of `OpReadClockKHR` for each of our scopes. */
export const spirvScopes: Readonly<Record<ClockScope, number>> = {
  sub_group: Scope.Subgroup,
  work_group: Scope.Workgroup,
  device: Scope.Device,
};

/** Our name for an operand of `OpReadClockKHR`, if it is a scope that clocks have. */
export function clockScopeOf(operand: number): ClockScope | undefined {
  return clockScopes.find((scope) => spirvScopes[scope] === operand);
}

/** The specification's name for any operand, for messages. */
export function spirvScopeName(operand: number): string {
  return Object.entries(Scope).find(([, value]) => value === operand)?.[0] ?? String(operand);
}
