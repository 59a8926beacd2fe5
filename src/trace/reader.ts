/** A trace as a sequence of events. */

import * as fs from "node:fs";
import * as v from "valibot";
import { accessing } from "../base/files.js";
import type { Device } from "../clocks/clock.js";
import { streamWords, Zone } from "../records/layout.js";
import { type Chunk, damaged, type ReadOptions, readChunks } from "./chunks.js";
import { contentOf } from "./json.js";
import type {
  ChunkContent,
  ChunkType,
  Comparison,
  Kernel,
  KernelChunk,
  Launch,
  Note,
  Program,
  Records,
  Skipped,
} from "./schema.js";
import { isLaterStage, lastOfEachSeries, widened } from "./series.js";
import { upgraded } from "./upgrade.js";

export type { ReadOptions };

export type TraceEvent =
  | ({ type: "program" } & Program)
  | { type: "device"; device: Device }
  /** The records are valid until the next event is asked for. */
  | { type: "launch"; device: Device; kernel: Kernel; launch: Launch; records: Records; endByte: number }
  | { type: "comparison"; kernel: Kernel; comparison: Comparison }
  | { type: "skipped"; skipped: Skipped }
  | { type: "note"; note: Note }
  /** Always last. `isComplete` is false if the recording never wrote its closing chunk. */
  | { type: "end"; isComplete: boolean; unmatched: number; dropped: number; truncatedBytes: number };

export type LaunchEvent = Extract<TraceEvent, { type: "launch" }>;

export function* readTrace(file: string, options: ReadOptions = {}): Generator<TraceEvent, void, undefined> {
  const help = "give the path of a trace, or make one with `kclock record`";
  const descriptor = accessing(file, "read the trace", () => fs.openSync(file, "r"), { help });
  const chunks = readChunks(file, descriptor, options);
  try {
    const interpreter = new Interpreter(file, descriptor);
    let next = chunks.next();
    for (; !next.done; next = chunks.next()) {
      const event = interpreter.eventOf(next.value);
      if (event) yield event;
    }
    const { done } = interpreter;
    yield {
      type: "end",
      isComplete: done !== undefined,
      unmatched: done?.unmatched ?? 0,
      dropped: done?.dropped ?? 0,
      truncatedBytes: next.value,
    };
  } finally {
    fs.closeSync(descriptor);
  }
}

class Interpreter {
  done: ChunkContent<"DONE"> | undefined;
  private readonly devices: Device[] = [];
  /** As its launches are given out, and how many nodes their records were written with. */
  private readonly kernels: { kernel: Kernel; nodeCount: number }[] = [];
  private lastOfSeries: Map<number, KernelChunk> | undefined;
  /** All stages of a series are given out as one object, by which others know them for one kernel. */
  private readonly kernelOfChunk = new Map<KernelChunk, Kernel>();

  constructor(
    private readonly file: string,
    private readonly descriptor: number,
  ) {}

  eventOf(chunk: Chunk): TraceEvent | undefined {
    switch (chunk.type) {
      case "PROG":
        return { type: "program", ...this.parse("PROG", chunk) };
      case "DEVC": {
        const device = this.parse("DEVC", chunk);
        this.devices.push(device);
        return { type: "device", device };
      }
      case "KERN":
        this.addKernel(chunk);
        return undefined;
      case "LNCH":
        return this.launchOf(chunk);
      case "PAIR": {
        const comparison = this.parse("PAIR", chunk);
        const kernel = this.kernels.at(comparison.kernel)?.kernel;
        if (!kernel) throw damaged(this.file, chunk.offset, "a comparison names no kernel");
        return { type: "comparison", kernel, comparison };
      }
      case "SKIP":
        return { type: "skipped", skipped: this.parse("SKIP", chunk) };
      case "NOTE":
        return { type: "note", note: this.parse("NOTE", chunk) };
      case "DONE":
        this.done = this.parse("DONE", chunk);
        return undefined;
      default:
        // An addition that a reader may pass over.
        return undefined;
    }
  }

  private addKernel(chunk: Chunk): void {
    const stage = this.parse("KERN", chunk);
    const device = this.devices.at(stage.device);
    if (!device) throw damaged(this.file, chunk.offset, "a kernel names no device");
    const last = this.grown(stage, chunk);
    const kernel = this.kernelOfChunk.get(last) ?? upgraded(last, device);
    this.kernelOfChunk.set(last, kernel);
    this.kernels.push({ kernel, nodeCount: stage.nodes.length });
  }

  private grown(kernel: KernelChunk, { offset }: Chunk): KernelChunk {
    if (kernel.series === undefined) return kernel;
    this.lastOfSeries ??= lastOfEachSeries(this.descriptor, offset);
    const last = this.lastOfSeries.get(kernel.series);
    return last && isLaterStage(last, kernel) ? last : kernel;
  }

  private launchOf(chunk: Chunk): LaunchEvent {
    const { words, offset, end } = chunk;
    const launch = this.parse("LNCH", chunk);
    const named = this.kernels.at(launch.kernel);
    if (!named) throw damaged(this.file, offset, "a launch names no kernel");
    const { kernel, nodeCount } = named;
    const split = launch.streams * streamWords(nodeCount);
    if (split + launch.zones * Zone.words !== words.length) {
      throw damaged(this.file, offset, "a launch's records do not match its counts");
    }
    const streams = widened(words.subarray(0, split), nodeCount, kernel.nodes.length);
    const records = { streams, zones: words.subarray(split) };
    return { type: "launch", device: this.devices[kernel.device], kernel, launch, records, endByte: end };
  }

  private parse<Type extends ChunkType>(type: Type, { json, offset }: Chunk): ChunkContent<Type> {
    try {
      return contentOf(type, json);
    } catch (error) {
      const field = v.isValiError(error) ? v.getDotPath(error.issues[0]) : null;
      const cause = `${field ? `${field}: ` : ""}${(error as Error).message}`;
      throw damaged(this.file, offset, `a ${type} chunk is not valid (${cause})`);
    }
  }
}
