/** A made-up launch of any size, since no CPU driver has many units or runs many sub-groups at once. */

import { claimedClock } from "../src/clocks/clock.js";
import { RecordKind, Stream, streamWords, tagOf, Zone } from "../src/records/layout.js";
import { encodeChunk, encodeLaunch, TraceWriter } from "../src/trace/writer.js";

export interface Shape {
  readonly units: number;
  readonly groupsOnUnit: number;
  readonly grid: readonly [number, number];
  readonly subGroups: number;
  /** Each is a zone with three inside it. */
  readonly turns: number;
}

const names = ["tile", "load", "multiply", "store"];

export const zonesIn = ({ grid, subGroups, turns }: Shape) =>
  grid[0] * grid[1] * subGroups * turns * names.length;

function recordsOf(shape: Shape) {
  const { units, groupsOnUnit, grid, subGroups, turns } = shape;
  const stride = streamWords(names.length);
  const streams = new Uint32Array(grid[0] * grid[1] * subGroups * stride);
  const zones = new Uint32Array(zonesIn(shape) * Zone.words);
  const freeAt = new Array<number>(units * groupsOnUnit).fill(0);
  let [seed, zoneAt] = [1, 0];
  const about = (mean: number) => {
    seed = (seed * 48271) % 0x7fffffff;
    return Math.round(mean * (0.5 + seed / 0x7fffffff));
  };
  for (let group = 0, id = 0; group < grid[0] * grid[1]; group++) {
    const slot = freeAt.indexOf(Math.min(...freeAt));
    const entry = freeAt[slot] + about(200);
    const weight = 1 + Math.sin(group / grid[0] / 5) ** 2;
    for (let subGroup = 0; subGroup < subGroups; subGroup++, id++) {
      const record = streams.subarray(id * stride);
      let now = about(100);
      const visit = (node: number, begin: number) => {
        zones.set([tagOf(RecordKind.zone, 0, node), id, begin, now], zoneAt);
        zoneAt += Zone.words;
        record[Stream.counters + 2 * node]++;
        record[Stream.counters + 2 * node + 1] += now - begin;
      };
      for (let turn = 0; turn < turns; turn++) {
        const outer = now;
        for (const [inner, mean] of [600, 900 * weight, 200].entries()) {
          const begin = now + 20;
          now = begin + about(mean);
          visit(inner + 1, begin);
        }
        visit(0, outer);
        now += about(80);
      }
      const where = [
        group % grid[0],
        Math.floor(group / grid[0]),
        0,
        subGroup | (subGroups << 16),
        slot % units,
      ];
      record.set([tagOf(RecordKind.stream, 0, stride / 4), ...where, entry, 0, entry + now, 0, now, 0, id]);
      freeAt[slot] = Math.max(freeAt[slot], entry + now);
    }
  }
  return { streams, zones };
}

export function writeMadeUpTrace(file: string, shape: Shape): void {
  const clock = { ...claimedClock("device"), widthBits: 64, hertz: 1e9, stepTicks: 1 };
  const records = recordsOf(shape);
  const writer = new TraceWriter(file);
  writer.write(
    encodeChunk("DEVC", {
      name: "made up",
      api: "host",
      driver: "",
      isCpu: false,
      anchorTickNs: null,
      clocks: [clock],
    }),
  );
  writer.write(
    encodeChunk("KERN", {
      ...{ device: 0, id: "tiles", name: "tiles", specialisation: {}, notes: [] },
      ...{ timeline: true, everyGroup: 1, bufferBytes: 0 },
      clocks: { cycle: "device", steady: "device" },
      sites: names.map((name) => ({ name, kind: "zone", file: null, line: null })),
      nodes: names.map((_, site) => ({ site, parent: site === 0 ? -1 : 0 })),
    }),
  );
  const [width, height] = shape.grid;
  const launch = { kernel: 0, plain: false, anchors: null, serialised: false, ambiguous: false, dropped: 0 };
  const counts = { streams: width * height * shape.subGroups, zones: zonesIn(shape) };
  writer.write(encodeLaunch({ ...launch, ...counts, grid: [width, height, 1] }, records));
  writer.write(encodeChunk("DONE", { unmatched: 0 }));
  writer.publish();
  writer.close();
}
