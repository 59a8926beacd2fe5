/** Decides which sites of one kernel are timed, and with which probes. */

import { siteChoiceOf } from "../../planner/choice.js";
import { planProbes } from "../../planner/plan.js";
import { hasLeader, hasPieces, type OpenclPlan, withPartedSites } from "../common/parted.js";
import { describeOddity } from "../common/pocl.js";
import type { ProgramSettings } from "../common/program.js";
import { BranchBudget } from "./branch-budget.js";
import type { ProgramFlow } from "./flow.js";
import { mayYield, noPauses, type Pauses, pausesIn } from "./pauses.js";
import { oddityOf, oldOddityOf, type Pocl } from "./pocl.js";
import { hasStaticVariables, reachOf } from "./reach.js";
import type { Routine } from "./read.js";
import type { Flow, Spot } from "./spots.js";
import { Uniformity } from "./uniformity.js";

export interface KernelPlan extends OpenclPlan<Spot> {
  readonly flow: Flow;
  readonly hasOwnBarriers: boolean;
  readonly pauses: Pauses;
}

const noRoom = "it begins or ends where C has no room for a probe, as on the way into a case";

/** A string is the reason for which the kernel must stay as it is. */
export function planKernel(
  flows: ProgramFlow,
  routine: Routine,
  settings: ProgramSettings,
  pocl: Pocl | undefined,
): KernelPlan | string {
  const { program } = flows;
  if ("fault" in routine.reading) return routine.reading.fault;
  const flow = flows.of(routine) as Flow;
  if (hasStaticVariables(flow))
    return "it has a static variable, which a copy with probes could not share with one without";
  const isCpu = settings.stream === "work_group";
  let known: Uniformity | undefined;
  const uniformity = () => (known ??= new Uniformity(program, flow));
  const refusal = isCpu && uniformity().refusalOfLastBarrier;
  if (refusal) return refusal;

  const { barred, problems, notes } = reachOf(flows, flow);
  const hasOwnBarriers = mayYield(program, routine.name);
  const isOld = isCpu && pocl === "old";
  const oddity = isCpu && pocl ? oddityOf(flows, flow) : undefined;
  const oldOddity = isOld && !oddity ? oldOddityOf(flows, flow, uniformity()) : undefined;
  const obstacle = oddity ?? (hasOwnBarriers ? oldOddity : undefined);
  const refusalAt = (spot: Spot) =>
    barred.get(spot.block.flow.routine) ??
    (obstacle && describeOddity(obstacle)) ??
    (spot.kind === "nowhere" ? noRoom : undefined);
  const planned = planProbes([flow], settings.choice ?? siteChoiceOf({}), new Map(), ({ at }) =>
    refusalAt(at),
  );

  const isTogether = (spot: Spot) => !oldOddity && !refusalAt(spot) && uniformity().isTogetherAt(spot);
  const budget = isOld ? new BranchBudget(flow, uniformity(), isTogether) : undefined;
  const plan = withPartedSites(planned, settings, ({ at }) => isTogether(at) && (budget?.spend(at) ?? true));
  const hidesBarriers = isOld && (hasOwnBarriers || hasLeader(plan));
  return {
    ...plan,
    flow,
    hasOwnBarriers,
    pauses: hasPieces(settings, plan)
      ? pausesIn(program, flow, barred, (block) => hidesBarriers && uniformity().mayBranchTogether(block))
      : noPauses,
    problems: [...problems, ...plan.problems],
    notes: [...plan.notes, ...notes],
  };
}
