/** Appends chunks to a trace. Nothing is buffered, so the file holds all that was written if we die. */

import * as fs from "node:fs";
import { accessing, draftOf } from "../files.js";
import { ChunkHeader, crc32, fileHeaderBytes, formatVersion, magic } from "./format.js";
import type { ChunkContent, ChunkType, Records } from "./schema.js";

/** A chunk as bytes, ready to be measured or written. It borrows the records' memory. */
export type EncodedChunk = readonly Uint8Array[];

export function encodeChunk<Type extends ChunkType>(
  type: Type,
  content: ChunkContent<Type>,
  records?: Records,
): EncodedChunk {
  const text = Buffer.from(JSON.stringify(content));
  // Padded with spaces, which JSON ignores, so that the records can be read in place as words.
  const json = Buffer.concat([text, Buffer.alloc(-text.length & 3, " ")]);
  const columns = records ? [records.streams, records.zones] : [];
  const bytes = columns.map((words) => new Uint8Array(words.buffer, words.byteOffset, words.byteLength));
  const header = Buffer.alloc(ChunkHeader.size);
  header.write(type, ChunkHeader.type, "latin1");
  header.writeUInt32LE(json.length, ChunkHeader.jsonBytes);
  header.writeUInt32LE(sizeOf(bytes), ChunkHeader.recordBytes);
  header.writeUInt32LE(crc32([json, ...bytes]), ChunkHeader.bodyCrc);
  header.writeUInt32LE(crc32([header.subarray(0, ChunkHeader.headerCrc)]), ChunkHeader.headerCrc);
  return [Buffer.concat([header, json]), ...bytes];
}

export function sizeOf(chunk: EncodedChunk): number {
  return chunk.reduce((size, part) => size + part.length, 0);
}

export class TraceWriter {
  bytes = 0;
  private readonly descriptor: number;
  /** Where the trace grows until `publish`. A device or a pipe is written directly. */
  private draft: string | undefined;

  /** Fails now if the trace cannot be written, but leaves an existing one in place until `publish`. */
  constructor(readonly file: string) {
    this.descriptor = accessing(file, "write the trace", () => {
      const existing = fs.statSync(file, { throwIfNoEntry: false });
      if (!existing || existing.isFile()) this.draft = draftOf(file);
      return fs.openSync(this.draft ?? file, "w");
    });
    const header = Buffer.alloc(fileHeaderBytes);
    header.writeUInt32LE(formatVersion, magic.copy(header));
    this.write([header]);
  }

  /** Gives the trace its name. A file that had the name becomes `FILE.old`. */
  publish(): void {
    const { draft, file } = this;
    if (draft === undefined) return;
    accessing(file, "replace the trace", () => {
      if (fs.existsSync(file)) fs.renameSync(file, `${file}.old`);
      fs.renameSync(draft, file);
    });
    this.draft = undefined;
  }

  write(chunk: EncodedChunk): void {
    accessing(
      this.file,
      "write the trace",
      () => {
        for (const part of chunk) fs.writeFileSync(this.descriptor, part);
      },
      { help: "make room on the disk, or choose another file with -o" },
    );
    this.bytes += sizeOf(chunk);
  }

  /** An unpublished trace is discarded. */
  close(): void {
    fs.closeSync(this.descriptor);
    if (this.draft !== undefined) fs.rmSync(this.draft, { force: true });
  }
}
