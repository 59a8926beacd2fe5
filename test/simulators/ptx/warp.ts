/**
 * A warp as on sm_70 and later: its lanes are spread over paths, each with its own place and call stack, and
 * one that waits does not hold up the others. It runs one path at a time, so it has one clock.
 */

import type { Block } from "./block.ts";
import type { Step } from "./decoder.ts";
import { type Column, columnOf, defined, lanesWhere, warpSize } from "./lanes.ts";
import { alignUp, garbage, hex, Region, windowBytes, windows } from "./memory.ts";
import type { Module } from "./module.ts";
import type { Routine, Space, Variable } from "./syntax.ts";
import { fail } from "./tokens.ts";

/** A routine on its way to being decoded. */
export interface Code {
  readonly module: Module;
  readonly routine: Routine;
  rank(from: number | undefined, to: number): number;
  callee(routine: Routine): Code;
  registerIndex(variable: Variable | undefined, name: string): number;
  at(pc: number): { guard?: (path: Path) => Column; step: Step; cycles: number };
}

/** Local addresses below this are invalid, so that a null pointer is. */
const stackStart = 64;

/** One for each call stack, shared by all lanes that come to have it. */
export class Frame {
  readonly registers: Column[] = [];
  readonly callees = new Map<string, Frame>();
  /** In local memory. */
  readonly address: number;
  readonly end: number;
  /** Of the calls that lead here. */
  readonly ranks: number[];

  constructor(
    readonly code: Code,
    readonly caller?: { frame: Frame; pc: number; takeResults: Step },
  ) {
    this.address = alignUp(caller?.frame.end ?? stackStart, 64);
    this.end = this.address + code.module.frameBytesOf(code.routine);
    this.ranks = caller ? [...caller.frame.ranks, caller.frame.code.rank(undefined, caller.pc)] : [];
    if (this.end > 2 ** 19) fail("the stack overflows");
  }

  register(index: number) {
    while (this.registers.length <= index) this.registers.push(columnOf(undefined));
    return this.registers[index];
  }
}

/** Lanes that run together. While an instruction runs, `pc` is already that of the next. */
export class Path {
  /** Where the latest instruction was, if in this frame. */
  from?: number;
  /** What it waits for. */
  waitsFor?: string;

  constructor(
    readonly warp: Warp,
    public lanes: number,
    public frame: Frame,
    public pc: number,
  ) {}

  /** Gives these lanes a path of their own. */
  split(lanes: number) {
    if (lanes === this.lanes) return this;
    const path = Object.assign(new Path(this.warp, lanes, this.frame, this.pc), { from: this.from });
    this.lanes &= ~lanes;
    this.warp.paths.push(path);
    return path;
  }

  /** Stops these lanes until `wake` is called on the path that it returns. */
  suspend(lanes: number, waitsFor: string) {
    const path = this.split(lanes);
    path.waitsFor = waitsFor;
    return path;
  }

  wake() {
    this.waitsFor = undefined;
    this.warp.block.launch.schedule(this.warp);
  }

  goTo(frame: Frame, pc: number) {
    Object.assign(this, { frame, pc, from: undefined });
  }

  /** The region for one lane's access at a generic address, once it is known to be allowed. */
  reach(lane: number, address: number, bytes: number, space?: Space, alignment = bytes) {
    if (address % alignment !== 0) fail(`misaligned: ${bytes} bytes at ${hex(address)}`);
    const { warp, frame } = this;
    const isIn = (window: number) => address >= window && address < window + windowBytes;
    const actual = isIn(windows.local) ? "local" : isIn(windows.shared) ? "shared" : undefined;
    const region =
      actual === "local"
        ? warp.stackOf(lane, frame.end)
        : (actual ? warp.block.shared : warp.block.launch.gpu.memory).find(address, bytes);
    if (actual === "local" && (address < region.address || address + bytes > windows.local + frame.end)) {
      fail(`out of bounds: ${bytes} bytes at local address ${address - windows.local}, outside the stack`);
    }
    const home = actual ?? (region.isConstant ? "const" : "global");
    if (space && windows[space] !== windows[home]) fail(`${hex(address)} is in .${home}, not .${space}`);
    return region;
  }
}

const rankAt = ({ frame, from, pc }: Path, depth: number) =>
  depth < frame.ranks.length ? frame.ranks[depth] : frame.code.rank(from, pc);

/** Lanes that are about to make a call come before those that are in it. */
function compareProgress(a: Path, b: Path) {
  const common = Math.min(a.frame.ranks.length, b.frame.ranks.length);
  for (let depth = a.frame === b.frame ? common : 0; depth <= common; depth++) {
    const difference = rankAt(a, depth) - rankAt(b, depth);
    if (difference !== 0) return difference;
  }
  return a.frame.ranks.length - b.frame.ranks.length;
}

export class Warp {
  paths: Path[];
  /** The path that ran last. */
  current: Path;
  /** The GPU's cycle at which its next instruction runs. */
  cycle = 0;
  isScheduled = false;
  /** What has to be looked at again when lanes exit, since nothing waits for those. */
  readonly onExit = new Set<() => void>();
  private readonly stacks: Region[] = [];

  constructor(
    readonly block: Block,
    readonly index: number,
    /** The lanes that have not exited. */
    public live: number,
    code: Code,
  ) {
    this.current = new Path(this, live, new Frame(code), 0);
    this.paths = [this.current];
  }

  /** A lane's local memory, up to `end` at least. The kernel's parameters are at its start. */
  stackOf(lane: number, end: number) {
    const old = this.stacks[lane];
    if (old?.holds(windows.local + end, 0)) return old;
    const bytes = new Uint8Array(end).fill(garbage);
    bytes.set(old?.bytes ?? this.block.launch.parameters);
    this.stacks[lane] = new Region("the stack", windows.local + stackStart, bytes);
    return this.stacks[lane];
  }

  exit(path: Path, lanes: number) {
    const leaving = path.split(lanes);
    this.paths = this.paths.filter((it) => it !== leaving);
    this.live &= ~lanes;
    for (const review of [...this.onExit]) review();
    this.block.afterExit();
  }

  /** Makes one path of those among these that are at the same place. */
  join(paths: Path[]) {
    for (const path of paths) {
      const first = paths.find((it) => it.frame === path.frame && compareProgress(it, path) === 0) as Path;
      if (first === path) continue;
      first.lanes |= path.lanes;
      this.paths = this.paths.filter((it) => it !== path);
    }
  }

  private choose() {
    if (this.paths.length === 1) return this.paths[0].waitsFor ? undefined : this.paths[0];
    const isReady = (path: Path) => !path.waitsFor;
    if (this.block.launch.gpu.settings.reconverge === "never") return this.paths.findLast(isReady);
    // They are nearly in order from the step before, which makes sorting quick.
    const ready = this.paths.sort(compareProgress).filter(isReady);
    const [first, second] = ready;
    if (second && compareProgress(first, second) === 0) this.join(ready);
    return first;
  }

  /** Runs one instruction, and says whether there was one to run. */
  step() {
    const path = this.choose();
    if (!path) return false;
    this.current = path;
    path.from = path.pc++;
    const { guard, step, cycles } = path.frame.code.at(path.from);
    const condition = guard?.(path);
    const lanes = condition
      ? lanesWhere(path.lanes, (lane) => defined(condition, lane, "the guard") === 1n)
      : path.lanes;
    if (lanes !== 0) step(path, lanes);
    this.cycle += cycles;
    return true;
  }
}

export const firstLanes = (count: number) => (count >= warpSize ? -1 : 2 ** count - 1);
