/**
 * Asynchronous copies and mbarriers. A copy lands `copyCycles` after it is issued and no sooner, so a kernel
 * that does not wait for it reads the old bytes.
 */

import { hints } from "./accesses.ts";
import type { Block } from "./block.ts";
import type { Decoder, Semantics, Step } from "./decoder.ts";
import { defined, eachLane, groupLanes, warpSize } from "./lanes.ts";
import { hex, windows } from "./memory.ts";
import { u32, u64 } from "./numbers.ts";
import type { Operand, Space } from "./syntax.ts";
import { fail } from "./tokens.ts";
import type { Path, Warp } from "./warp.ts";

class Mbarrier {
  phase = 0n;
  pending: number;
  pendingBytes = 0;

  constructor(public expected: number) {
    this.pending = expected;
  }

  update(arrivals: number, bytes: number) {
    this.pending -= arrivals;
    this.pendingBytes += bytes;
    if (this.pending < 0) fail("more threads arrive at an mbarrier than it expects");
    if (this.pending > 0 || this.pendingBytes !== 0) return;
    this.phase++;
    this.pending = this.expected;
  }
}

const mbarriers = new WeakMap<Block, Map<number, Mbarrier>>();

/** Gives a lane's mbarrier; with a count, a new one. */
function mbarrierAt(it: Decoder, operand: Operand, space: Space | undefined) {
  const addresses = it.address(operand, space);
  return (path: Path, lane: number, count?: number) => {
    const [address, { block }] = [addresses(path)(lane), path.warp];
    path.reach(lane, address, 8, "shared");
    const all = mbarriers.get(block) ?? new Map<number, Mbarrier>();
    if (count !== undefined) mbarriers.set(block, all.set(address, new Mbarrier(count)));
    return all.get(address) ?? fail(`the mbarrier at ${hex(address - windows.shared)} was never initialised`);
  };
}

function numberAt(it: Decoder, index: number, otherwise?: number) {
  if (!it.operands[index] && otherwise !== undefined) return () => otherwise;
  const values = it.read(it.operands[index], u32);
  return (path: Path, lane: number) => Number(defined(values(path), lane, "the count"));
}

const inEachLane =
  (act: (path: Path, lane: number) => void): Step =>
  (path, lanes) =>
    eachLane(lanes, (lane) => act(path, lane));

/** Lanes go on at the very cycle at which the phase ends, or fail after `tryWaitCycles`. */
function waitForPhase(it: Decoder, space: Space | undefined): Step {
  const isParity = it.take("parity");
  const [destination, barrierOf] = [it.write(it.operands[0]), mbarrierAt(it, it.operands[1], space)];
  const phases = it.read(it.operands[2], isParity ? u32 : u64);
  return (from, lanes) => {
    const { launch } = from.warp.block;
    for (const [barrier, sharing] of groupLanes(lanes, (lane) => barrierOf(from, lane))) {
      for (const [parity, group] of groupLanes(
        sharing,
        (lane) => defined(phases(from), lane, "the phase") & 1n,
      )) {
        const isOver = () => (barrier.phase & 1n) !== parity;
        const results = destination(from);
        const answer = () =>
          eachLane(group, (lane) => {
            results[lane] = BigInt(isOver());
          });
        answer();
        if (isOver()) continue;
        const path = from.suspend(group, "an mbarrier");
        const resume = () => {
          answer();
          path.wake();
        };
        const watch = { isOver, resume };
        launch.watches.add(watch);
        launch.at(
          path.warp.cycle + launch.gpu.settings.tryWaitCycles,
          () => launch.watches.delete(watch) && resume(),
        );
      }
    }
  };
}

function arrive(it: Decoder, space: Space | undefined, drops: boolean): Step {
  const expectsBytes = it.take("expect_tx");
  it.take("noComplete");
  const [destination, barrierOf] = [it.write(it.operands[0]), mbarrierAt(it, it.operands[1], space)];
  const amountOf = numberAt(it, 2, 1);
  return inEachLane((path, lane) => {
    const [barrier, amount] = [barrierOf(path, lane), amountOf(path, lane)];
    const [arrivals, bytes] = expectsBytes ? [1, amount] : [amount, 0];
    destination(path)[lane] = barrier.phase;
    if (drops) barrier.expected -= arrivals;
    barrier.update(arrivals, bytes);
  });
}

function mbarrier(it: Decoder): Step {
  it.ignore(hints);
  it.need("b64");
  const space = it.space();
  if (it.take("try_wait", "test_wait")) return waitForPhase(it, space);
  const action = it.need("arrive", "arrive_drop", "init", "inval", "expect_tx", "complete_tx");
  if (action.startsWith("arrive")) return arrive(it, space, action === "arrive_drop");
  const [barrierOf, amountOf] = [mbarrierAt(it, it.operands[0], space), numberAt(it, 1, 0)];
  if (action === "init") return inEachLane((path, lane) => barrierOf(path, lane, amountOf(path, lane)));
  const sign = action === "expect_tx" ? 1 : -1;
  return inEachLane((path, lane) => barrierOf(path, lane).update(0, sign * amountOf(path, lane)));
}

/** The cycles at which a thread's copies end: the latest, and the last of each committed group. */
interface Copies {
  latest: number;
  groups: number[];
}

const copies = new WeakMap<Warp, Copies[]>();

/** Bulk copies are grouped apart from the others. */
function copiesOf({ warp }: Path, lane: number, isBulk: boolean) {
  const all = copies.get(warp) ?? Array.from({ length: 2 * warpSize }, () => ({ latest: 0, groups: [] }));
  copies.set(warp, all);
  return all[isBulk ? warpSize + lane : lane];
}

function startCopy(it: Decoder, isBulk: boolean): Step {
  it.ignore(hints);
  it.take("bulk_group");
  const [toSpace, fromSpace] = [it.space(), it.space()];
  const [targets, sources] = [it.address(it.operands[0], toSpace), it.address(it.operands[1], fromSpace)];
  const barrierOf = it.take("mbarrier::complete_tx::bytes") && mbarrierAt(it, it.operands[3], "shared");
  const sizeOf = numberAt(it, 2);
  const hasSourceSize = !isBulk && it.operands.length > (it.source.opcode.includes("cache_hint") ? 4 : 3);
  const sourceSizeOf = hasSourceSize ? numberAt(it, 3) : sizeOf;
  return inEachLane((path, lane) => {
    const [size, sourceSize] = [sizeOf(path, lane), sourceSizeOf(path, lane)];
    const bytesAt = (address: number, length: number, space?: Space) =>
      path.reach(lane, address, length, space, isBulk ? 16 : size).slice(address, length);
    const target = bytesAt(targets(path)(lane), size, toSpace);
    const source = sourceSize > 0 ? bytesAt(sources(path)(lane), sourceSize, fromSpace) : [];
    const barrier = barrierOf?.(path, lane);
    const { launch } = path.warp.block;
    const end = path.warp.cycle + launch.gpu.settings.copyCycles;
    if (!barrier) copiesOf(path, lane, isBulk).latest = end;
    launch.at(end, () => {
      target.fill(0).set(source);
      barrier?.update(0, -size);
    });
  });
}

function arriveAfterCopies(it: Decoder): Step {
  it.need("arrive");
  it.need("b64");
  const isCounted = it.take("noinc");
  const barrierOf = mbarrierAt(it, it.operands[0], it.space());
  return inEachLane((path, lane) => {
    const [barrier, { warp }] = [barrierOf(path, lane), path];
    if (!isCounted) barrier.pending++;
    warp.block.launch.at(Math.max(warp.cycle, copiesOf(path, lane, false).latest), () =>
      barrier.update(1, 0),
    );
  });
}

function copy(it: Decoder): Step {
  it.need("async");
  if (it.take("mbarrier")) return arriveAfterCopies(it);
  const isBulk = Boolean(it.take("bulk"));
  const action = it.take("commit_group", "wait_group", "wait_all");
  if (!action) return startCopy(it, isBulk);
  it.take("read");
  const allowedOf = numberAt(it, 0, 0);
  return inEachLane((path, lane) => {
    const { latest, groups } = copiesOf(path, lane, isBulk);
    if (action !== "wait_group") groups.push(latest);
    if (action === "commit_group") return;
    const awaited = groups.splice(0, groups.length - allowedOf(path, lane));
    path.warp.cycle = Math.max(path.warp.cycle, ...awaited);
  });
}

export const asynchronous: Semantics = { mbarrier, cp: copy };
