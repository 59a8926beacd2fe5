/** Whether findings are right on a real device: a predicted gain against the measured one, and false alarms. */

import { spawn } from "node:child_process";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import { formatPercent } from "../src/base/quantities.js";
import { cli, type Figure, inTurns, node, reportOf } from "./measure.js";

function recordPairs(directory: string, ...options: string[]) {
  const trace = join(directory, "pairs.kct");
  const args = ["--groups", 32, "--arg", "f32[8192]=random", "--arg", "f32[2048]=zeros", "--repeat", 9];
  node(cli, "run", join(root, "examples/pairs.comp"), ...args, ...options, "-o", trace);
  return reportOf(trace).kernels[0];
}

export function predictedGain(directory: string): Figure[] {
  let predicted = Number.NaN;
  const [before, after, share] = inTurns(
    7,
    () => {
      const { launchNs, findings } = recordPairs(directory);
      predicted = findings.find(({ code }) => code === "imbalance")?.share ?? 0;
      return launchNs?.median ?? Number.NaN;
    },
    () => recordPairs(directory, "-D", "BALANCED=1").launchNs?.median ?? Number.NaN,
    () => predicted,
  );
  const measured = 1 - after / before;
  const error = Math.abs(share / measured - 1);
  return [
    {
      what: "the gain that `imbalance` predicts for pairs.comp, against that of balancing it",
      measured: `${formatPercent(error)} off (${formatPercent(share)} and ${formatPercent(measured)})`,
      target: "≤ 15%",
      isMet: error <= 0.15,
    },
  ];
}

export function falseAlarms(directory: string): Figure[] {
  const recordings = 20;
  // Signal 0 only asks whether this process lives, so the loop ends with it.
  const spin = "for (;;) process.kill(process.ppid, 0);";
  const busy = spawn(process.execPath, ["-e", spin], { stdio: "ignore" });
  try {
    const alarms = Array.from({ length: recordings }, () =>
      recordPairs(directory, "-D", "BALANCED=1"),
    ).filter(({ findings }) => findings.some(({ code }) => code === "imbalance" || code === "tail")).length;
    const what = "recordings of an even kernel, beside a busy core, with `imbalance` or `tail`";
    return [{ what, measured: `${alarms} of ${recordings}`, target: "≤ 1", isMet: alarms <= 1 }];
  } finally {
    busy.kill();
  }
}
