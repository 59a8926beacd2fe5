/** A block: its warps, its shared memory and its sixteen barriers. */

import { warpSize } from "./lanes.ts";
import type { Launch } from "./launch.ts";
import { garbage, Region, Regions, windows } from "./memory.ts";
import { coordinatesOf } from "./special.ts";
import { fail } from "./tokens.ts";
import { firstLanes, type Path, Warp } from "./warp.ts";

export const volumeOf = ([x, y, z]: number[]) => x * y * z;

/** One use of a barrier. A warp counts as 32 threads once all its lanes that have not exited are there. */
interface Barrier {
  /** Undefined for all warps that have not exited. */
  threads?: number;
  arrived: Map<Warp, number>;
  /** The predicates that `bar.red` was given. */
  votes: boolean[];
  onRelease: (() => void)[];
  /** Those that wait. */
  paths: Path[];
}

export class Block {
  readonly id: number[];
  readonly warps: Warp[];
  readonly shared: Regions;
  private readonly barriers = new Map<number, Barrier>();

  constructor(
    readonly launch: Launch,
    index: number,
    readonly sm: number,
    /** Among the blocks that the SM holds at once. */
    readonly slot: number,
  ) {
    const { code, gridSize, blockSize, sharedBytes } = launch;
    this.id = coordinatesOf(index, gridSize);
    const threads = volumeOf(blockSize);
    this.warps = Array.from(
      { length: Math.ceil(threads / warpSize) },
      (_, warp) => new Warp(this, warp, firstLanes(threads - warp * warpSize), code),
    );
    const regionOf = ({ name, address, bytes }) =>
      new Region(name, windows.shared + address, new Uint8Array(bytes).fill(garbage));
    this.shared = new Regions(code.module.sharedLayoutOf(code.routine, sharedBytes).map(regionOf));
  }

  /** Counts lanes in at a barrier. The caller adds what is to happen, and then calls `review`. */
  arrive(id: number, threads: number | undefined, warp: Warp, lanes: number) {
    if (id > 15) fail(`there is no barrier ${id}`);
    if (threads !== undefined && (threads === 0 || threads % warpSize !== 0)) {
      fail(`a barrier cannot count ${threads} threads`);
    }
    const barrier: Barrier = this.barriers.get(id) ?? {
      threads,
      arrived: new Map(),
      votes: [],
      onRelease: [],
      paths: [],
    };
    const all = this.warps.length * warpSize;
    if ((barrier.threads ?? all) !== (threads ?? all))
      fail(`barrier ${id} is in use with another thread count`);
    barrier.arrived.set(warp, (barrier.arrived.get(warp) ?? 0) | lanes);
    this.barriers.set(id, barrier);
    return barrier;
  }

  review() {
    for (const [id, { threads, arrived, onRelease, paths }] of this.barriers) {
      const isThere = (warp: Warp) => (warp.live & ~(arrived.get(warp) ?? 0)) === 0;
      const count = [...arrived.keys()].filter(isThere).length * warpSize;
      if (threads === undefined ? !this.warps.every(isThere) : count < threads) continue;
      this.barriers.delete(id);
      for (const release of onRelease) release();
      for (const path of paths) path.wake();
      for (const warp of arrived.keys()) warp.join(paths.filter((path) => path.warp === warp));
    }
  }

  afterExit() {
    this.review();
    if (this.warps.every((warp) => warp.live === 0)) this.launch.retire(this);
  }
}
