import { expect, test } from "vitest";
import { CudaSorter } from "../../src/capture/backends/cuda/sorter.ts";
import { Certainty, Route } from "../../src/capture/channel/messages/enumerations.ts";
import { lineWords, streamLines } from "../../src/records/cuda-buffer.ts";
import { RecordKind, Stream, slotWords, streamWords, tagOf } from "../../src/records/layout.ts";

/** The lines that a warp claims. Its times lie on both sides of a carry into the high word. */
function warp({ gridId, block, at, number = 0, grid = 2, kernel = 1, life = 10, nodes = 0, id = 0 }) {
  const reading = (ns) => [(ns - 100) >>> 0, ns < 100 ? 7 : 8];
  const words = new Uint32Array(streamLines(nodes) * lineWords);
  const tag = tagOf(RecordKind.stream, kernel, streamWords(nodes) / slotWords);
  words.set([
    tag,
    block,
    0,
    0,
    number,
    0,
    ...reading(at),
    ...(life ? reading(at + life) : [0, 0]),
    life,
    0,
    id,
  ]);
  words.set([gridId, grid, 1, 1], streamWords(nodes));
  return [...words];
}

const zone = (id, begin) => [tagOf(RecordKind.zone, 1, 0), id, begin, begin + 1];

/** Plays a shim. Each round gives its launches as `name: block@entry… -dropped`. */
class Shim {
  readonly sorter;
  private sequence = 0;
  sorted = [];

  constructor({ isChoosing = false } = {}) {
    this.sorter = new CudaSorter(isChoosing);
  }

  launch(
    name,
    {
      grid = 2,
      kernel = 1,
      threads = 32,
      nodes = 0,
      route = Route.direct,
      certainty = Certainty.sure,
      ...more
    } = {},
  ) {
    const { sequence = this.sequence++, everyGroup = 1, hasProbes = true } = more;
    const streamSlots = streamWords(nodes) / slotWords;
    const size = grid ? [grid, 1, 1] : [0, 0, 0];
    this.sorter.announce(
      { name, kernel, grid: size, streamSlots, everyGroup, isWanted: route !== Route.guest },
      { submittedAt: 0n, cuda: { sequence: BigInt(sequence), threads, hasProbes, route, certainty } },
    );
    return this;
  }

  send(...claims) {
    this.sorter.receive(0, new Uint8Array(Uint32Array.from(claims.flat()).buffer));
    return this;
  }

  round({ isQuiet = false, hasOverflowed = false } = {}) {
    this.sorted = [...this.sorter.release({ isQuiet, hasOverflowed })];
    return this.sorted.map(({ launch, records: { streams }, found }) => {
      const step = launch.streamSlots * slotWords;
      const warps = Array.from({ length: streams.length / step }, (_, row) => {
        return `${streams[row * step + Stream.group]}@${(streams[row * step + Stream.steadyEntry] + 100) >>> 0}`;
      });
      return [`${launch.name}:`, ...warps.sort(), ...(found.dropped ? [-found.dropped] : [])].join(" ");
    });
  }

  get losses() {
    return this.sorter.losses.filter(({ count }) => count > 0).map(({ count, words }) => words(count));
  }

  end(options = {}) {
    return this.round({ ...options, isQuiet: true });
  }
}

test("overlapping launches of one kernel are told apart by %gridid, in the order of their submission", () => {
  const shim = new Shim().launch("second", { sequence: 1 }).launch("first", { sequence: 0 });
  const [first, second] = [0xffffffff, 0];
  shim.send(
    warp({ gridId: second, block: 0, at: 1 }),
    warp({ gridId: first, block: 1, at: 2 }),
    warp({ gridId: second, block: 1, at: 3 }),
    warp({ gridId: first, block: 0, at: 4 }),
  );
  expect(shim.end()).toEqual(["first: 0@4 1@2", "second: 0@1 1@3"]);
  expect(shim.sorted[0].found.inferred).toBeUndefined();
});

test("replays that share %gridid are told apart by time, in whichever ring their warps wrote", () => {
  const shim = new Shim();
  for (const name of "abc") shim.launch(name, { route: Route.graph });
  for (const block of [1, 0])
    shim.send(...[50, 99, 200].map((at) => warp({ gridId: 5, block, at: at + block })));
  expect(shim.end()).toEqual(["a: 0@50 1@51", "b: 0@99 1@100", "c: 0@200 1@201"]);
  expect(shim.sorted.map(({ found }) => found.inferred)).toEqual([true, true, true]);
});

test("a launch whose records come in two rounds stays one, and does not take the start of the next", () => {
  const shim = new Shim().launch("a", { route: Route.graph }).send(warp({ gridId: 5, block: 0, at: 1 }));
  expect(shim.round()).toEqual([]);
  shim
    .launch("b", { route: Route.graph })
    .send(warp({ gridId: 5, block: 1, at: 2 }), warp({ gridId: 5, block: 0, at: 30 }));
  expect(shim.round()).toEqual(["a: 0@1 1@2"]);
  expect(shim.send(warp({ gridId: 5, block: 1, at: 31 })).round()).toEqual(["b: 0@30 1@31"]);
  expect([shim.sorter.waiting, shim.sorter.unmatched]).toEqual([0, 0]);
});

test("after an overflow, missing warps are counted, and so are whole launches", () => {
  const shim = new Shim()
    .launch("part", { threads: 33 })
    .launch("none", { grid: 7, threads: 64, everyGroup: 3 });
  shim.send(warp({ gridId: 1, block: 1, at: 1 }));
  expect(shim.round({ hasOverflowed: true })).toEqual([]);
  expect(shim.round()).toEqual(["part: 1@1 -3"]);
  expect(shim.sorted[0].records.streams[Stream.subGroup] >>> 16).toBe(2);
  expect(shim.round()).toEqual(["none: -6"]);
});

test("without an overflow, a block that never started is not a dropped one", () => {
  expect(
    new Shim()
      .launch("a")
      .send(warp({ gridId: 1, block: 0, at: 1 }))
      .end(),
  ).toEqual(["a: 0@1"]);
});

test("the start of one replay and the end of the next do not become one long launch", () => {
  const shim = new Shim().launch("a", { route: Route.graph }).launch("b", { route: Route.graph });
  shim.send(warp({ gridId: 5, block: 0, at: 1 }), warp({ gridId: 5, block: 1, at: 900 }));
  expect(shim.end({ hasOverflowed: true })).toEqual(["a: 0@1 -1", "b: 1@900 -1"]);
});

test("a kernel in a conditional node has as many launches as it ran", () => {
  const shim = new Shim()
    .launch("loop", { grid: 0, route: Route.graph })
    .launch("never", { grid: 0, kernel: 2 });
  shim.send(...[1, 20].map((at) => warp({ gridId: 5, block: 0, at, grid: 1 })));
  expect(shim.end()).toEqual(["loop: 0@1", "loop: 0@20"]);
  expect(shim.sorted[0].found.grid).toEqual([1, 1, 1]);
});

test("an idle launch whose probes came on halfway is not taken for the wanted one", () => {
  const shim = new Shim()
    .launch("wanted", { certainty: Certainty.contested })
    .send(warp({ gridId: 1, block: 1, at: 1 }));
  shim.send(...[0, 1].map((block) => warp({ gridId: 2, block, at: 5 })));
  expect(shim.end()).toEqual(["wanted: 0@5 1@5"]);
  expect([shim.sorted[0].isAmbiguous, shim.sorter.unmatched]).toEqual([true, 1]);
});

test("a launch without probes takes no run, and a warp that never left is no record", () => {
  const shim = new Shim().launch("plain", { hasProbes: false }).launch("probed");
  shim.send(warp({ gridId: 1, block: 0, at: 1 }), warp({ gridId: 1, block: 1, at: 1, life: 0 }));
  expect([shim.end(), shim.sorter.unmatched]).toEqual([["plain:", "probed: 0@1"], 1]);
});

test("zones follow their streams across rounds and cut messages, and those of no stream are counted", () => {
  const shim = new Shim().launch("a", { nodes: 3, grid: 1 }).launch("b", { nodes: 3, grid: 1 });
  const [a, b] = [1, 2].map((id) => warp({ gridId: id, block: 0, at: id, grid: 1, nodes: 3, id }));
  shim.send(zone(2, 20), zone(9, 90), a.slice(0, lineWords)).send(a.slice(lineWords), zone(1, 10));
  expect(shim.round()).toEqual([]);
  expect(shim.send(b, zone(1, 11), [0, 5, 5, 5]).round()).toEqual(["a: 0@1"]);
  expect([...shim.sorted[0].records.zones]).toEqual([...zone(1, 10), ...zone(1, 11)]);
  expect(shim.round()).toEqual(["b: 0@2"]);
  expect([[...shim.sorted[0].records.zones], shim.sorter.unmatched]).toEqual([zone(2, 20), 1]);
});

/** The claims of a whole launch of two blocks. */
const run = (gridId, at) => [0, 1].flatMap((block) => warp({ gridId, block, at }));

test("a guest takes its own run, though its context counts launches by itself", () => {
  const shim = new Shim().launch("a").launch("guest", { route: Route.guest }).launch("b").launch("c");
  shim.send(run(7, 1), run(1, 20), run(9, 40), run(8, 60));
  expect(shim.end()).toEqual(["a: 0@1 1@1", "guest: 0@20 1@20", "b: 0@60 1@60", "c: 0@40 1@40"]);
});

test("a run that nobody saw is a launch, and none of its queue keeps what the host knew of it", () => {
  const shim = new Shim().launch("a").send(run(1, 1), run(2, 20), warp({ gridId: 3, block: 1, at: 40 }));
  expect(shim.end()).toEqual(["a: 0@1 1@1", "a: 0@20 1@20"]);
  for (const { found, submittedAt } of shim.sorted)
    expect([found, submittedAt]).toEqual([
      expect.objectContaining({ inferred: true, anchors: null }),
      undefined,
    ]);
  expect([shim.sorter.unmatched, shim.losses]).toEqual([1, []]);
});

test("a chosen launch does not take an unseen run that comes a round before its own", () => {
  const shim = new Shim({ isChoosing: true }).launch("a").send(run(1, 1));
  expect([shim.round(), shim.send(run(2, 20)).round(), shim.end()]).toEqual([[], [], []]);
  expect(shim.losses).toEqual([expect.stringMatching(/lacks 1 launch whose records could not be told/)]);
});

test("%gridid tells which launches a full buffer has cost, unless it has run ahead of the calls before", () => {
  const play = (secondGridId) => {
    const shim = new Shim();
    shim.launch("a").send(run(1, 1)).end();
    shim.launch("b").send(run(secondGridId, 20)).end();
    shim
      .launch("c")
      .launch("d")
      .send(run(secondGridId + 2, 60));
    return [shim.end({ hasOverflowed: true }), shim.sorted.some(({ found }) => found.inferred)];
  };
  expect(play(2)).toEqual([["c: -2", "d: 0@60 1@60"], false]);
  expect(play(5)[1]).toBe(true);
});

test("a launch that left no records in a buffer with room is not blamed on the buffer", () => {
  const shim = new Shim().launch("a");
  expect([shim.end(), shim.losses]).toEqual([
    [],
    [expect.stringMatching(/lacks 1 launch that left no records/)],
  ]);
});
