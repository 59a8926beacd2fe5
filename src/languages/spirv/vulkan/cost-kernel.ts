/** The trials of `planner/cost.ts` as a kernel. It has no bindings: all that it has to say is in its records. */

import {
  loopNode,
  type Trial,
  trialNodes,
  trials,
  turnsPerTrial,
  visitedNode,
} from "../../../planner/cost.js";
import type { ProbeSettings } from "../../../planner/settings.js";
import type { Code } from "../core/code.js";
import { BuiltIn } from "../core/grammar.generated.js";
import { blankKernel, finishKernel } from "./blank.js";
import { BuiltIns } from "./built-ins.js";
import type { BufferBinding } from "./device-memory.js";
import { StreamProbes } from "./stream-probes.js";

/** Fills a sub-group on every known device. */
export const costKernelLanes = 64;

export function costKernel(settings: ProbeSettings, binding: BufferBinding): Uint8Array {
  const declare = blankKernel();
  const builtIns = new BuiltIns(declare, { interfaceIds: [] });
  const stream = new StreamProbes(declare, trialNodes, settings, binding);
  const zone = (code: Code, node: number, endsTogether: boolean, body = () => {}) => {
    const timer = { nodes: [node], endsTogether, hasPayload: false };
    stream.zones?.call(code, { timer, action: "begin" });
    body();
    stream.zones?.call(code, { timer, action: "end" });
  };

  const main = declare.procedure((code) => {
    // The launch has one work-group, which the compiler cannot know. So it keeps the loops and the branch.
    const [zero] = builtIns.triple(code, BuiltIn.WorkgroupId);
    const lane = builtIns.scalar(code, BuiltIn.LocalInvocationIndex);
    const turn = (trial: Trial) => {
      const visit = () => zone(code, visitedNode(trial), trial !== "apart");
      if (trial === "untaken") code.when(code.less(lane, zero), visit);
      else if (trial !== "bare") visit();
    };
    for (const trial of trials) {
      zone(code, loopNode(trial), true, () => code.repeat(code.add(zero, turnsPerTrial), () => turn(trial)));
    }
  });
  const wrapper = stream.wrap(main, builtIns);
  return finishKernel(declare, wrapper, costKernelLanes, builtIns.added);
}
