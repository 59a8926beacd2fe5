/** The device code of a zone that overlaps others. `planner/overlaps.ts` explains it. */

import { Part, unknownTotal } from "../../../records/layout.js";
import type { Code, Declarations, Value, Variable } from "../core/code.js";
import { Op } from "../core/grammar.generated.js";
import type { ZoneClock } from "./zone-clock.js";
import type { HeldPayload, ZoneRecords } from "./zone-records.js";

/** One lane's share of a node's sums. */
export interface Counters {
  readonly count: Variable;
  readonly total: Variable;
}

export interface Timeline {
  readonly records: ZoneRecords;
  readonly lane: Variable;
}

export class OverlapProbes {
  /** How many visits this lane holds open, and the most that it ever did. */
  private readonly held: Variable;
  private readonly mostHeld: Variable;

  constructor(
    declare: Declarations,
    private readonly node: number,
    private readonly counters: Counters,
    private readonly clock: ZoneClock,
    private readonly timeline: Timeline | undefined,
  ) {
    this.held = declare.variable(0);
    this.mostHeld = declare.variable(0);
  }

  open(code: Code, payload: HeldPayload | undefined): void {
    const elected = code.elect();
    const visits = code.select(elected, 1, 0);
    code.increase(this.counters.count, visits);
    code.increase(this.held, visits);
    code.store(this.mostHeld, code.max(code.load(this.mostHeld), code.load(this.held)));
    const time = this.clock.sinceEntry(code, this.clock.now(code));
    code.increase(this.counters.total, code.select(elected, code.subtract(0, time), 0));
    this.record(code, elected, Part.opening, time, payload);
  }

  close(code: Code): void {
    const time = this.clock.sinceEntry(code, this.clock.now(code));
    this.endVisits(code, code.min(code.load(this.held), 1), time);
  }

  /** Ends what is still open, and gives the sub-group's total. */
  leave(code: Code, life: Value): Value {
    this.endVisits(code, code.load(this.held), life);
    // Visits that run side by side can add up to more than a word holds, however short the stream's life.
    const sideBySide = code.max(code.sumOverLanes(code.load(this.mostHeld)), 1);
    const fits = code.not(code.less(code.apply(Op.UDiv, life.type, unknownTotal, sideBySide), life));
    return code.select(fits, code.sumOverLanes(code.load(this.counters.total)), unknownTotal);
  }

  private endVisits(code: Code, visits: Value, time: Value): void {
    code.store(this.held, code.subtract(code.load(this.held), visits));
    code.increase(this.counters.total, code.multiply(visits, time));
    this.record(code, code.less(0, visits), Part.closing, time);
  }

  private record(code: Code, isWriter: Value, part: number, begin: Value, payload?: HeldPayload): void {
    const { timeline, node } = this;
    timeline?.records.write(code, isWriter, { part, node, begin, end: code.load(timeline.lane), payload });
  }
}
