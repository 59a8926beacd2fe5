/**
 * A GPU that interprets PTX against a virtual clock.
 *
 *     const gpu = new Gpu();
 *     const out = gpu.allocate(new Uint32Array(64));
 *     const { blocks } = gpu.launch(gpu.load(ptx), "fill", { grid: 2, block: 32, args: [out, 7] });
 *     gpu.read(Uint32Array, out, 64);
 *
 * By default a cycle is a nanosecond, and only `nanosleep` and asynchronous copies take time. So a zone round
 * `__nanosleep(100)` lasts exactly 100 cycles, however many instructions its probes have.
 */

import { volumeOf } from "./block.ts";
import { codeOf } from "./code.ts";
import { Launch } from "./launch.ts";
import { type Arena, Memory, Region } from "./memory.ts";
import { Module } from "./module.ts";
import type { Routine } from "./syntax.ts";
import { fail } from "./tokens.ts";

export const defaults = {
  sms: 4,
  /** Further blocks start as these end. */
  blocksPerSm: 2,
  smId: (sm: number) => sm,
  hertz: 1e9,
  /** Cycles by the start of an opcode, as in `{ "ld.global": 400, fma: 4, default: 1 }`. The longest match counts. */
  costs: { default: 0 } as Record<string, number>,
  /** From the start of an asynchronous copy to its end. */
  copyCycles: 500,
  /** After so long a wait for an mbarrier gives up, and the kernel's loop has to try again. */
  tryWaitCycles: 200,
  /** From the end of one launch to the start of the next. */
  launchGapCycles: 1000,
  /** `%clock64` at cycle 0. The low word of SM 0 wraps early in the first launch. */
  clockOrigin: (sm: number) => BigInt(sm) * 0x3_1234_5677n + 0xffff_fb00n,
  /** `%globaltimer` at cycle 0, and its step. */
  timerOriginNs: 1_800_000_000_000_000_000n,
  timerStepNs: 1,
  /** It is less where the timer does not count true nanoseconds. */
  timerHertz: 1e9,
  /** Lanes that have diverged meet again as early as they can, or only where they synchronise. PTX allows both. */
  reconverge: "early" as "early" | "never",
  /** Of one launch, counted by warp. */
  instructionLimit: 20_000_000,
};

export type Settings = typeof defaults;

/** A number is converted to the parameter's type; a typed array gives the bytes of a structure. */
export type Argument = number | bigint | ArrayBufferView;

export interface LaunchOptions {
  grid?: number | number[];
  block?: number | number[];
  sharedBytes?: number;
  args?: Argument[];
  /** By default launches count from 1. */
  gridId?: number;
}

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView) =>
  new Uint8Array(buffer, byteOffset, byteLength);
const threeOf = (size: number | number[]) => [size, 1, 1].flat().slice(0, 3);

function parametersOf({ name, parameters }: Routine, args: Argument[]) {
  if (args.length !== parameters.length)
    fail(`${name} takes ${parameters.length} arguments, not ${args.length}`);
  const all = new Region(
    name,
    0,
    new Uint8Array(Math.max(0, ...parameters.map((it) => it.address + it.bytes))),
  );
  for (const [index, { address, bytes, type }] of parameters.entries()) {
    const value = args[index];
    if (typeof value !== "object")
      all.store(address, bytes * 8, type.float?.encode(Number(value)) ?? BigInt(value));
    else if (value.byteLength === bytes) all.bytes.set(bytesOf(value), address);
    else fail(`argument ${index} of ${name} has ${bytes} bytes, not ${value.byteLength}`);
  }
  return all.bytes;
}

/** Why a driver would refuse blocks of this size. */
export function objectionTo({ limits }: Routine, size: number[]) {
  const most = volumeOf(threeOf(limits.maxntid ?? 1024));
  if (volumeOf(size) < 1 || volumeOf(size) > most) return `a block must have 1 to ${most} threads`;
  const required = threeOf(limits.reqntid ?? size);
  return `${required}` === `${size}` ? undefined : `a block must be ${required.join(" × ")}`;
}

export class Gpu {
  readonly settings: Settings;
  readonly memory: Memory;
  /** The time. A test may move it forward between launches. */
  cycle = 0;
  /** What kernels have printed. */
  output = "";
  /** The handles of the graphs that kernels have launched, for a driver to run. */
  readonly launchedGraphs: number[] = [];
  private launchCount = 0;

  constructor(settings: Partial<Settings> = {}, arena?: Arena) {
    this.settings = { ...defaults, ...settings };
    this.memory = new Memory(arena);
  }

  get smIdLimit() {
    return Math.max(...Array.from({ length: this.settings.sms }, (_, sm) => this.settings.smId(sm))) + 1;
  }

  cycleCounter(sm: number, cycle = this.cycle) {
    return BigInt.asUintN(64, this.settings.clockOrigin(sm) + BigInt(cycle));
  }

  globalTimer(cycle = this.cycle) {
    const { timerOriginNs, timerStepNs, timerHertz, hertz } = this.settings;
    const ns = timerOriginNs + (BigInt(cycle) * BigInt(timerHertz)) / BigInt(hertz);
    return ns - (ns % BigInt(timerStepNs));
  }

  load(ptx: string) {
    return new Module(ptx, this.memory);
  }

  /** Gives the address of so many zero bytes, or of a copy of an array. */
  allocate(content: number | ArrayBufferView) {
    if (typeof content === "number") return this.memory.allocate(content);
    const address = this.memory.allocate(content.byteLength);
    this.write(address, content);
    return address;
  }

  write(address: number, content: ArrayBufferView) {
    this.memory.bytes(address, content.byteLength).set(bytesOf(content));
  }

  read<Items>(
    Kind: { new (buffer: ArrayBuffer): Items; BYTES_PER_ELEMENT: number },
    address: number,
    count: number,
  ) {
    return new Kind(this.memory.bytes(address, count * Kind.BYTES_PER_ELEMENT).slice().buffer);
  }

  /** Runs a kernel to its end, or throws a `Fault` that names the line. */
  launch(module: Module, name: string, options: LaunchOptions = {}) {
    const { grid = 1, block = 1, sharedBytes = 0, args = [], gridId = ++this.launchCount } = options;
    const kernel = module.kernel(name);
    const shape = { gridSize: threeOf(grid), blockSize: threeOf(block), sharedBytes, gridId };
    const objection = objectionTo(kernel, shape.blockSize);
    if (objection) fail(objection);
    const launch = new Launch(
      this,
      codeOf(module, kernel, this.settings.costs),
      parametersOf(kernel, args),
      shape,
    );
    this.cycle += this.settings.launchGapCycles;
    const startCycle = this.cycle;
    launch.run();
    return {
      gridId,
      startCycle,
      endCycle: this.cycle,
      blocks: launch.blocks,
      instructions: launch.instructions,
    };
  }
}
