/** What is known about a device and its clocks. An unknown value is null. */

import * as v from "valibot";

/** No clock is near these bounds, and within them no time that is made of a few such numbers overflows. */
const positive = v.nullable(v.pipe(v.number(), v.minValue(2 ** -64), v.maxValue(2 ** 64)));

export const ClockScopeSchema = v.picklist(["sub_group", "work_group", "device"]);

/** Who may compare two readings. */
export type ClockScope = v.InferOutput<typeof ClockScopeSchema>;

const ClockSchema = v.object({
  scope: ClockScopeSchema,
  widthBits: v.nullable(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(64))),
  /**
   * `wrap`: it was seen to wrap there. `high-word`: its high word is in use, and no wrap is near enough to
   * wait for. `guarantee`: neither was seen, so only the 32 bits that every API promises are used. `table`: it is
   * the width that the table of targets gives the processor.
   */
  widthFrom: v.nullable(v.picklist(["wrap", "high-word", "guarantee", "table"])),
  hertz: positive,
  hertzFrom: v.nullable(v.picklist(["measured", "queried"])),
  /** The smallest amount by which a reading changes. */
  stepTicks: positive,
  stepNs: positive,
  readNs: positive,
  /** Why the clock must not be used. */
  refusal: v.nullable(v.string()),
});

export type Clock = v.InferOutput<typeof ClockSchema>;

const ticks = v.pipe(v.number(), v.minValue(0), v.maxValue(2 ** 64));

/** One visit to an empty zone: what the zone itself shows, and what it adds to the zone around it. */
const VisitCostSchema = v.object({ insideTicks: ticks, wholeTicks: ticks });

const ProbeCostSchema = v.object({
  /** By whether the lanes of a visit are sure to leave it together. */
  together: VisitCostSchema,
  apart: VisitCostSchema,
  /** What a zone costs in a branch that no lane takes. */
  untakenTicks: ticks,
});

export type ProbeCost = v.InferOutput<typeof ProbeCostSchema>;

export const DeviceSchema = v.object({
  name: v.string(),
  api: v.string(),
  driver: v.string(),
  isCpu: v.boolean(),
  /** How many SMs, CUs or threads run its work-groups, where that is known. */
  units: v.nullish(v.pipe(v.number(), v.safeInteger(), v.minValue(1))),
  /** The length of a tick of the API's own timestamps, as the driver states it. */
  anchorTickNs: positive,
  clocks: v.array(ClockSchema),
  /** In ticks of the clock with that scope. Absent before calibration, and null where it cannot be measured. */
  probeCost: v.nullish(
    v.object({ scope: ClockScopeSchema, summary: ProbeCostSchema, timeline: ProbeCostSchema }),
  ),
});

export type Device = v.InferOutput<typeof DeviceSchema>;

/** A clock that a driver says it has. */
export function claimedClock(scope: ClockScope): Clock {
  return {
    scope,
    widthBits: null,
    widthFrom: null,
    hertz: null,
    hertzFrom: null,
    stepTicks: null,
    stepNs: null,
    readNs: null,
    refusal: null,
  };
}

/** No API has a clock whose result is narrower. A counter can be, which only calibration finds. */
export const guaranteedBits = 32;
