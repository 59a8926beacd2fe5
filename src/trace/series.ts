/**
 * Kernels whose zones are found as they run have a chunk for each stage of their tree. A reader looks ahead for the
 * last, and widens the earlier launches to it, so that nothing after the reader meets a kernel that changes.
 */

import { fstatSync, readSync } from "node:fs";
import { RecordKind, Stream, slotWords, streamWords, tagOf } from "../records/layout.js";
import { checksum } from "./checksum.js";
import { ChunkHeader } from "./format.js";
import { contentOf } from "./json.js";
import type { KernelChunk } from "./schema.js";

/** The last kernel of each series from `offset` on. It stops at any damage, which the reader will come to itself. */
export function lastOfEachSeries(descriptor: number, offset: number): Map<number, KernelChunk> {
  const kernels = new Map<number, KernelChunk>();
  const stats = fstatSync(descriptor);
  const read = (at: number, length: number) => {
    const bytes = Buffer.alloc(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, at));
  };
  while (stats.isFile() && offset + ChunkHeader.size <= stats.size) {
    const header = read(offset, ChunkHeader.size);
    const field = (name: keyof typeof ChunkHeader) => header.readUInt32LE(ChunkHeader[name]);
    if (checksum(header.subarray(0, ChunkHeader.headerChecksum)) !== field("headerChecksum")) break;
    const jsonAt = offset + ChunkHeader.size;
    offset = jsonAt + field("jsonBytes") + field("recordBytes");
    if (header.toString("latin1", 0, 4) !== "KERN" || offset > stats.size) continue;
    const kernel = parsed(read(jsonAt, field("jsonBytes")), field("jsonChecksum"));
    if (!kernel) break;
    if (kernel.series !== undefined) kernels.set(kernel.series, kernel);
  }
  return kernels;
}

function parsed(json: Buffer, expectedChecksum: number): KernelChunk | undefined {
  try {
    return checksum(json) === expectedChecksum ? contentOf("KERN", json.toString()) : undefined;
  } catch {
    return undefined;
  }
}

export function isLaterStage(later: KernelChunk, earlier: KernelChunk): boolean {
  const start = JSON.stringify(later.nodes.slice(0, earlier.nodes.length));
  return later.device === earlier.device && start === JSON.stringify(earlier.nodes);
}

/** Stream records of a kernel with `from` nodes, as one with `to` nodes would have written them. */
export function widened(streams: Uint32Array, from: number, to: number): Uint32Array {
  const [narrow, wide] = [streamWords(from), streamWords(to)];
  if (narrow === wide) return streams;
  const words = new Uint32Array((streams.length / narrow) * wide);
  for (let index = 0; index * narrow < streams.length; index++) {
    words.set(streams.subarray(index * narrow, (index + 1) * narrow), index * wide);
    words[index * wide + Stream.tag] = tagOf(RecordKind.stream, 0, wide / slotWords);
    if (from === 0) words[index * wide + Stream.id] = index;
  }
  return words;
}
