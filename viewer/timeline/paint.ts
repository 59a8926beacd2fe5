/** The timeline's canvas: the axis, the work-groups in flight, and what is written and outlined over the rows. */

import { formatCount } from "../../src/base/quantities.js";
import { clamp } from "../../src/present/page/numbers.js";
import type { Surface } from "../canvas.js";
import { lengthOf, nameOf } from "../describe.js";
import { formatId, instantIn, timeIn } from "../format.js";
import type { Launch } from "../launch.js";
import { citedStretch, selectedGroups, selectedSlice } from "../state.js";
import { cssOf, inkOn, type Theme, theme as themeSignal } from "../theme.js";
import { type Labelled, paintRows } from "./rows.js";
import { Kind, type Slice, type Tracks, timesOf } from "./tracks.js";
import * as viewport from "./viewport.js";
import { axisPx, flightPx, frame, rowAt, view, xOf, yOf } from "./viewport.js";

const tickPx = 110;
/** More selected work-groups than this stand out by their colour alone. */
const outlinesAtMost = 64;
/** Text is the one thing here that the browser draws piece by piece. The widest slices get it. */
const labelsAtMost = 200;
/** The lengths to which a zone's name is shortened in turn, until it fits. */
const labelWidths = [40, 24, 14, 8];

export function paintTimeline(surface: Surface): void {
  const [tracks, theme] = [viewport.tracks.value, themeSignal.value];
  const { context, width, height } = surface;
  if (viewport.size.peek().width !== width || viewport.size.peek().height !== height)
    viewport.size.value = { width, height };
  if (!tracks) return;
  const { left, top, plotWidth, rowsHeight } = frame.value;
  Object.assign(context, { font: theme.font, textBaseline: "middle" });
  const labelled = paintRows(surface, tracks, theme);
  paintFlight(surface, tracks.launch, theme);
  paintAxis(surface, tracks.launch, theme);
  paintStretches(surface, tracks.launch, theme);
  clipped(surface, [0, top, width, rowsHeight], () => {
    paintLanes(surface, tracks, theme);
    paintScrollbar(surface, theme);
  });
  clipped(surface, [left, top, plotWidth, rowsHeight], () => {
    paintLabels(surface, tracks, labelled, theme);
    paintOutlines(surface, tracks, theme);
  });
}

function clipped({ context }: Surface, box: [number, number, number, number], paint: () => void): void {
  context.save();
  context.beginPath();
  context.rect(...box);
  context.clip();
  paint();
  context.restore();
}

function write({ context }: Surface, text: string, x: number, y: number, textAlign: CanvasTextAlign): void {
  context.textAlign = textAlign;
  context.fillText(text, x, y);
}

function paintAxis(surface: Surface, launch: Launch, theme: Theme): void {
  const { context } = surface;
  const { left, top, plotWidth } = frame.value;
  const { from, to } = view.value;
  const wanted = Math.max(((to - from) * tickPx) / plotWidth, launch.kernel.unit === "ticks" ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= wanted) ?? 10);
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    const x = Math.round(xOf(tick * step));
    const label = instantIn(launch.kernel.unit, tick * step, step);
    context.fillStyle = theme.rule;
    context.fillRect(x, 8, 1, top - 12);
    context.fillStyle = theme.faint;
    if (x + context.measureText(label).width < left + plotWidth) write(surface, label, x + 5, 15, "left");
  }
  if (launch.kernel.unit === "ticks") write(surface, "ticks", left - 8, 15, "right");
  // Where the view lies in the launch.
  if (to - from >= launch.extent) return;
  context.fillStyle = theme.rule;
  context.fillRect(left, 0, plotWidth, 3);
  context.fillStyle = theme.accent;
  const scale = plotWidth / launch.extent;
  context.fillRect(left + Math.min(from * scale, plotWidth - 3), 0, Math.max((to - from) * scale, 3), 3);
}

function paintFlight(surface: Surface, { flight }: Launch, theme: Theme): void {
  if (!flight) return;
  const { context } = surface;
  const { left, plotWidth } = frame.value;
  const { from, to } = view.value;
  const [roof, floor] = [axisPx + 6, axisPx + flightPx - 8];
  const means = new Float64Array(Math.floor(plotWidth));
  flight.meansFrom(from, (to - from) / means.length, means);
  // Rectangles, since a path with a corner at every pixel takes far longer to fill.
  const heights = means.map((mean) => Math.round(((floor - roof) * mean) / (flight.peak || 1)));
  for (let x = 0, next = 1; x < heights.length; x = next++) {
    while (heights[next] === heights[x]) next++;
    context.fillStyle = theme.flight;
    context.fillRect(left + x, floor - heights[x], next - x, heights[x]);
    context.fillStyle = theme.accent;
    context.fillRect(left + x, floor - heights[x] - 1, next - x, 2);
    context.fillRect(left + x, floor - heights[x], 1, heights[x] - (heights[x - 1] ?? heights[x]));
  }
  context.fillStyle = theme.faint;
  write(surface, formatCount(flight.peak), left - 8, roof, "right");
  write(surface, "in flight", left - 8, (roof + floor) / 2, "right");
  write(surface, "0", left - 8, floor - 2, "right");
}

/** The stretch that a finding is about, and the one being dragged out. */
function paintStretches({ context, height }: Surface, { facts }: Launch, theme: Theme): void {
  const { left, plotWidth } = frame.value;
  const marked = citedStretch.value?.map((fraction) => fraction * (facts.span ?? 0));
  for (const [stretch, fillStyle] of [
    [marked, theme.warning],
    [viewport.brush.value, theme.accent],
  ] as const) {
    if (!stretch) continue;
    const [from, to] = stretch.map((time) => clamp(xOf(time), left, left + plotWidth));
    Object.assign(context, { fillStyle, globalAlpha: 0.1 });
    context.fillRect(from, axisPx, to - from, height);
    context.globalAlpha = 1;
    context.fillRect(from, axisPx - 2, to - from, 2);
  }
}

function paintLanes(surface: Surface, tracks: Tracks, theme: Theme): void {
  const { context, height } = surface;
  const { left, top, rowPx } = frame.value;
  const { unitOfLane, laneRows, launch } = tracks;
  const nameOfLane = (lane: number) => {
    if (launch.hasUnits) return unitOfLane[lane] < 0 ? "no unit" : `unit ${unitOfLane[lane]}`;
    if (launch.kernel.hasSharedClock) return `lane ${lane}`;
    return formatId(launch.idOf(tracks.indices[tracks.firsts[laneRows[lane]]]), launch.facts.grid);
  };
  const firstLane = tracks.laneAt(rowAt(top));
  let freeFrom = -Infinity;
  for (let lane = firstLane; lane < unitOfLane.length && yOf(laneRows[lane]) < height; lane++) {
    const y = yOf(laneRows[lane]);
    const continuesUnit = launch.hasUnits && lane > firstLane && unitOfLane[lane] === unitOfLane[lane - 1];
    if (continuesUnit || y < freeFrom) continue;
    context.fillStyle = theme.faint;
    write(surface, nameOfLane(lane), left - 8, Math.max(y, top) + Math.max(rowPx / 2, 6), "right");
    context.fillStyle = theme.rule;
    if (lane > firstLane) context.fillRect(0, y - 1, left, 1);
    freeFrom = Math.max(y, top) + (rowPx < 14 ? 24 : 0);
  }
}

function paintScrollbar({ context, width }: Surface, theme: Theme): void {
  const { top, rowsHeight, maxScroll } = frame.value;
  if (maxScroll === 0) return;
  const length = Math.max(rowsHeight ** 2 / (rowsHeight + maxScroll), 24);
  context.fillStyle = theme.faint;
  context.beginPath();
  context.roundRect(width - 6, top + ((rowsHeight - length) * viewport.scrolled()) / maxScroll, 5, length, 3);
  context.fill();
}

function paintLabels(surface: Surface, { launch }: Tracks, labelled: Labelled[], theme: Theme): void {
  const { context } = surface;
  const { left, rowPx } = frame.value;
  const widths = new Map<string, number>();
  const widthOf = (text: string) =>
    widths.get(text) ?? widths.set(text, context.measureText(text).width).get(text) ?? 0;
  const marks = labelled.filter((slice) => slice.right <= slice.left);
  const widest = labelled
    .filter((slice) => slice.right > slice.left)
    .sort((a, b) => b.right - b.left - (a.right - a.left));
  for (const slice of widest.slice(0, labelsAtMost)) {
    const room = slice.right - slice.left - 9;
    const name = nameOf(launch, slice);
    const whole =
      room > widthOf(name) + 60 ? `${name}   ${timeIn(launch.kernel.unit, lengthOf(launch, slice))}` : name;
    const choices = [whole, name, ...labelWidths.map((width) => nameOf(launch, slice, width))];
    const text = choices.find((choice) => widthOf(choice) <= room);
    context.fillStyle = inkOn(slice.colour);
    if (text) write(surface, text, left + slice.left + 5, yOf(slice.row) + (rowPx + 1) / 2, "left");
  }
  context.strokeStyle = theme.ink;
  for (const { row, colour, left: offset } of marks.slice(0, labelsAtMost)) {
    const [x, y] = [left + offset + 0.5, yOf(row) + rowPx / 2];
    const diamond = new Path2D(`M${x} ${y - 5}l5 5l-5 5l-5 -5z`);
    context.fillStyle = cssOf(colour);
    context.fill(diamond);
    context.stroke(diamond);
  }
}

function paintOutlines({ context, width }: Surface, tracks: Tracks, theme: Theme): void {
  const outline = (slice: Slice | undefined, lineWidth: number) => {
    if (!slice) return;
    const drawn = viewport.drawnAs(tracks, slice);
    const row = tracks.rowsOf[drawn.kind][drawn.index];
    const endRow = drawn.kind === Kind.group ? tracks.laneRows[tracks.laneAt(row) + 1] : row + 1;
    const { start, end } = timesOf(tracks.launch, drawn);
    const [from, to] = [start, end].map((time) => Math.round(clamp(xOf(time), -9, width + 9)));
    // Around a narrow slice or a mark, and not over it.
    const across = Math.max(to - from, start === end ? 15 : 7);
    const box = [
      Math.round((from + to - across) / 2),
      yOf(row) + 1,
      across,
      Math.max(yOf(endRow) - yOf(row) - 3, 1),
    ] as const;
    // A rim in the page's colour, so that it shows on any slice.
    Object.assign(context, { strokeStyle: cssOf(theme.card), lineWidth: lineWidth + 1 }).strokeRect(...box);
    Object.assign(context, { strokeStyle: theme.ink, lineWidth }).strokeRect(...box);
  };
  const groups = selectedGroups.value;
  if (groups.length <= outlinesAtMost) for (const index of groups) outline({ kind: Kind.group, index }, 1);
  outline(viewport.hovered.value, 1);
  outline(selectedSlice.value, 2);
}
