/** Instructions at which lanes or warps wait for each other. */

import { updateOf } from "./accesses.ts";
import { type Access, type Decoder, itemsOf, type Semantics, type Step } from "./decoder.ts";
import {
  type Column,
  columnOf,
  defined,
  eachLane,
  groupLanes,
  has,
  lanesWhere,
  lowest,
  maskValue,
  type Value,
} from "./lanes.ts";
import { hex } from "./memory.ts";
import { pred, u32 } from "./numbers.ts";
import { fail } from "./tokens.ts";
import type { Path, Warp } from "./warp.ts";

/** Lanes that meet at the same kind of instruction with the same mask, though perhaps at different places. */
interface Meeting {
  lanes: number;
  /** What each lane brought. */
  offers: Column;
  guests: { path: Path; finish: () => void }[];
  review(): void;
}

/** Gives a lane's results, for the destination and for the predicate after its `|`. */
type Outcome = (lane: number, meeting: Meeting, path: Path) => Value[];

const meetings = new WeakMap<Warp, Map<string, Meeting>>();

function meetingOf(warp: Warp, key: string, mask: number) {
  const open = meetings.get(warp) ?? new Map<string, Meeting>();
  const meeting: Meeting = open.get(key) ?? {
    lanes: 0,
    offers: columnOf(undefined),
    guests: [],
    review() {
      if ((mask & warp.live & ~meeting.lanes) !== 0) return;
      open.delete(key);
      warp.onExit.delete(meeting.review);
      for (const { finish } of meeting.guests) finish();
      warp.join(meeting.guests.map(({ path }) => path));
    },
  };
  meetings.set(warp, open.set(key, meeting));
  warp.onExit.add(meeting.review);
  return meeting;
}

/** An instruction whose last operand is the mask of the lanes that take part. */
function synchronised(it: Decoder, offered?: Access, outcome?: Outcome): Step {
  it.need("sync");
  const masks = it.read(it.operands.at(-1), u32);
  const destinations = outcome ? itemsOf(it.operands[0]).map((item) => it.write(item)) : [];
  return (from, lanes) => {
    const [column, offers] = [masks(from), offered?.(from)];
    for (const [mask, group] of groupLanes(lanes, (lane) => Number(defined(column, lane, "the mask")))) {
      if ((group & ~mask) !== 0) fail(`lane ${lowest(group & ~mask)} is not in its own mask ${hex(mask)}`);
      const path = from.suspend(group, `lanes ${hex(mask)}`);
      const meeting = meetingOf(path.warp, `${it.source.opcode} ${mask}`, mask);
      const finish = () => {
        const columns = destinations.map((destination) => destination(path));
        eachLane(outcome ? group : 0, (lane) => {
          const results = (outcome as Outcome)(lane, meeting, path);
          for (const [index, each] of columns.entries()) each[lane] = results[index];
        });
        path.wake();
      };
      eachLane(offers ? group : 0, (lane) => {
        meeting.offers[lane] = offers?.[lane];
      });
      meeting.lanes |= group;
      meeting.guests.push({ path, finish });
      meeting.review();
    }
  };
}

const offersOf = ({ lanes, offers }: Meeting) => offers.filter((_, lane) => has(lanes, lane));

/** An outcome that depends on what every lane brought. */
const ofAll =
  (outcome: Outcome): Outcome =>
  (lane, meeting, path) =>
    offersOf(meeting).includes(undefined) ? [] : outcome(lane, meeting, path);

const agreeing = ({ lanes, offers }: Meeting, value: Value) =>
  lanesWhere(lanes, (lane) => offers[lane] === value);

function shuffle(it: Decoder): Step {
  const mode = it.need("up", "down", "bfly", "idx");
  const [values, distances, bounds] = [it.type(), u32, u32].map((type, index) =>
    it.read(it.operands[index + 1], type),
  );
  return synchronised(it, values, (lane, { offers }, path) => {
    const distance = Number(defined(distances(path), lane, "the source lane")) & 31;
    const bound = Number(defined(bounds(path), lane, "the clamp"));
    const segment = (bound >> 8) & 31;
    const limit = (lane & segment) | (bound & 31 & ~segment);
    const idx = (lane & segment) | (distance & ~segment);
    const source = { up: lane - distance, down: lane + distance, bfly: lane ^ distance, idx }[mode];
    const isInRange = mode === "up" ? source >= limit : source <= limit;
    return [offers[isInRange ? source : lane], BigInt(isInRange)];
  });
}

function vote(it: Decoder): Step {
  const mode = it.need("all", "any", "uni", "ballot");
  it.type();
  const outcome: Outcome = (_, meeting) => {
    const ayes = agreeing(meeting, 1n);
    const [all, any] = [ayes === meeting.lanes, ayes !== 0];
    return [mode === "ballot" ? maskValue(ayes) : BigInt({ all, any, uni: all || !any }[mode])];
  };
  return synchronised(it, it.read(it.operands[1], pred), ofAll(outcome));
}

function match(it: Decoder): Step {
  const isAny = it.need("any", "all") === "any";
  const outcome: Outcome = (lane, meeting) => {
    const alike = agreeing(meeting, meeting.offers[lane]);
    return isAny || alike === meeting.lanes ? [maskValue(alike), 1n] : [0n, 0n];
  };
  return synchronised(it, it.read(it.operands[1], it.type()), ofAll(outcome));
}

function reduce(it: Decoder): Step {
  const type = it.type();
  const update = updateOf(it, type);
  const outcome: Outcome = (_, meeting) => [
    BigInt.asUintN(
      32,
      (offersOf(meeting) as bigint[]).reduce((a, b) => update(a, b, 0n)),
    ),
  ];
  return synchronised(it, it.read(it.operands[1], type), ofAll(outcome));
}

/** `bar` and `barrier`. */
function barrier(it: Decoder): Step {
  if (it.take("warp")) return synchronised(it);
  it.ignore(/^(cta|aligned)$/);
  const action = it.need("sync", "arrive", "red");
  const reduction = action === "red" ? it.need("popc", "and", "or") : undefined;
  if (reduction) it.type();
  const [id, count] = (reduction ? it.operands.slice(1, -1) : it.operands).map((operand) =>
    it.read(operand, u32),
  );
  const destination = it.write(reduction && it.operands[0]);
  const ballots = reduction && it.read(it.operands.at(-1), pred);
  return (from, lanes) => {
    const { warp } = from;
    const numberOf = (access: Access) => Number(defined(access(from), lowest(lanes), "the barrier"));
    const { votes, onRelease, paths } = warp.block.arrive(
      numberOf(id),
      count && numberOf(count),
      warp,
      lanes,
    );
    if (ballots) eachLane(lanes, (lane) => votes.push(defined(ballots(from), lane, "the predicate") === 1n));
    if (action !== "arrive") {
      const path = from.suspend(lanes, `barrier ${numberOf(id)}`);
      paths.push(path);
      onRelease.push(() => {
        const popc = votes.filter(Boolean).length;
        const result = BigInt({ popc, and: popc === votes.length, or: popc > 0 }[reduction ?? "popc"]);
        eachLane(lanes, (lane) => {
          destination(path)[lane] = result;
        });
      });
    }
    warp.block.review();
  };
}

export const collectives: Semantics = {
  shfl: shuffle,
  vote,
  match,
  redux: reduce,
  bar: barrier,
  barrier,
  elect: (it) =>
    synchronised(it, undefined, (lane, { lanes }) => [BigInt(lowest(lanes)), BigInt(lane === lowest(lanes))]),
  activemask(it) {
    it.type();
    const destination = it.write(it.operands[0]);
    return (path, lanes) =>
      eachLane(lanes, (lane) => {
        destination(path)[lane] = maskValue(lanes);
      });
  },
};
