/** The devices' clocks, and how each figure was come by. */

import { formatHertz, formatNs } from "../../src/base/quantities.js";
import type { Clock, Device } from "../../src/clocks/clock.js";
import { timeInEither, unknown } from "../format.js";
import { page } from "../state.js";
import { Card, type Column, Table, useFirst } from "./parts.js";

const rateOrigins = { measured: "The rate was measured.", queried: "The rate is as the driver states it." };

function originOf({ refusal, hertz, hertzFrom, widthBits, widthFrom }: Clock): string {
  if (refusal) return `Refused: ${refusal}`;
  const period = hertz && widthBits ? `, every ${formatNs((2 ** widthBits * 1e9) / hertz)}` : "";
  const widthOrigins = {
    wrap: `It was seen to wrap${period}.`,
    "high-word": "Its high word was seen in use.",
    guarantee: "No wrap was seen, so only the bits that every API promises are used.",
    table: "The width is that of this processor's counter.",
  };
  const rate = hertz ? hertzFrom && rateOrigins[hertzFrom] : "The rate is unknown.";
  return [rate, widthFrom && widthOrigins[widthFrom]].filter(Boolean).join(" ");
}

const columns: Column<Clock>[] = [
  { heading: "Scope", hint: "Who may compare two readings", isText: true, value: ({ scope }) => scope },
  {
    heading: "Width",
    value: ({ widthBits }) => widthBits,
    cell: ({ widthBits, widthFrom }) =>
      widthBits ? `${widthFrom === "guarantee" ? "≥ " : ""}${widthBits} bits` : unknown,
  },
  {
    heading: "Rate",
    value: ({ hertz }) => hertz,
    cell: ({ hertz }) => (hertz ? formatHertz(hertz) : unknown),
  },
  {
    heading: "Step",
    hint: "The smallest change between two readings",
    value: ({ stepNs }) => stepNs,
    cell: ({ stepNs, stepTicks }) => timeInEither(stepNs, stepTicks),
  },
  {
    heading: "Read",
    hint: "What one reading costs",
    value: ({ readNs }) => readNs,
    cell: ({ readNs }) => timeInEither(readNs),
  },
  { heading: "How it is known", isText: true, value: originOf },
];

function probeCostOf({ probeCost, clocks }: Device): string {
  if (!probeCost) return "The cost of probes was not measured, so times include it.";
  const hertz = clocks.find(({ scope }) => scope === probeCost.scope)?.hertz;
  const [summary, timeline] = [probeCost.summary, probeCost.timeline].map(({ together: { wholeTicks } }) =>
    timeInEither(hertz ? (wholeTicks * 1e9) / hertz : null, wholeTicks),
  );
  return `A visit to an empty zone was measured at ${summary}, and ${timeline} with --timeline. Net times are without it.`;
}

export function Clocks() {
  const [devices, more] = useFirst(page.report.devices, 4);
  if (devices.length === 0) return null;
  return (
    <section id="clocks" class="stack" aria-label="Clocks">
      <h2>Clocks</h2>
      {devices.map((device, index) => (
        <Card
          id={`device-${index}`}
          title={(page.report.devices.length > 1 ? `Device ${index}: ` : "") + device.name}
          aside={[device.api, device.driver, device.isCpu && "runs on the CPU"].filter(Boolean).join(", ")}
        >
          <Table name="clocks" columns={columns} rows={device.clocks} />
          <p class="aside">{probeCostOf(device)}</p>
        </Card>
      ))}
      {more}
    </section>
  );
}
