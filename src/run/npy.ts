/** NumPy's `.npy` files, versions 1 to 3. Arrays come out little-endian and in C order, as kernels expect. */

import { KclockError } from "../base/diagnostic.js";
import { enforce, limits } from "../base/limits.js";

export interface NpyArray {
  /** NumPy's kind and size in bytes, such as `f4`. */
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly bytes: Uint8Array;
}

const magic = Buffer.from("\x93NUMPY", "latin1");

function bad(message: string, byteOffset: number, help = "write the file with numpy.save"): KclockError {
  return new KclockError({ code: "npy", message, place: { byteOffset }, help });
}

export function readNpy(file: Buffer): NpyArray {
  if (!file.subarray(0, magic.length).equals(magic)) {
    const isArchive = file.toString("latin1", 0, 2) === "PK";
    throw bad(
      isArchive ? "this is an .npz archive, not one array" : "not a .npy file: the magic number is missing",
      0,
    );
  }
  if (file.length < 12) throw bad("the .npy file is cut off", file.length);
  const version = file[6];
  if (version < 1 || version > 3) throw bad(`.npy version ${version} is not supported`, 6);
  const headerStart = version === 1 ? 10 : 12;
  const dataStart = headerStart + (version === 1 ? file.readUInt16LE(8) : file.readUInt32LE(8));
  if (dataStart > file.length) throw bad("the .npy file is cut off in its header", file.length);
  enforce(limits.npyHeaderBytes, dataStart - headerStart);
  const { dtype, shape, isBigEndian, isFortran } = parseHeader(
    file.toString("latin1", headerStart, dataStart),
    headerStart,
  );

  enforce(limits.npyAxes, shape.length);
  const itemBytes = Number(dtype.slice(1));
  const size = shape.reduce((product, length) => product * length, itemBytes);
  if (file.length - dataStart !== size) {
    const message = `the array's shape (${shape.join(", ")}) needs ${size} bytes, and the file has ${file.length - dataStart}`;
    throw bad(message, dataStart);
  }
  const stored = file.subarray(dataStart);
  const bytes = isFortran ? toCOrder(stored, shape, itemBytes) : Buffer.from(stored);
  // A complex number is two floats.
  const unit = dtype.startsWith("c") ? itemBytes / 2 : itemBytes;
  if (isBigEndian && unit > 1) bytes[unit === 2 ? "swap16" : unit === 4 ? "swap32" : "swap64"]();
  return { dtype, shape, bytes };
}

/** The header is a Python dictionary with three keys. */
function parseHeader(header: string, offset: number) {
  const field = (key: string, value: string) =>
    new RegExp(`['"]${key}['"]\\s*:\\s*${value}`).exec(header)?.[1];
  const descr = field("descr", `(\\[|['"][^'"]*)`)?.replace(/^['"]/, "");
  const order = field("fortran_order", "(True|False)");
  const shape = field("shape", "\\(([\\d\\sL,]*)\\)");
  if (descr === undefined || order === undefined || shape === undefined)
    throw bad("the .npy header is malformed", offset);
  const [, byteOrder, dtype] = /^([<>|=]?)([iu][1248]|f[248]|c8|c16|b1)$/.exec(descr) ?? [];
  if (!dtype) {
    const what = descr === "[" ? "a structured array" : `an array of ${descr}`;
    throw bad(
      `${what} is not supported`,
      offset,
      "convert it to integers or floats, as with .astype(numpy.float32)",
    );
  }
  return {
    dtype,
    shape: (shape.match(/\d+/g) ?? []).map(Number),
    isBigEndian: byteOrder === ">",
    isFortran: order === "True",
  };
}

function toCOrder(stored: Buffer, shape: readonly number[], itemBytes: number): Buffer {
  const ordered = Buffer.alloc(stored.length);
  for (let item = 0; item * itemBytes < stored.length; item++) {
    // The stored index counts the first axis fastest, and the new one the last.
    let [rest, target] = [item, 0];
    for (const length of shape) {
      target = target * length + (rest % length);
      rest = Math.floor(rest / length);
    }
    for (let byte = 0; byte < itemBytes; byte++)
      ordered[target * itemBytes + byte] = stored[item * itemBytes + byte];
  }
  return ordered;
}

export function writeNpy({ dtype, shape, bytes }: NpyArray): Buffer {
  const descr = (dtype.slice(1) === "1" ? "|" : "<") + dtype;
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const dictionary = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const start = Buffer.concat([magic, Buffer.from([1, 0, 0, 0])]);
  // The data begins at a multiple of 64 bytes.
  const header = `${dictionary}${" ".repeat(-(start.length + dictionary.length + 1) & 63)}\n`;
  start.writeUInt16LE(header.length, 8);
  return Buffer.concat([start, Buffer.from(header, "latin1"), bytes]);
}
