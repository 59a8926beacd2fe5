/** The special registers. */

import type { Access } from "./decoder.ts";
import { columnOf, warpSize } from "./lanes.ts";
import { fail } from "./tokens.ts";
import type { Warp } from "./warp.ts";

type Reading = (warp: Warp, axis: number) => number | bigint;

/** The x, y and z of the `index`th of `size` things. */
export const coordinatesOf = (index: number, [x, y]: number[]) => [
  index % x,
  Math.floor(index / x) % y,
  Math.floor(index / (x * y)),
];

const clock = ({ block, cycle }: Warp) => block.launch.gpu.cycleCounter(block.sm, cycle);
const timer = ({ block, cycle }: Warp) => block.launch.gpu.globalTimer(cycle);
const low = (value: bigint) => BigInt.asUintN(32, value);

const ofWarp: Record<string, Reading> = {
  WARP_SZ: () => warpSize,
  "%ntid": ({ block }, axis) => block.launch.blockSize[axis],
  "%ctaid": ({ block }, axis) => block.id[axis],
  "%nctaid": ({ block }, axis) => block.launch.gridSize[axis],
  "%clusterid": ({ block }, axis) => block.id[axis],
  "%nclusterid": ({ block }, axis) => block.launch.gridSize[axis],
  "%cluster_ctaid": () => 0,
  "%cluster_nctaid": () => 1,
  "%cluster_ctarank": () => 0,
  "%cluster_nctarank": () => 1,
  // The warp's place in its SM, which is not its place in its block.
  "%warpid": ({ block, index }) => (block.slot * block.warps.length + index) % 64,
  "%nwarpid": () => 64,
  "%smid": ({ block }) => block.launch.gpu.settings.smId(block.sm),
  "%nsmid": ({ block }) => block.launch.gpu.smIdLimit,
  "%gridid": ({ block }) => block.launch.gridId,
  "%dynamic_smem_size": ({ block }) => block.launch.sharedBytes,
  "%clock64": clock,
  "%clock": (warp) => low(clock(warp)),
  "%clock_hi": (warp) => clock(warp) >> 32n,
  "%globaltimer": timer,
  "%globaltimer_lo": (warp) => low(timer(warp)),
  "%globaltimer_hi": (warp) => timer(warp) >> 32n,
};

const ofLane: Record<string, (lane: number, warp: Warp, axis: number) => number> = {
  "%tid": (lane, { index, block }, axis) =>
    coordinatesOf(index * warpSize + lane, block.launch.blockSize)[axis],
  "%laneid": (lane) => lane,
  "%lanemask_eq": (lane) => 2 ** lane,
  "%lanemask_lt": (lane) => 2 ** lane - 1,
  "%lanemask_le": (lane) => 2 ** (lane + 1) - 1,
  "%lanemask_ge": (lane) => 2 ** 32 - 2 ** lane,
  "%lanemask_gt": (lane) => 2 ** 32 - 2 ** (lane + 1),
};

export function specialRegister(fullName: string): Access {
  const [name, component = "x"] = fullName.split(".");
  const axis = "xyz".indexOf(component);
  if (ofWarp[name]) return ({ warp }) => columnOf(BigInt(ofWarp[name](warp, axis)));
  if (ofLane[name])
    return ({ warp }) => columnOf(0n).map((_, lane) => BigInt(ofLane[name](lane, warp, axis)));
  return fail(`${fullName} is not declared`);
}
