/** The timeline under a mouse, fingers and keys. */

import { greatest } from "../../src/analysis/numbers.js";
import { formatCount } from "../../src/base/quantities.js";
import { clamp } from "../../src/present/page/numbers.js";
import { hideTooltip, onKeys, showTooltip } from "../canvas.js";
import { Description } from "../describe.js";
import { timeIn } from "../format.js";
import { clearSelection, selectedSlice, selectSlice } from "../state.js";
import { Kind, type Slice, type Tracks, timesOf } from "./tracks.js";
import * as viewport from "./viewport.js";
import { brush, frame, hovered, panBy, rowAt, sliceAt, timeAt, tracks, view, zoomBy } from "./viewport.js";

/** A press that moves less is a click. */
const clickPx = 4;
const keyZoom = 1.6;
const linePx = 16;

type Point = { x: number; y: number };
const pointOf = ({ offsetX, offsetY }: MouseEvent): Point => ({ x: offsetX, y: offsetY });

const pressed = new Map<number, Point>();
let drag: { start: Point; action: "pan" | "brush" | "scroll"; hasMoved: boolean } | undefined;
/** Whether the press that ended last was a click, and what the last click found. */
let wasClick = false;
let clicked: Slice | undefined;

function actionAt({ x, y }: Point, { shiftKey }: MouseEvent) {
  const { left, top, plotWidth, maxScroll } = frame.value;
  if (shiftKey || y < top) return "brush";
  return x > left + plotWidth && maxScroll > 0 ? "scroll" : "pan";
}

function tooltipAt({ x, y }: Point) {
  if (!tracks.value || x < frame.value.left) return undefined;
  const { launch, loads, unitOfLane } = tracks.value;
  if (hovered.value) return <Description launch={launch} slice={hovered.value} />;
  const isAbove = y < frame.value.top;
  const mean = (isAbove ? launch.flight : loads[rowAt(y)])?.meanBetween(timeAt(x), timeAt(x + 1));
  if (mean === undefined) return undefined;
  return (
    <>
      <strong>
        {mean < 100 ? Number(mean.toFixed(1)) : formatCount(mean)} in flight
        {!isAbove && !launch.hasAllGroups && ", of those drawn"}
      </strong>
      <span>
        at {timeIn(launch.kernel.unit, timeAt(x))}
        {isAbove ? "" : ` on unit ${unitOfLane[rowAt(y)]}`}
      </span>
    </>
  );
}

function dragTo(point: Point, last: Point, other: Point | undefined): void {
  if (!drag) return;
  drag.hasMoved ||=
    other !== undefined || Math.hypot(point.x - drag.start.x, point.y - drag.start.y) > clickPx;
  if (!drag.hasMoved) return;
  const { top, rowsHeight, maxScroll } = frame.value;
  if (other)
    zoomBy((Math.abs(point.x - other.x) + linePx) / (Math.abs(last.x - other.x) + linePx), timeAt(other.x));
  else if (drag.action === "pan") panBy(last.x - point.x, last.y - point.y);
  else if (drag.action === "brush") brush.value = [timeAt(drag.start.x), timeAt(point.x)];
  else viewport.scrollPx.value = clamp((point.y - top) / rowsHeight, 0, 1) * maxScroll;
}

/** Of the work-groups of a unit's row, one that ran at `time`, or else the nearest. */
function groupOnUnit({ launch, laneOfGroup }: Tracks, row: number, time: number): Slice | undefined {
  const { start, end } = launch.columns.groups;
  const own = [...laneOfGroup.keys()].filter((group) => laneOfGroup[group] === row);
  const index = greatest(own, (group) => -Math.max(start[group] - time, time - end[group], 0));
  return index === undefined ? undefined : { kind: Kind.group, index };
}

function click({ x, y }: Point): void {
  const shown = tracks.value;
  const opensUnit = shown?.detail === "units" && y >= frame.value.top;
  clicked = opensUnit ? groupOnUnit(shown, rowAt(y), timeAt(x)) : sliceAt(x, y);
  if (clicked && opensUnit) viewport.chosenDetail.value = "groups";
  if (clicked) selectSlice(clicked);
  else clearSelection();
}

function release({ pointerId }: PointerEvent): void {
  pressed.delete(pointerId);
  brush.value = undefined;
  if (pressed.size === 0) drag = undefined;
}

/** Moves the selection along its row, or to the nearest slice in a row above or below. With none, takes the middle. */
function step(along: -1 | 0 | 1, down: -1 | 0 | 1): void {
  if (tracks.value?.detail === "units") viewport.chosenDetail.value = "groups";
  const shown = tracks.value;
  if (!shown) return;
  const current = selectedSlice.value && viewport.drawnAs(shown, selectedSlice.value);
  let next = current && along !== 0 ? shown.beside(current, along) : undefined;
  if (!current || down !== 0) {
    const { start, end } = current
      ? timesOf(shown.launch, current)
      : { start: view.value.from, end: view.value.to };
    let row = current ? shown.rowsOf[current.kind][current.index] + down : rowAt(frame.value.top);
    for (; !next && row >= 0 && row < shown.rowCount; row += down || 1)
      next = shown.sliceAt(row, (start + end) / 2, Infinity);
  }
  if (next) selectSlice(next);
}

function zoomAboutSelection(factor: number): void {
  const times = tracks.value && selectedSlice.value && timesOf(tracks.value.launch, selectedSlice.value);
  const middle = times && (times.start + times.end) / 2;
  zoomBy(
    factor,
    middle !== undefined && middle > view.value.from && middle < view.value.to ? middle : undefined,
  );
}

export const zoomIn = () => zoomAboutSelection(keyZoom);
export const zoomOut = () => zoomAboutSelection(1 / keyZoom);
export const zoomToSelection = () => selectedSlice.value && viewport.zoomTo(selectedSlice.value);

/** These work wherever the focus is. */
export const viewKeys = {
  w: zoomIn,
  "+": zoomIn,
  "=": zoomIn,
  s: zoomOut,
  "-": zoomOut,
  a: () => panBy(-frame.value.plotWidth / 6),
  d: () => panBy(frame.value.plotWidth / 6),
  f: zoomToSelection,
  0: viewport.fitView,
};

export const timelineListeners = {
  onKeyDown: onKeys({
    ArrowLeft: () => step(-1, 0),
    ArrowRight: () => step(1, 0),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
    PageUp: () => panBy(0, -frame.value.rowsHeight),
    PageDown: () => panBy(0, frame.value.rowsHeight),
    Enter: zoomToSelection,
  }),

  onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    const start = pointOf(event);
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, start);
    drag ??= { start, action: actionAt(start, event), hasMoved: false };
    hideTooltip();
  },

  onPointerMove(event: PointerEvent) {
    const [point, last] = [pointOf(event), pressed.get(event.pointerId)];
    if (last) {
      dragTo(point, last, [...pressed].find(([id]) => id !== event.pointerId)?.[1]);
      pressed.set(event.pointerId, point);
    } else {
      hovered.value = sliceAt(point.x, point.y);
      showTooltip(event, tooltipAt(point));
    }
  },

  onPointerUp(event: PointerEvent) {
    if (brush.value) viewport.setView(Math.min(...brush.value), Math.max(...brush.value));
    wasClick = drag !== undefined && !drag.hasMoved && drag.action !== "scroll";
    release(event);
  },

  /** The first click of two may open a unit, and other rows then lie under the pointer. So the second picks nothing. */
  onClick(event: MouseEvent) {
    if (event.detail >= 2) return;
    clicked = undefined;
    if (wasClick) click(pointOf(event));
  },

  onPointerCancel: release,

  onPointerLeave() {
    hovered.value = undefined;
    hideTooltip();
  },

  onDblClick() {
    if (clicked) viewport.zoomTo(clicked);
    else viewport.fitView();
  },

  /** A pinch on a touchpad arrives as a wheel with Ctrl. A wheel that has no rows to scroll is the page's. */
  onWheel(event: WheelEvent) {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : linePx;
    const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
    const isAtEnd = viewport.scrolled() === (dy < 0 ? 0 : frame.value.maxScroll);
    if (event.ctrlKey || event.metaKey) zoomBy(2 ** (-clamp(dy, -50, 50) / 75), timeAt(event.offsetX));
    else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) panBy(dx || dy);
    else if (!isAtEnd) panBy(0, dy);
    else return;
    event.preventDefault();
    hideTooltip();
  },
};
