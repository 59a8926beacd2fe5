/** The clock of zones: the low word of the cycle counter, of which fewer bits may count. */

import type { ProbeSettings } from "../../../planner/settings.js";
import { spirvScopes } from "../core/clock-scopes.js";
import type { Code, Value, Variable } from "../core/code.js";

export class ZoneClock {
  constructor(
    private readonly settings: ProbeSettings,
    private readonly entryCycles: Variable,
  ) {}

  now(code: Code): Value {
    return code.readClock(spirvScopes[this.settings.clocks.cycle]).low;
  }

  sinceEntry(code: Code, reading: Value): Value {
    return this.elapsed(code, code.load(this.entryCycles), reading);
  }

  elapsed(code: Code, from: Value, to: Value): Value {
    const difference = code.subtract(to, from);
    const { cycleBits } = this.settings;
    return cycleBits < 32 ? code.bitAnd(difference, 2 ** cycleBits - 1) : difference;
  }
}
