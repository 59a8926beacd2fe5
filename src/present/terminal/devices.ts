import { formatHertz, formatNs } from "../../base/quantities.js";
import type { Clock, Device } from "../../clocks/clock.js";
import { type Colours, inert, table } from "./text.js";

const unknown = "?";

function clockRow({ scope, widthBits, widthFrom, hertz, stepNs, readNs, refusal }: Clock): string[] {
  if (refusal) return [scope, "", "", "", "", `refused: ${refusal}`];
  const wraps =
    widthFrom === "wrap" && widthBits && hertz
      ? `wraps every ${formatNs((2 ** widthBits * 1e9) / hertz)}`
      : "";
  return [
    scope,
    widthBits === null ? unknown : `${widthFrom === "guarantee" ? "≥ " : ""}${widthBits} bits`,
    hertz === null ? unknown : formatHertz(hertz),
    stepNs === null ? unknown : formatNs(stepNs),
    readNs === null ? unknown : formatNs(readNs),
    wraps,
  ];
}

export function formatDevice(device: Device & { refusal?: string | null }, colours: Colours): string[] {
  const about = [device.api, device.driver, device.isCpu ? "runs on the CPU" : ""].filter(Boolean).join(", ");
  const [heading, ...rows] = table("lrrrrl", [
    ["clock", "width", "rate", "step", "read"],
    ...device.clocks.map(clockRow),
  ]);
  const details = [
    ...(rows.length > 0 ? [colours.dim(heading), ...rows] : []),
    ...(rows.length === 0 && device.refusal === null
      ? ["its clock is found by trial: `kclock calibrate` does so"]
      : []),
    ...(device.refusal ? [colours.yellow(`cannot be profiled: ${inert(device.refusal)}`)] : []),
  ];
  return [
    `${colours.bold(inert(device.name))} ${colours.dim(`(${inert(about)})`)}`,
    ...details.map((line) => `  ${line}`),
  ];
}
