/** The benchmarks of the CUDA capture that need no GPU: how fast records are sorted, and what no driver costs. */

import { CudaSorter } from "../src/capture/backends/cuda/sorter.js";
import { Certainty, Route } from "../src/capture/channel/messages/enumerations.js";
import type { Extent } from "../src/capture/launches/sorter.js";
import { findDriver } from "../src/launchers/cuda/driver.js";
import { lineWords, Stamp } from "../src/records/cuda-buffer.js";
import { RecordKind, Stream, slotWords, tagOf } from "../src/records/layout.js";
import { type Figure, inTurns, milliseconds } from "./measure.js";

const [launches, blocks, warps] = [16, 4096, 8];
const streamSlots = Stream.id / slotWords;
const messageBytes = 1 << 20;

function linesOf(isReplay: boolean): Uint8Array {
  const words = new Uint32Array(launches * blocks * warps * lineWords);
  for (let line = 0, at = 0; at < words.length; line++, at += lineWords) {
    words[at] = tagOf(RecordKind.stream, 0, streamSlots);
    words[at + Stream.group] = Math.floor(line / warps) % blocks;
    words[at + Stream.subGroup] = line % warps;
    words[at + Stream.steadyEntry] = line;
    words[at + Stream.steadyExit] = line + 1;
    words[at + Stream.id + Stamp.gridId] = isReplay ? 0 : Math.floor(line / warps / blocks);
    words.set([blocks, 1, 1], at + Stream.id + Stamp.grid);
  }
  return new Uint8Array(words.buffer);
}

function sort(lines: Uint8Array, isReplay: boolean): void {
  const sorter = new CudaSorter<Extent>();
  const launch = { kernel: 0, base: [0, 0, 0], grid: [blocks, 1, 1], begin: 0, end: 0, streamSlots };
  const route = isReplay ? Route.graph : Route.direct;
  for (let sequence = 0n; sequence < launches; sequence++) {
    const cuda = { sequence, threads: 32 * warps, hasProbes: true, route, certainty: Certainty.sure };
    sorter.announce(
      { ...launch, everyGroup: 1, isWanted: true, hasGaps: false, plain: false },
      { submittedAt: 0n, wasSwitched: false, cuda },
    );
  }
  for (let at = 0; at < lines.length; at += messageBytes)
    sorter.receive(0, lines.subarray(at, at + messageBytes));
  const sorted = sorter.release({ position: 0, isQuiet: true, hasOverflowed: false });
  const sizes = [...sorted].map(({ records }) => records.streams.length);
  if (sizes.some((size) => size !== blocks * warps * Stream.id))
    throw new Error("the records were sorted wrongly");
}

export function cudaCapture(): Figure[] {
  const sorting = [false, true].map((isReplay) => {
    const lines = linesOf(isReplay);
    const [ms] = inTurns(
      5,
      milliseconds(() => sort(lines, isReplay)),
    );
    const rate = (launches * blocks * warps) / ms / 1000;
    const what = `CUDA records sorted into ${isReplay ? "replays of a graph" : "launches"}`;
    return { what, measured: `${rate.toFixed(1)} M warps/s`, target: "≥ 1 M warps/s", isMet: rate >= 1 };
  });
  const [searchMs] = inTurns(
    21,
    milliseconds(() => findDriver(process.env)),
  );
  const search = { what: "looking for NVIDIA's driver", measured: `${searchMs.toFixed(2)} ms` };
  return [...sorting, { ...search, target: "≤ 2 ms", isMet: searchMs <= 2 }];
}
