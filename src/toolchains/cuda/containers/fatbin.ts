import { enforce, limits } from "../../../base/limits.js";
import type { Architecture } from "../architecture.js";
import type { Bytes } from "./bytes.js";
import { unpack } from "./unpack.js";

const magic = 0xba55ed50;

/** Byte offsets. */
const Header = { size: 6, contentSize: 8, bytes: 16 } as const;
const Entry = {
  kind: 0,
  headerSize: 4,
  paddedSize: 8,
  packedSize: 16,
  /** The offset of two words: the offset and the length of ptxas's options. */
  options: 20,
  architecture: 28,
  flags: 40,
  plainSize: 56,
  bytes: 64,
} as const;
const Flag = { lz4: 0x2000, zstd: 0x8000, specific: 0x100000, family: 0x200000 } as const;
const kinds: Record<number, FatbinEntry["kind"]> = { 1: "ptx", 2: "cubin" };

export interface FatbinEntry {
  /** Others hold code for link-time optimisation. */
  readonly kind: "ptx" | "cubin" | "other";
  readonly architecture: Architecture;
  /** As a command line for ptxas. */
  readonly options: string;
  content(): Uint8Array;
}

export const isFatbin = (bytes: Bytes) => bytes.length >= 4 && bytes.u32(0) === magic;

/** The fatbins of a program's section, which follow each other with padding between. */
export function splitFatbins(section: Bytes): Bytes[] {
  const fatbins = [];
  for (let at = 0; at < section.length; ) {
    if (section.u8(at) === 0) {
      at++;
      continue;
    }
    if (section.u32(at) !== magic) throw section.damaged("no fatbin begins here", at);
    const length =
      Math.max(section.u16(at + Header.size), Header.bytes) + section.u64(at + Header.contentSize);
    enforce(limits.parts, fatbins.push(section.part(at, length, "fatbin")));
    at += length;
  }
  return fatbins;
}

export function readFatbin(fatbin: Bytes): FatbinEntry[] {
  const list = fatbin.part(fatbin.u16(Header.size), fatbin.u64(Header.contentSize));
  const entries = [];
  for (let at = 0; at < list.length; ) {
    const header = list.part(at, list.u32(at + Entry.headerSize));
    if (header.length < Entry.bytes) throw list.damaged("an entry's header is too short", at);
    const stored = list.part(at + header.length, header.u64(Entry.paddedSize));
    enforce(limits.parts, entries.push(entryOf(header, stored)));
    at += header.length + stored.length;
  }
  return entries;
}

function entryOf(header: Bytes, stored: Bytes): FatbinEntry {
  const flags = header.u32(Entry.flags);
  const kind = kinds[header.u16(Entry.kind)] ?? "other";
  const suffix = flags & Flag.specific ? "a" : flags & Flag.family ? "f" : "";
  const at = kind === "ptx" ? header.u32(Entry.options) : 0;
  const options = at && header.u32(at + 4) ? header.part(header.u32(at), header.u32(at + 4)).stringAt(0) : "";
  return {
    kind,
    architecture: { number: header.u32(Entry.architecture), suffix },
    options: options.toString(),
    content: () => (flags & (Flag.lz4 | Flag.zstd) ? unpacked(header, stored) : stored.all),
  };
}

function unpacked(header: Bytes, stored: Bytes): Uint8Array {
  const format = header.u32(Entry.flags) & Flag.zstd ? "zstd" : "lz4";
  return unpack(stored.part(0, header.u32(Entry.packedSize)), format, header.u64(Entry.plainSize));
}
