/** The program that the stand-in serves: its memory, and the GPU memory that is mapped into both processes. */

import { fstatSync, readSync, writeSync } from "node:fs";
import koffi from "koffi";
import type { Arena } from "../ptx/memory.ts";

/** As `driver.cpp` passes them. */
export const Descriptor = { listener: 3, arena: 4, memory: 5, lifeline: 6 };

export function read(address: number, length: number) {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, readSync(Descriptor.memory, bytes, 0, length, address));
}

export function write(address: number, bytes: Uint8Array) {
  writeSync(Descriptor.memory, bytes, 0, bytes.length, address);
}

export const read32 = (address: number) => read(address, 4).readUInt32LE();
export const read64 = (address: number) => Number(read(address, 8).readBigUInt64LE());

/** These two skip a null pointer, since many results are optional. */
export function write32(address: number, value: number) {
  if (address) write(address, new Uint8Array(Uint32Array.of(value).buffer));
}

export function write64(address: number, value: number) {
  if (address) write(address, new Uint8Array(BigUint64Array.of(BigInt(value)).buffer));
}

export function readString(address: number) {
  for (let length = 256; ; length *= 8) {
    const bytes = read(address, length);
    if (bytes.includes(0) || bytes.length < length) return bytes.toString().split("\0")[0];
  }
}

export function writeString(address: number, capacity: number, text: string) {
  if (address && capacity > 0) write(address, Buffer.from(`${text.slice(0, capacity - 1)}\0`));
}

/** `address` is where the program has mapped it. */
export function mapArena(address: number): Arena & { holds(address: number): boolean } {
  const { size } = fstatSync(Descriptor.arena);
  const mmap = koffi.load("libc.so.6").func("uintptr_t mmap(void*, size_t, int, int, int, long)");
  const [readAndWrite, shared] = [3, 1];
  const here = BigInt(mmap(null, size, readAndWrite, shared, Descriptor.arena, 0));
  return {
    address,
    bytesAt: (at, length) => new Uint8Array(length ? koffi.view(here + BigInt(at - address), length) : []),
    holds: (at) => at >= address && at < address + size,
  };
}
