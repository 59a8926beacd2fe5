/** Reads a trace chunk by chunk through one reused buffer, so memory follows the largest launch alone. */

import * as fs from "node:fs";
import * as v from "valibot";
import type { Device } from "../clocks/clock.js";
import { KclockError } from "../diagnostic.js";
import { accessing } from "../files.js";
import { streamWords, Zone } from "../probes/layout.js";
import { ChunkHeader, crc32, fileHeaderBytes, formatVersion, magic } from "./format.js";
import {
  type ChunkContent,
  type ChunkType,
  chunkSchemas,
  type Kernel,
  type Launch,
  type Note,
  type Records,
  type Skipped,
} from "./schema.js";

export type TraceEvent =
  | { type: "program"; command: string[] }
  | { type: "device"; device: Device }
  /** The records are valid until the next event is asked for. */
  | { type: "launch"; device: Device; kernel: Kernel; launch: Launch; records: Records; endByte: number }
  | { type: "skipped"; skipped: Skipped }
  | { type: "note"; note: Note }
  /** Always last. `isComplete` is false if the recording never wrote its closing chunk. */
  | { type: "end"; isComplete: boolean; unmatched: number; truncatedBytes: number };

interface Chunk {
  readonly type: string;
  readonly offset: number;
  readonly json: Buffer;
  readonly words: Uint32Array;
}

export function* readTrace(file: string): Generator<TraceEvent, void, undefined> {
  const help = "give the path of a trace, or make one with `kclock record`";
  const descriptor = accessing(file, "read the trace", () => fs.openSync(file, "r"), { help });
  try {
    const source = new ChunkSource(file, descriptor);
    yield* interpret(source);
  } finally {
    fs.closeSync(descriptor);
  }
}

function* interpret(source: ChunkSource): Generator<TraceEvent, void, undefined> {
  const devices: Device[] = [];
  const kernels: Kernel[] = [];
  let done: ChunkContent<"DONE"> | undefined;
  for (let chunk = source.next(); chunk; chunk = source.next()) {
    switch (chunk.type) {
      case "PROG":
        yield { type: "program", command: source.parse("PROG", chunk).command };
        break;
      case "DEVC":
        devices.push(source.parse("DEVC", chunk));
        yield { type: "device", device: devices[devices.length - 1] };
        break;
      case "KERN": {
        const kernel = source.parse("KERN", chunk);
        if (kernel.device >= devices.length) throw source.damaged(chunk.offset, "a kernel names no device");
        kernels.push(kernel);
        break;
      }
      case "LNCH": {
        const launch = source.parse("LNCH", chunk);
        const kernel = kernels.at(launch.kernel);
        if (!kernel) throw source.damaged(chunk.offset, "a launch names no kernel");
        const split = launch.streams * streamWords(kernel.nodes.length);
        if (split + launch.zones * Zone.words !== chunk.words.length) {
          throw source.damaged(chunk.offset, "a launch's records do not match its counts");
        }
        const records = { streams: chunk.words.subarray(0, split), zones: chunk.words.subarray(split) };
        yield {
          type: "launch",
          device: devices[kernel.device],
          kernel,
          launch,
          records,
          endByte: source.offset,
        };
        break;
      }
      case "SKIP":
        yield { type: "skipped", skipped: source.parse("SKIP", chunk) };
        break;
      case "NOTE":
        yield { type: "note", note: source.parse("NOTE", chunk) };
        break;
      case "DONE":
        done = source.parse("DONE", chunk);
        break;
      // Any other chunk is an addition that a reader may pass over.
    }
  }
  const { truncatedBytes } = source;
  yield { type: "end", isComplete: done !== undefined, unmatched: done?.unmatched ?? 0, truncatedBytes };
}

class ChunkSource {
  /** Of the next chunk. */
  offset = 0;
  truncatedBytes = 0;
  private readonly header = Buffer.alloc(ChunkHeader.size);
  private body = Buffer.alloc(1 << 16);
  private isCutOff = false;

  constructor(
    private readonly file: string,
    private readonly descriptor: number,
  ) {
    const header = Buffer.alloc(fileHeaderBytes);
    const length = this.read(header);
    const shown = Math.min(length, magic.length);
    if (length === 0 || !header.subarray(0, shown).equals(magic.subarray(0, shown))) {
      throw new KclockError({
        code: "not-a-trace",
        message: length === 0 ? "the file is empty" : "not a kclock trace: the magic number is missing",
        place: { file, byteOffset: 0 },
        help: "give a .kct file that `kclock record` or `kclock run` wrote, copied in binary mode",
      });
    }
    if (length < header.length) this.cutOff(length);
    else this.checkVersion(header.readUInt32LE(magic.length));
    this.offset = length;
  }

  next(): Chunk | undefined {
    if (this.isCutOff) return undefined;
    const { header, offset } = this;
    const headerLength = this.read(header);
    if (headerLength < header.length) return this.cutOff(headerLength);
    if (crc32([header.subarray(0, ChunkHeader.headerCrc)]) !== header.readUInt32LE(ChunkHeader.headerCrc)) {
      throw this.damaged(offset, "a chunk's header fails its checksum");
    }
    const jsonBytes = header.readUInt32LE(ChunkHeader.jsonBytes);
    const size = jsonBytes + header.readUInt32LE(ChunkHeader.recordBytes);
    if (jsonBytes % 4 || size % 4 || size >= 2 ** 31)
      throw this.damaged(offset, "a chunk's size is impossible");
    if (size > this.body.length) this.body = Buffer.alloc(Math.min(Math.ceil(size * 1.25), 2 ** 31));
    const body = this.body.subarray(0, size);
    const bodyLength = this.read(body);
    if (bodyLength < size) return this.cutOff(header.length + bodyLength);
    if (crc32([body]) !== header.readUInt32LE(ChunkHeader.bodyCrc)) {
      throw this.damaged(offset, "a chunk fails its checksum");
    }
    this.offset += header.length + size;
    const words = new Uint32Array(body.buffer, body.byteOffset + jsonBytes, (size - jsonBytes) / 4);
    return { type: header.toString("latin1", 0, 4), offset, json: body.subarray(0, jsonBytes), words };
  }

  parse<Type extends ChunkType>(type: Type, { json, offset }: Chunk): ChunkContent<Type> {
    try {
      return v.parse(chunkSchemas[type], JSON.parse(json.toString()));
    } catch (error) {
      const field = v.isValiError(error) ? v.getDotPath(error.issues[0]) : null;
      const cause = `${field ? `${field}: ` : ""}${(error as Error).message}`;
      throw this.damaged(offset, `a ${type} chunk is not valid (${cause})`);
    }
  }

  damaged(byteOffset: number, what: string): KclockError {
    return new KclockError({
      code: "trace-damaged",
      message: `the trace is damaged: ${what}`,
      place: { file: this.file, byteOffset },
      help: `copy or record it again; or keep what comes before with \`head -c ${byteOffset} TRACE > start.kct\``,
    });
  }

  private checkVersion(version: number): void {
    if (version === formatVersion) return;
    throw new KclockError({
      code: "trace-version",
      message: `the trace has format version ${version}, and this kclock reads version ${formatVersion}`,
      place: { file: this.file, byteOffset: magic.length },
      help: "upgrade kclock; if it is the one that wrote the trace, the file is damaged",
    });
  }

  private cutOff(bytes: number): undefined {
    this.isCutOff = true;
    this.truncatedBytes = bytes;
  }

  /** Fills `target`, unless the file ends first. It reads in sequence, so a pipe will do. */
  private read(target: Uint8Array): number {
    return accessing(this.file, "read the trace", () => {
      let length = 0;
      for (let got = -1; got !== 0 && length < target.length; length += got) {
        got = fs.readSync(this.descriptor, target, length, target.length - length, null);
      }
      return length;
    });
  }
}
