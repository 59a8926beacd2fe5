/**
 * Seeded kernels of nested loops, branches, switches, zones, calls and barriers, with every kind of early exit.
 * `random-shader.ts` writes one as GLSL, and `simulate.ts` says what it must compute and how often each site runs.
 *
 * Every decision draws a fresh number, so no optimiser can make it: from `x`, which is the lane's own, or from `u`,
 * which is the same in a whole work-group. Barriers stand only where no decision on `x` can have parted the lanes.
 */

export type Variable = "x" | "u";
export type Exit = "break" | "continue" | "return";

export type Statement =
  | { kind: "step" | "barrier" }
  | { kind: "call"; callee: Routine }
  /** A payload is `x % 1000`. */
  | { kind: "zone"; name: string; body: Statement[]; hasPayload?: boolean }
  /** A begin or an end on its own is of a zone that overlaps the others. */
  | { kind: "begin" | "end" | "mark"; name: string; hasPayload?: boolean }
  | { kind: "loop"; form: "for" | "do" | "forever"; on: Variable; body: Statement[] }
  | { kind: "if" | "switch"; on: Variable; cases: Statement[][] }
  /** `ends` are the zones that it ends with markers before it leaves. */
  | { kind: "exit"; word: Exit; on: Variable; ends: string[] };

export interface Routine {
  readonly name: string;
  readonly body: Statement[];
}

/** Where an exit leads: whether all lanes must take it together, and how many zones stay open. */
interface Target {
  readonly on: Variable;
  readonly zones: number;
}

interface Context {
  readonly depth: number;
  /** `u` where all lanes of the work-group are sure to be. */
  readonly on: Variable;
  readonly open: readonly string[];
  readonly targets: Partial<Record<Exit, Target>>;
  readonly callees: readonly (Routine & { on: Variable })[];
}

/** The last routine is `main`. With `overlaps`, the same kernel also has overlapping zones, marks and payloads. */
export function randomKernel(seed: number, { overlaps = false } = {}): Routine[] {
  let state = 1 + seed * 7919;
  let zones = 0;
  const below = (count: number) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const oneOf = <T>(choices: readonly T[]) => choices[below(choices.length)];

  function leaf(at: Context): Statement {
    const callees = at.callees.filter(({ on }) => on === "x" || at.on === "u");
    const exits = Object.entries(at.targets).filter(([, { on }]) => on === at.on);
    const choices: Statement[] = [
      { kind: at.on === "u" ? "barrier" : "step" },
      ...callees.slice(-1).map((callee) => ({ kind: "call", callee }) as const),
      ...exits.map(([word, target]): Statement => {
        const ends = below(2) ? at.open.slice(target.zones).reverse() : [];
        return { kind: "exit", word: word as Exit, on: at.on, ends };
      }),
    ];
    return oneOf(choices);
  }

  function compound(at: Context): Statement {
    const on = at.on === "u" && below(3) > 0 ? "u" : "x";
    const target = { on, zones: at.open.length } as const;
    const inner = (targets = {}) =>
      block({ ...at, depth: at.depth - 1, on, targets: { ...at.targets, ...targets } });
    const kind = oneOf(["zone", "loop", "loop", "loop", "if", "switch"] as const);
    if (kind === "if") return { kind, on, cases: [inner(), inner()] };
    if (kind === "switch") return { kind, on, cases: [0, 1].map(() => inner({ break: target })) };
    if (kind === "loop") {
      const form = oneOf(["for", "do", "forever"] as const);
      return { kind, form, on, body: inner({ break: target, continue: target }) };
    }
    const name = `z${zones++}`;
    return { kind, name, body: block({ ...at, depth: at.depth - 1, open: [...at.open, name] }) };
  }

  function block(at: Context): Statement[] {
    const nested = at.depth > 0 ? [compound(at)] : [];
    const leaves = Array.from({ length: 1 + below(2) }, () => leaf(at));
    return leaves.toSpliced(below(leaves.length + 1), 0, ...nested);
  }

  const bodyOf = (on: Variable, depth: number, callees: Context["callees"], canReturn = true) =>
    block({ depth, on, open: [], callees, targets: canReturn ? { return: { on, zones: 0 } } : {} });
  const apart = { name: "apart", on: "x", body: bodyOf("x", 2, []) } as const;
  const together = { name: "together", on: "u", body: bodyOf("u", 2, [apart]) } as const;
  const main: Statement[] = [
    { kind: "call", callee: together },
    ...bodyOf("u", 2, [], false),
    ...bodyOf("x", 3, [apart]),
  ];
  const routines = [apart, together, { name: "main", body: main }];
  if (overlaps) addOverlaps(routines, below);
  return routines;
}

function addOverlaps(routines: readonly Routine[], below: (count: number) => number): void {
  const names = ["o0", "o1"];
  const marker = (kind: "begin" | "end" | "mark", name: string): Statement => ({
    kind,
    name,
    hasPayload: kind !== "end" && below(3) > 0,
  });
  let marks = 0;
  function strew(block: Statement[]) {
    for (const statement of block) {
      if (statement.kind === "zone") statement.hasPayload = below(3) > 0;
      if ("body" in statement) strew(statement.body);
      if ("cases" in statement) statement.cases.forEach(strew);
    }
    const kind = (["begin", "end", "mark", undefined] as const)[below(4)];
    if (kind)
      block.splice(
        below(block.length + 1),
        0,
        marker(kind, kind === "mark" ? `m${marks++}` : names[below(2)]),
      );
  }
  for (const { body } of routines) strew(body);
  // Begun twice, a zone cannot nest. And so every marker has a partner that it can reach.
  routines.at(-1).body.unshift(...[...names, ...names].map((name) => marker("begin", name)));
  routines.at(-1).body.push(...names.map((name) => marker("end", name)));
}

/** The macro that a marker is, or that begins a zone. */
export function markerText({ kind, name, hasPayload }: Extract<Statement, { name: string }>): string {
  const macro = `KC_${kind === "zone" ? "BEGIN" : kind.toUpperCase()}`;
  return hasPayload ? `${macro}_WITH("${name}", x % 1000);` : `${macro}("${name}");`;
}
