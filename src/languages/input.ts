/** Reads the files that users name, each up to the limit for its kind. */

import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { extname } from "node:path";
import { KclockError } from "../base/diagnostic.js";
import { accessing, isSameFile } from "../base/files.js";
import { enforce, type Limit, limits } from "../base/limits.js";
import { isSpirv } from "./spirv/core/read.js";

const pieceBytes = 1 << 16;

/** A pipe will do. `limitOf` is shown the file's first bytes. */
export function readWithin(file: string, limitOf: (start: Buffer) => Limit): Buffer {
  if (file.includes("\0")) throw notAFile(file, "a name with a NUL in it");
  return accessing(file, "read the file", () => {
    const descriptor = openSync(file, "r");
    try {
      const stats = fstatSync(descriptor);
      if (stats.isCharacterDevice() || stats.isBlockDevice()) throw notAFile(file, "a device");
      if (stats.size === 0 || !stats.isFile()) return readStream(file, descriptor, limitOf);
      const start = Buffer.alloc(8);
      readSync(descriptor, start, { position: 0 });
      enforce(limitOf(start), stats.size, { file });
      return readFileSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
  });
}

function readStream(file: string, descriptor: number, limitOf: (start: Buffer) => Limit): Buffer {
  const [pieces, piece]: [Buffer[], Buffer] = [[], Buffer.alloc(pieceBytes)];
  for (let size = 0; ; ) {
    const length = readSync(descriptor, piece);
    if (length === 0) return Buffer.concat(pieces);
    pieces.push(Buffer.from(piece.subarray(0, length)));
    size += length;
    enforce(limitOf(pieces[0]), size, { file });
  }
}

export const readSource = (file: string) => readWithin(file, () => limits.sourceBytes);

/** Source, a module, or a binary that holds modules. */
export function readCode(file: string): Buffer {
  return readWithin(file, (start) => {
    if (isSpirv(start)) return limits.spirvBytes;
    if (["\x7fELF", "\x50\xed\x55\xba"].includes(start.toString("latin1", 0, 4))) return limits.fileBytes;
    return /^\.(cl|comp|glsl|cu)$/i.test(extname(file)) ? limits.sourceBytes : limits.moduleBytes;
  });
}

/** For a file that is read more than once, or by a compiler. Opening a pipe would wait for its writer. */
export function refusePipe(file: string): void {
  if (accessing(file, "read the file", () => statSync(file)).isFIFO()) throw notAFile(file, "a pipe");
}

export function refuseOverwriting(file: string, output: string): void {
  if (!isSameFile(file, output)) return;
  const [message, help] = ["the output would overwrite the input", "choose another file with -o"];
  throw new KclockError({ code: "usage", message, place: { file }, help });
}

function notAFile(file: string, what: string): KclockError {
  const help = "save the input to a file, and give that";
  return new KclockError({ code: "file", message: `this is ${what}, and not a file`, place: { file }, help });
}
