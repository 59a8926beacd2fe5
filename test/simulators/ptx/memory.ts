/** Memory as separate allocations with gaps between them, so that an access just outside one is caught. */

import { fail } from "./tokens.ts";

/**
 * What `cvta` adds to an address of each space. A `.const` address is as unlike its generic one as the others
 * are, so that a missing `cvta` is caught. Parameters are kept in local memory.
 */
export const windows = { global: 0, const: -(2 ** 48), shared: 2 ** 40, local: 2 ** 41, param: 2 ** 41 };
export const windowBytes = 2 ** 32;

/** What memory holds before it is written, where CUDA promises nothing. */
export const garbage = 0xcd;

export const alignUp = (value: number, alignment: number) => Math.ceil(value / alignment) * alignment;
export const hex = (value: number | bigint) => `0x${value.toString(16)}`;

export class Region {
  readonly view: DataView;

  constructor(
    readonly name: string,
    readonly address: number,
    readonly bytes: Uint8Array,
    readonly isConstant = false,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  holds(address: number, length: number) {
    return address >= this.address && address + length <= this.address + this.bytes.length;
  }

  slice(address: number, length: number) {
    return this.bytes.subarray(address - this.address, address - this.address + length);
  }

  load(address: number, bits: number): bigint {
    const at = address - this.address;
    if (bits === 32) return BigInt(this.view.getUint32(at, true));
    if (bits === 64) return this.view.getBigUint64(at, true);
    if (bits === 128) return this.load(address, 64) | (this.load(address + 8, 64) << 64n);
    return BigInt(bits === 16 ? this.view.getUint16(at, true) : this.view.getUint8(at));
  }

  store(address: number, bits: number, value: bigint) {
    const at = address - this.address;
    if (bits === 64) this.view.setBigUint64(at, value, true);
    else if (bits === 32) this.view.setUint32(at, Number(BigInt.asUintN(32, value)), true);
    else if (bits === 16) this.view.setUint16(at, Number(BigInt.asUintN(16, value)), true);
    else if (bits === 8) this.view.setUint8(at, Number(BigInt.asUintN(8, value)));
    else for (const half of [0, 1]) this.store(address + 8 * half, 64, value >> BigInt(64 * half));
  }
}

/** Regions in order of address. */
export class Regions {
  private latest?: Region;

  constructor(protected all: Region[] = []) {}

  /** The region that holds all of the range. */
  find(address: number, length: number) {
    if (this.latest?.holds(address, length)) return this.latest;
    const nearest = this.all.findLast((region) => region.address <= address);
    if (nearest?.holds(address, length)) {
      this.latest = nearest;
      return nearest;
    }
    const offset = address - (nearest?.address ?? 0);
    const where = nearest
      ? `at offset ${offset} of ${nearest.name}, which has ${nearest.bytes.length}`
      : "in nothing";
    return fail(`out of bounds: ${length} bytes at ${hex(address)}, ${where}`);
  }

  free(address: number) {
    const freed = this.all.find((region) => region.address === address);
    if (!freed) fail(`${hex(address)} is not the start of an allocation`);
    this.all = this.all.filter((region) => region !== freed);
    this.latest = undefined;
  }
}

/** Where global memory lies. No address is used twice. */
export interface Arena {
  readonly address: number;
  /** Zeroed storage for a range. */
  bytesAt(address: number, length: number): Uint8Array;
}

const privateArena: Arena = { address: 0x7f00_0000_0000, bytesAt: (_, length) => new Uint8Array(length) };

export class Memory extends Regions {
  /** The lowest address that the next allocation may have. A test can raise it, say to just under 2 ** 32 × n. */
  next: number;

  constructor(private readonly arena = privateArena) {
    super();
    this.next = arena.address;
  }

  allocate(length: number, { name = "an allocation", alignment = 256, isConstant = false } = {}) {
    const address = alignUp(this.next, alignment);
    this.next = address + length + 256;
    this.all.push(new Region(name, address, this.arena.bytesAt(address, length), isConstant));
    return address;
  }

  /** The memory itself, not a copy. */
  bytes(address: number, length: number) {
    return this.find(address, length).slice(address, length);
  }
}
