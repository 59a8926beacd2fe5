/** Runs a random kernel as the manual says that sub-groups do, with no help from kclock. */

import { grouped, listAt } from "../../../src/base/lists.ts";
import type { Exit, Routine, Statement, Variable } from "./kernel.ts";

interface Launch {
  readonly input: Uint32Array;
  readonly groupSize: number;
  readonly subGroupSize: number;
  /** A visit counts only if the sub-group's first lane is among those that make it. */
  readonly leadersOnly?: boolean;
  /**
   * On a CPU, the sites whose visits each lane makes by itself. Between two barriers they count as often as the busiest
   * lane makes them. Every other site has barriers at its ends.
   */
  readonly isParted?: (statement: Statement) => boolean;
  readonly rounds: number;
  /** What a statement is called in a path, or nothing if it is not timed. */
  readonly labelOf: (statement: Statement) => string | undefined;
}

/**
 * Gives the buffer after the launch, the visits to each path of sites, such as `/z0/loop:12`, and the visits with
 * each name and payload, such as `z0 731`.
 */
export function simulate(
  routines: readonly Routine[],
  { input, groupSize, subGroupSize, leadersOnly, isParted, rounds, labelOf }: Launch,
) {
  const values = { x: input.slice(), u: input.map((_, lane) => lane / groupSize) };
  const visits: Record<string, number> = {};
  const payloads: Record<string, number> = {};
  const draw = (on: Variable, lane: number) => {
    values[on][lane] = Math.imul(values[on][lane], 1664525) + 1013904223;
    return values[on][lane] >>> 16;
  };
  const without = (lanes: number[], others: number[]) => lanes.filter((lane) => !others.includes(lane));

  /** `left` collects the lanes that take each exit. The others are returned. */
  function runAll(block: readonly Statement[], lanes: number[], path: string, left: Record<Exit, number[]>) {
    return block.reduce(
      (active, next) => (active.length > 0 ? run(next, active, path, left) : active),
      lanes,
    );
  }

  /** By path, the lane of each piece since the last barrier. */
  const pieces = new Map<string, number[]>();
  const overlapping = new Set<string>();

  /** No barrier divides the visits of a zone that overlaps, until the work-group ends. */
  function countPieces(isLast = false) {
    for (const [path, lanes] of pieces) {
      if (!isLast && overlapping.has(path)) continue;
      const counts = [...grouped(lanes, (lane) => lane).values()].map(({ length }) => length);
      visits[path] = (visits[path] ?? 0) + Math.max(...counts);
      pieces.delete(path);
    }
  }

  function visit(statement: Statement, lanes: number[], outer: string): string {
    const label = labelOf(statement);
    if (!label || statement.kind === "end") return outer;
    const path = `${statement.kind === "begin" ? "" : outer}/${label}`;
    if (isParted?.(statement)) {
      if (statement.kind === "begin") overlapping.add(path);
      listAt(pieces, path).push(...lanes);
      return path;
    }
    const seen = leadersOnly ? lanes.filter((lane) => lane % subGroupSize === 0) : lanes;
    for (const together of grouped(seen, (lane) => Math.floor(lane / subGroupSize)).values()) {
      visits[path] = (visits[path] ?? 0) + 1;
      if (!("hasPayload" in statement && statement.hasPayload)) continue;
      const key = `${statement.name} ${values.x[Math.min(...together)] % 1000}`;
      payloads[key] = (payloads[key] ?? 0) + 1;
    }
    return path;
  }

  function runLoop(
    loop: Extract<Statement, { kind: "loop" }>,
    lanes: number[],
    path: string,
    returned: number[],
  ) {
    const extra = loop.form === "do" ? 1 : 0;
    const turns = new Map(lanes.map((lane) => [lane, extra + (draw(loop.on, lane) % (rounds + 1))]));
    for (let turn = 0, active = lanes; active.length > 0; turn++) {
      const left = { break: [], continue: [], return: returned };
      active = active.filter((lane) => turn < turns.get(lane));
      for (const lane of active) values.x[lane] += 3;
      active = [...runAll(loop.body, active, path, left), ...left.continue];
    }
    return without(lanes, returned);
  }

  function run(statement: Statement, lanes: number[], outer: string, left: Record<Exit, number[]>): number[] {
    const stopsGroup = statement.kind === "barrier" || (labelOf(statement) && !isParted?.(statement));
    if (stopsGroup) countPieces();
    const active = execute(statement, lanes, outer, left);
    if (stopsGroup) countPieces();
    return active;
  }

  function execute(
    statement: Statement,
    lanes: number[],
    outer: string,
    left: Record<Exit, number[]>,
  ): number[] {
    const path = visit(statement, lanes, outer);
    switch (statement.kind) {
      case "begin":
      case "end":
      case "mark":
        return lanes;
      case "step":
        for (const lane of lanes) values.x[lane] = Math.imul(values.x[lane], 5) + 1;
        return lanes;
      case "barrier": {
        const passed = values.x.slice();
        for (const lane of lanes)
          values.x[lane] += passed[lane - (lane % groupSize) + ((lane + 9) % groupSize)];
        // The statement is a pair of barriers.
        countPieces();
        visit(statement, lanes, outer);
        return lanes;
      }
      case "call":
        runAll(statement.callee.body, lanes, path, { break: [], continue: [], return: [] });
        return lanes;
      case "zone":
        return runAll(statement.body, lanes, path, left);
      case "loop":
        return runLoop(statement, lanes, path, left.return);
      case "if":
      case "switch": {
        const first = lanes.filter((lane) => draw(statement.on, lane) % 3 === 0);
        const broken: number[] = [];
        const inner = statement.kind === "switch" ? { ...left, break: broken } : left;
        const sides = [first, without(lanes, first)];
        return [
          ...sides.flatMap((side, index) => runAll(statement.cases[index], side, path, inner)),
          ...broken,
        ];
      }
      case "exit": {
        const leaving = lanes.filter((lane) => draw(statement.on, lane) % 5 === 0);
        left[statement.word].push(...leaving);
        return without(lanes, leaving);
      }
    }
  }

  for (let first = 0; first < input.length; first += groupSize) {
    const lanes = Array.from({ length: groupSize }, (_, lane) => first + lane);
    runAll(routines.at(-1).body, lanes, "", { break: [], continue: [], return: [] });
    countPieces(true);
  }
  return { output: values.x, visits, payloads };
}
