/**
 * One run of a kernel. Whatever is due at the earliest cycle runs next, so every warp sees memory as it was
 * at its own time. Warps do not compete: each runs as if it had the SM to itself.
 */

import { Block, volumeOf } from "./block.ts";
import type { Gpu } from "./gpu.ts";
import { hex } from "./memory.ts";
import { type Instruction, placeIn } from "./syntax.ts";
import { Fault, fail } from "./tokens.ts";
import type { Code, Path, Warp } from "./warp.ts";

export interface Shape {
  gridSize: number[];
  blockSize: number[];
  sharedBytes: number;
  gridId: number;
}

/** The truth about a block, against which to check what probes say. Cycles are the GPU's, as `gpu.cycle`. */
export interface BlockLife {
  id: number[];
  smId: number;
  startCycle: number;
  endCycle: number;
}

/** Lanes that go on when `isOver` holds, or when nothing else can. */
interface Watch {
  isOver(): boolean;
  resume(): void;
}

/** How many instructions a warp runs in one cycle before the others get a turn. */
const turn = 200;

function describe({ warp, frame, from, pc, lanes }: Path) {
  const { module, routine } = frame.code;
  const { line } = (routine.body as Instruction[])[from ?? pc];
  const who = `block (${warp.block.id.join(", ")}), warp ${warp.index}, lanes ${hex(lanes >>> 0)}`;
  return `${placeIn(module.source, line)}\n  in ${routine.name}, ${who}`;
}

export class Launch implements Shape {
  gridSize!: number[];
  blockSize!: number[];
  sharedBytes!: number;
  gridId!: number;
  /** In the order of their ids, x fastest. */
  readonly blocks: BlockLife[] = [];
  /** Counted by warp. */
  instructions = 0;
  readonly watches = new Set<Watch>();
  private readonly resident = new Map<Block, BlockLife>();
  /** Latest first. */
  private readonly agenda: { cycle: number; act: () => void }[] = [];

  constructor(
    readonly gpu: Gpu,
    readonly code: Code,
    readonly parameters: Uint8Array,
    shape: Shape,
  ) {
    Object.assign(this, shape);
  }

  /** After all else that is due by then. */
  at(cycle: number, act: () => void) {
    this.agenda.splice(this.agenda.findLastIndex((it) => it.cycle > cycle) + 1, 0, { cycle, act });
  }

  schedule(warp: Warp) {
    if (warp.isScheduled) return;
    warp.isScheduled = true;
    warp.cycle = Math.max(warp.cycle, this.gpu.cycle);
    this.at(warp.cycle, () => this.runWarp(warp));
  }

  private runWarp(warp: Warp) {
    let canRun = true;
    try {
      for (let count = 0; canRun && count < turn && warp.cycle === this.gpu.cycle; count++) {
        canRun = warp.step();
        if (canRun && ++this.instructions > this.gpu.settings.instructionLimit) {
          fail("the kernel has passed `instructionLimit`; does it wait for a clock that nothing advances?");
        }
      }
    } catch (error) {
      if (error instanceof Fault) error.message += `\n  ${describe(warp.current)}`;
      throw error;
    }
    warp.isScheduled = false;
    if (canRun && warp.live !== 0) this.schedule(warp);
  }

  private startBlock(sm: number, slot: number) {
    if (this.blocks.length === volumeOf(this.gridSize)) return;
    const { cycle, settings } = this.gpu;
    const block = new Block(this, this.blocks.length, sm, slot);
    const life = { id: block.id, smId: settings.smId(sm), startCycle: cycle, endCycle: cycle };
    this.blocks.push(life);
    this.resident.set(block, life);
    for (const warp of block.warps) this.schedule(warp);
  }

  retire(block: Block) {
    (this.resident.get(block) as BlockLife).endCycle = this.gpu.cycle;
    this.resident.delete(block);
    this.startBlock(block.sm, block.slot);
  }

  private resumeWhere(holds: (watch: Watch) => boolean) {
    for (const watch of this.watches) if (holds(watch) && this.watches.delete(watch)) watch.resume();
  }

  run() {
    const { sms, blocksPerSm } = this.gpu.settings;
    for (let index = 0; index < sms * blocksPerSm; index++)
      this.startBlock(index % sms, Math.floor(index / sms));
    while (this.resident.size > 0) {
      if (this.agenda.length === 0) this.resumeWhere(() => true);
      const { cycle, act } = this.agenda.pop() ?? this.deadlock();
      this.gpu.cycle = cycle;
      act();
      this.resumeWhere((watch) => watch.isOver());
    }
  }

  private deadlock(): never {
    const [block] = this.resident.keys();
    const paths = block.warps.flatMap((warp) => warp.paths);
    return fail(
      ["deadlock", ...paths.map((path) => `waiting for ${path.waitsFor} at ${describe(path)}`)].join("\n"),
    );
  }
}
