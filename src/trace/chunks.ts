/** Cuts a trace into chunks, and checks their checksums. */

import { readSync } from "node:fs";
import { KclockError } from "../base/diagnostic.js";
import { accessing } from "../base/files.js";
import { checksum } from "./checksum.js";
import { ChunkHeader, chunkLimitBytes, fileHeaderBytes, formatVersion, magic } from "./format.js";

export interface Chunk {
  readonly type: string;
  /** Where it begins and ends in the file. */
  readonly offset: number;
  readonly end: number;
  readonly json: string;
  /** Valid until the next chunk is asked for. */
  readonly words: Uint32Array;
}

/** It returns how many bytes follow the last whole chunk. */
export type Chunks = Generator<Chunk, number, undefined>;

export function damaged(file: string, byteOffset: number, what: string): KclockError {
  return new KclockError({
    code: "trace-damaged",
    message: `the trace is damaged: ${what}`,
    place: { file, byteOffset },
    help: `copy or record it again; or keep what comes before with \`head -c ${byteOffset} TRACE > start.kct\``,
  });
}

/** It reads in sequence, so a pipe will do. */
export function* readChunks(file: string, descriptor: number): Chunks {
  const read = (target: Uint8Array) => fill(file, descriptor, target);
  const start = Buffer.alloc(fileHeaderBytes);
  const startBytes = read(start);
  checkStart(file, start.subarray(0, startBytes));
  if (startBytes < start.length) return startBytes;

  // One buffer serves all chunks, so that memory follows the largest launch alone.
  let buffer = new Uint8Array(0);
  const header = Buffer.alloc(ChunkHeader.size);
  for (let offset = fileHeaderBytes; ; ) {
    const verify = (bytes: Uint8Array, field: number) => {
      if (checksum(bytes) !== header.readUInt32LE(field))
        throw damaged(file, offset, "a chunk fails its checksum");
    };
    const headerBytes = read(header);
    if (headerBytes < header.length) return headerBytes;
    verify(header.subarray(0, ChunkHeader.headerChecksum), ChunkHeader.headerChecksum);
    const jsonBytes = header.readUInt32LE(ChunkHeader.jsonBytes);
    const size = jsonBytes + header.readUInt32LE(ChunkHeader.recordBytes);
    if (jsonBytes % 4 || size % 4 || jsonBytes >= 2 ** 28 || size >= chunkLimitBytes) {
      throw damaged(file, offset, "a chunk's size is impossible");
    }
    if (size > buffer.length) buffer = new Uint8Array(Math.ceil(1.25 * size));
    const body = buffer.subarray(0, size);
    const bodyBytes = read(body);
    if (bodyBytes < size) return header.length + bodyBytes;
    verify(body.subarray(0, jsonBytes), ChunkHeader.jsonChecksum);
    verify(body.subarray(jsonBytes), ChunkHeader.recordChecksum);

    const end = offset + header.length + size;
    const json = Buffer.from(body.buffer, body.byteOffset, jsonBytes).toString();
    const words = new Uint32Array(body.buffer, body.byteOffset + jsonBytes, (size - jsonBytes) / 4);
    yield { type: header.toString("latin1", 0, 4), offset, end, json, words };
    offset = end;
  }
}

/** `start` is as much of the file's header as there is. */
function checkStart(file: string, start: Buffer): void {
  const shown = Math.min(start.length, magic.length);
  if (shown === 0 || !start.subarray(0, shown).equals(magic.subarray(0, shown))) {
    throw new KclockError({
      code: "not-a-trace",
      message: shown === 0 ? "the file is empty" : "not a kclock trace: the magic number is missing",
      place: { file, byteOffset: 0 },
      help: "give a .kct file that `kclock record` or `kclock run` wrote, copied in binary mode",
    });
  }
  const version = start.length === fileHeaderBytes ? start.readUInt32LE(magic.length) : formatVersion;
  if (version >= 1 && version <= formatVersion) return;
  throw new KclockError({
    code: "trace-version",
    message: `the trace has format version ${version}, and this kclock reads up to version ${formatVersion}`,
    place: { file, byteOffset: magic.length },
    help: "upgrade kclock; if it is the one that wrote the trace, the file is damaged",
  });
}

/** Fills `target`, unless the file ends first. Gives how many bytes it got. */
function fill(file: string, descriptor: number, target: Uint8Array): number {
  return accessing(file, "read the trace", () => {
    let length = 0;
    for (let got = -1; got !== 0 && length < target.length; length += got)
      got = readSync(descriptor, target, length, target.length - length, null);
    return length;
  });
}
