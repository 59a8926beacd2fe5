import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Compiling } from "../../src/capture/compiling.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

/** Plays compiles and the pauses after them, in milliseconds, and gives each line that was shown. */
function shownFor(...compiles) {
  const shown = [];
  const compiling = new Compiling((activity) => activity !== shown.at(-1) && shown.push(activity));
  for (const [ms, pauseMs] of compiles) {
    compiling.change(1);
    vi.advanceTimersByTime(ms);
    compiling.change(-1);
    vi.advanceTimersByTime(pauseMs);
  }
  return shown;
}

const linesFor = (...seconds) => [
  ...seconds.map((time) => `Compiling kernels with probes, for ${time} s`),
  null,
];

test("a long compile is shown while it lasts, and no longer", () => {
  expect(shownFor([4000, 0])).toEqual(linesFor(2, 3, 4));
});

test("so are short ones, once many have come in a row", () => {
  expect(shownFor(...Array(6).fill([400, 50]))).toEqual([...linesFor(2), ...linesFor(2)]);
});

test.for([
  ["quick ones in a row", [5, 400]],
  ["slower ones that come now and then", [1400, 2100]],
])("%s leave the program's terminal alone", ([, compile]) => {
  expect(shownFor(...Array(20).fill(compile))).toEqual([]);
});
