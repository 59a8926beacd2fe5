/** CSV after RFC 4180: a row for each work-group, and after it one for each of its zones. Unknown cells are empty. */

import { unknownUnit } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import { inert } from "../terminal/text.js";
import { type ByteStream, Piece, putPiece } from "./bytes.js";
import { numberBytes, putThousandths, putWhole } from "./digits.js";
import { type ExportedLaunch, type Exporter, totalIn, visitsIn } from "./format.js";

const columns = [
  ...["type", "name", "kind", "file", "line"],
  ...["trace", "rank", "host", "device", "kernel", "launch", "time_base", "launch_start_ns"],
  ...["x", "y", "z", "unit", "partial", "sub_group", "count", "payload"],
  ...["start_ns", "duration_ns", "start_ticks", "duration_ticks"],
];

/**
 * A spreadsheet runs a cell that begins like a formula, even in quotes, so that gains an apostrophe. One that is
 * set to split at semicolons would find a new cell after each, so the same is done there.
 */
function cell(value: string | number | bigint | null | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = inert(value).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/gu, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const cells = (...values: Parameters<typeof cell>[0][]) => new Piece(`${values.map(cell).join()},`);

const [comma, lineFeed] = Buffer.from(",\n");
const unknown = Number.NaN;

/** The cell, and a comma. */
function putCount(view: DataView, at: number, value: number): number {
  const end = Number.isNaN(value) ? at : putWhole(view, at, value);
  view.setUint8(end, comma);
  return end + 1;
}

function putTime(view: DataView, at: number, value: number): number {
  const end = Number.isNaN(value) ? at : putThousandths(view, at, Math.round(1000 * value));
  view.setUint8(end, comma);
  return end + 1;
}

export class Csv implements Exporter {
  count = 0;
  /** The first cells of a row: for a work-group, and by node. */
  private readonly names = new WeakMap<Kernel, { group: Piece; zones: Piece[] }>();
  /** The cells that the rows being written share. */
  private launchCells = cells();
  private group = 0;
  private subGroup = unknown;

  constructor(private readonly stream: ByteStream) {
    stream.add(`${columns.join()}\n`);
  }

  add(launch: ExportedLaunch): void {
    const { source, kernel, timeline } = launch;
    const { groups, isPlaced } = timeline;
    const names = this.names.get(kernel) ?? this.addNames(kernel);
    const { kind } = source.finder.base;
    const start = timeline.unit === "ns" && (kind === "host" || kind === "device") ? launch.start : null;
    const { file, program, device } = source;
    this.launchCells = cells(
      file,
      program?.rank,
      program?.host,
      device.name,
      kernel.name,
      launch.number,
      kind,
      start,
    );
    for (let group = 0; group < groups.length; group++) {
      this.group = group;
      this.subGroup = unknown;
      this.addRow(
        launch,
        names.group,
        1,
        unknown,
        isPlaced ? groups.start[group] : unknown,
        groups.isWhole[group] === 1 ? groups.duration[group] : unknown,
      );
      for (let stream = groups.firstStream[group]; stream < groups.firstStream[group + 1]; stream++) {
        this.addZones(launch, names.zones, stream);
      }
    }
  }

  private addZones(launch: ExportedLaunch, names: readonly Piece[], stream: number): void {
    const { streams, zones, isPlaced, wrappedZones } = launch.timeline;
    this.subGroup = streams.subGroup[stream];
    for (let zone = streams.firstZone[stream]; zone < streams.firstZone[stream + 1]; zone++) {
      const start = zones.start[zone];
      this.addRow(
        launch,
        names[zones.node[zone]],
        1,
        zones.payload[zone],
        isPlaced ? start : unknown,
        wrappedZones.size > 0 && wrappedZones.has(zones.node[zone]) ? unknown : zones.end[zone] - start,
      );
    }
    if (launch.kernel.timeline) return;
    for (let node = 0; node < names.length; node++) {
      const visits = visitsIn(launch, stream, node);
      if (visits > 0)
        this.addRow(launch, names[node], visits, unknown, unknown, totalIn(launch, stream, node));
    }
  }

  private addRow(
    { timeline }: ExportedLaunch,
    name: Piece,
    count: number,
    payload: number,
    start: number,
    duration: number,
  ): void {
    const { stream, launchCells, group } = this;
    const { groups } = timeline;
    const isNs = timeline.unit === "ns";
    let at = stream.room(name.length + launchCells.length + columns.length * numberBytes);
    const { view } = stream;
    at = putPiece(view, putPiece(view, at, name), launchCells);
    at = putCount(view, at, groups.x[group]);
    at = putCount(view, at, groups.y[group]);
    at = putCount(view, at, groups.z[group]);
    at = putCount(view, at, groups.unit[group] === unknownUnit ? unknown : groups.unit[group]);
    at = putCount(view, at, 1 - groups.isWhole[group]);
    at = putCount(view, at, this.subGroup);
    at = putCount(view, at, count);
    at = putCount(view, at, payload);
    at = putTime(view, at, isNs ? start : unknown);
    at = putTime(view, at, isNs ? duration : unknown);
    at = putTime(view, at, isNs ? unknown : start);
    at = putTime(view, at, isNs ? unknown : duration);
    view.setUint8(at - 1, lineFeed);
    stream.length = at;
    this.count++;
  }

  private addNames(kernel: Kernel) {
    const type = kernel.timeline ? "zone" : "total";
    const names = {
      group: cells("group", kernel.name, null, null, null),
      zones: kernel.nodes.map(({ site }) => {
        const { name, kind, file, line } = kernel.sites[site];
        return cells(type, name, kind, file, line);
      }),
    };
    this.names.set(kernel, names);
    return names;
  }
}
