import type { ClockScope } from "../../clocks/clock.js";
import { Scope } from "./grammar.generated.js";

/** The operand of `OpReadClockKHR` for each of our scopes. */
export const spirvScopes: Readonly<Record<ClockScope, number>> = {
  sub_group: Scope.Subgroup,
  work_group: Scope.Workgroup,
  device: Scope.Device,
};
