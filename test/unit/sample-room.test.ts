import { expect, test } from "vitest";
import { Analysis } from "../../src/analysis/analyse.ts";
import { SampleRoom } from "../../src/analysis/findings/sample-room.ts";
import { readTrace } from "../../src/trace/reader.ts";
import { writeTrace } from "../support/traces.ts";

/** Four work-groups at once, of which the last takes nine times as long as the others. */
function uneven(name, life, launches = 5) {
  const streams = [1, 1, 1, 9].map((multiple, group) => ({ group, exit: multiple * life }));
  return writeTrace({ name, launches: Array(launches).fill(streams) });
}

/** What is said of each kernel, with room for so many launches. */
function verdicts(launches, traces) {
  const analysis = new Analysis(undefined, undefined, new SampleRoom(4 * launches));
  for (const trace of traces) for (const event of readTrace(trace)) analysis.add(event, trace);
  const verdictOf = ({ code, confirmed }) => (confirmed ? code : `${code}?`);
  return Object.fromEntries(
    analysis.report().kernels.map(({ name, findings }) => [name, findings.map(verdictOf)]),
  );
}

test("kernels that fit are all replayed", () => {
  expect(verdicts(10, [uneven("a", 100), uneven("b", 100)])).toEqual({ a: ["imbalance"], b: ["imbalance"] });
});

test("a kernel that finds no room says so, and one that finds little is unconfirmed", () => {
  expect(verdicts(7, [uneven("a", 100), uneven("b", 100), uneven("c", 100)])).toEqual({
    a: ["imbalance"],
    b: ["imbalance?"],
    c: ["not-replayed"],
  });
});

test("a costlier kernel takes the room of a cheaper one, whichever comes first", () => {
  const traces = [uneven("cheap", 100), uneven("costly", 10_000)];
  for (const order of [traces, traces.toReversed()])
    expect(verdicts(5, order)).toEqual({ cheap: ["not-replayed"], costly: ["imbalance"] });
});

test("a grid that is larger than the room is still confirmed", () => {
  expect(verdicts(0, [uneven("huge", 100)])).toEqual({ huge: ["imbalance"] });
});
