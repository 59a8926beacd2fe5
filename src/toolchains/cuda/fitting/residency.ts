/**
 * How much of a kernel an SM holds at once.
 *
 * A program may count on that: a large block or a cooperative launch fails without room, blocks that wait for each
 * other hang, and a grid that the occupancy calls have sized sums in another order. So probes must never lower it.
 */

import type { Diagnostic } from "../../../base/diagnostic.js";
import type { CallGraph } from "../../../languages/ptx/kernels.js";
import { sizesIn } from "../../../languages/ptx/launch-shape.js";
import type { PtxFunction } from "../../../languages/ptx/module.js";

interface Sm {
  readonly warps: number;
  readonly blocks: number;
  readonly sharedKiB: number;
}

/** By architecture, from the CUDA Programming Guide's table of compute capabilities, and `cuda_occupancy.h`. */
export const sms: Partial<Record<number, Sm>> = {
  70: { warps: 64, blocks: 32, sharedKiB: 96 },
  72: { warps: 64, blocks: 32, sharedKiB: 96 },
  75: { warps: 32, blocks: 16, sharedKiB: 64 },
  80: { warps: 64, blocks: 32, sharedKiB: 164 },
  86: { warps: 48, blocks: 16, sharedKiB: 100 },
  87: { warps: 48, blocks: 16, sharedKiB: 164 },
  89: { warps: 48, blocks: 24, sharedKiB: 100 },
  90: { warps: 64, blocks: 32, sharedKiB: 228 },
  100: { warps: 64, blocks: 32, sharedKiB: 228 },
  103: { warps: 64, blocks: 32, sharedKiB: 228 },
  110: { warps: 48, blocks: 24, sharedKiB: 228 },
  120: { warps: 48, blocks: 24, sharedKiB: 100 },
  121: { warps: 48, blocks: 24, sharedKiB: 100 },
};

/** Stands for an SM that is not in the table. What keeps this one full keeps any. */
const roomiest: Sm = { warps: 64, blocks: Infinity, sharedKiB: Infinity };

export const warpThreads = 32;
const [quarters, largestBlockWarps, mostRegisters] = [4, 32, 255];

/** A quarter of an SM has this many registers for each lane, and gives them out in eights. */
const quarterRegisters = 512;

export const mostWarps = (device: number) => (sms[device] ?? roomiest).warps;

/** The most registers with which so many warps fit an SM. */
export const registersFor = (warps: number) =>
  Math.min(8 * Math.floor(quarterRegisters / Math.ceil(warps / quarters) / 8), mostRegisters);

export function residentWarps(device: number, registers: number): number {
  const fitting = Math.floor(quarterRegisters / (8 * Math.ceil(registers / 8)));
  return Math.min(quarters * fitting, mostWarps(device));
}

/** However small they are. From sm_80 on, the driver takes 1 KiB of shared memory for each. */
export function mostBlocks(device: number, sharedBytes: number): number {
  const { blocks, sharedKiB } = sms[device] ?? roomiest;
  const [step, reserved] = device >= 80 ? [128, 1024] : [256, 0];
  return Math.min(
    blocks,
    Math.floor((1024 * sharedKiB) / (step * Math.ceil((sharedBytes + reserved) / step))),
  );
}

/** What a kernel's directives say of its blocks. */
export function statedBlockOf(directives: string): { warps: number; isExact: boolean } | undefined {
  const exact = sizesIn(directives, "reqntid");
  const [x = 0, y = 0, z = 0] = exact ?? sizesIn(directives, "maxntid") ?? [];
  const warps = Math.ceil((x * y * z) / warpThreads);
  return warps > 0 ? { warps, isExact: exact !== undefined } : undefined;
}

/**
 * The sizes of block, in warps, of which as many must fit as before. That is every size that the kernel allows. But
 * sites need registers, so a kernel that has them is taken at its word, unless its blocks may wait for each other.
 */
export function blockSizesOf(calls: CallGraph, entry: PtxFunction, hasSites: boolean): number[] {
  const stated = statedBlockOf(entry.head.directives);
  const mayWait = () => calls.mayRun(entry).some(({ body }) => body.some(({ name }) => canPoll.test(name)));
  if (stated && (stated.isExact || (hasSites && !mayWait()))) return [stated.warps];
  return Array.from(
    { length: Math.min(stated?.warps ?? Infinity, largestBlockWarps) },
    (_, index) => index + 1,
  );
}

/** What sees another block's stores. */
const canPoll =
  /^(atom|ld(?=.*\.(volatile|relaxed|acquire|mmio|cg|cv)\b))(?!.*\.shared)|^(fence|membar)\.(gl|.*(gpu|sys))/;

/** The most registers with which an SM holds as many blocks of these sizes as it does of this kernel. */
export function registerCapOf(
  device: number,
  { registers, sharedBytes }: { registers: number; sharedBytes: number },
  sizes: readonly number[],
): number {
  const [warps, blocks] = [residentWarps(device, registers), mostBlocks(device, sharedBytes)];
  const inUse = sizes.map((size) => size * Math.min(blocks, Math.floor(warps / size)));
  return Math.max(registers, registersFor(Math.max(1, ...inUse)));
}

export const cappedNote = (registers: number): Diagnostic => ({
  code: "registers-capped",
  message: `it is held to ${registers} registers, since with more a large block or a cooperative launch might not fit`,
});
