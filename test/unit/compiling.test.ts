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

test("a long compile is shown while it lasts", () => {
  expect(shownFor([4000, 1000])).toEqual(linesFor(2, 3, 4));
});

test("so are many short ones in a row", () => {
  expect(shownFor(...Array(20).fill([100, 50]), [0, 1000])).toEqual(linesFor(2, 3));
});

test("short ones that come now and then leave the program's terminal alone", () => {
  expect(shownFor(...Array(20).fill([900, 600]))).toEqual([]);
});
