/**
 * A random kernel as OpenCL C, named `outer`. It takes a buffer with a `ulong` for each work-item, and a bound on
 * its loops' turns. The seed also chooses among ways to say the same: macros, `goto`, and kernels as callees.
 */

import { markerText, type Routine, type Statement, type Variable } from "./kernel.ts";

type Loop = Extract<Statement, { kind: "loop" }>;

/** Also gives the line on which each loop, call and barrier is to be reported. */
export function writeOpenclC(routines: readonly Routine[], groupSize: number, seed: number) {
  const callsKernels = seed % 2 === 1;
  const text = [
    "#include <kclock/kclock.h>",
    "#define DRAW(state) ((state = state * 1664525u + 1013904223u) >> 16)",
    "#define MINE values[get_global_id(0)]",
    "#define LEAVE_IF(state, ...) if (DRAW(state) % 5 == 0) { __VA_ARGS__; }",
    "#define LANE get_local_id(0)",
    "#define WAIT barrier(CLK_LOCAL_MEM_FENCE)",
  ];
  const lines = new Map<Statement, number>();
  const withGoto = new Set<Statement>();
  const site = (statement: Statement, line: string) => lines.set(statement, text.push(line));
  // `u` is passed and returned by value: nothing can be proved of a variable whose address is taken.
  const routineTexts = {
    apart: callsKernels
      ? {
          open: "kernel void apart(global ulong* values, uint rounds) { uint x = MINE;",
          leave: "MINE = x; return",
          call: "MINE = x; apart(values, rounds); x = MINE;",
        }
      : { open: "uint apart(uint x, uint rounds) {", leave: "return x", call: "x = apart(x, rounds);" },
    together: {
      open: "uint together(global ulong* values, local uint* passed, uint u, uint rounds) { uint x = MINE;",
      leave: "MINE = x; return u",
      call: "MINE = x; u = together(values, passed, u, rounds); x = MINE;",
    },
    main: {
      open: `kernel void outer(global ulong* values, uint rounds) { __local uint passed[${groupSize}]; uint x = get_global_id(0), u = get_group_id(0);`,
      leave: "MINE = x; return",
    },
  };

  /** `jumps` has the words for each exit from here. */
  function writeAll(block: readonly Statement[], jumps: Record<string, string>) {
    for (const statement of block) write(statement, jumps);
  }

  function writeLoop(loop: Loop, jumps: Record<string, string>) {
    const id = text.length;
    const usesGoto = (id + seed) % 3 === 0;
    if (usesGoto) withGoto.add(loop);
    text.push(`uint left${id} = DRAW(${loop.on}) % (rounds + 1);`);
    if (loop.form === "do") text.push("do {");
    else if (loop.form === "for") site(loop, `for (; left${id} > 0; left${id}--) {`);
    else if (usesGoto) site(loop, `again${id}: { if (left${id}-- == 0) goto done${id};`);
    else site(loop, `while (true) { if (left${id}-- == 0) break;`);
    text.push("x += 3;");
    const own = usesGoto
      ? { break: `goto done${id}`, continue: `goto next${id}` }
      : { break: "break", continue: "continue" };
    writeAll(loop.body, { ...jumps, ...own });
    if (usesGoto) text.push(`next${id}: ${loop.form === "forever" ? `goto again${id}` : ""};`);
    if (loop.form === "do") site(loop, `} while (left${id}-- > 0);`);
    else text.push("}");
    if (usesGoto) text.push(`done${id}:;`);
  }

  function writeChoice(on: Variable, cases: Statement[][], words: string[], jumps: Record<string, string>) {
    text.push(words[0].replace("?", `DRAW(${on}) % 3`));
    for (const [index, block] of cases.entries()) {
      writeAll(block, jumps);
      text.push(words[index + 1]);
    }
  }

  function write(statement: Statement, jumps: Record<string, string>) {
    switch (statement.kind) {
      case "step":
        return text.push("x = (x) * 5 + 1;");
      case "barrier":
        return site(statement, `passed[LANE] = x; WAIT; x += passed[(LANE + 9) % ${groupSize}]; WAIT;`);
      case "call":
        return site(statement, routineTexts[statement.callee.name].call);
      case "begin":
      case "end":
      case "mark":
        return text.push(markerText(statement));
      case "zone":
        text.push(markerText(statement));
        writeAll(statement.body, jumps);
        return text.push(`KC_END("${statement.name}");`);
      case "loop":
        return writeLoop(statement, jumps);
      case "if":
        return writeChoice(statement.on, statement.cases, ["if (? == 0) {", "} else {", "}"], jumps);
      case "switch": {
        const words = ["switch (?) { case 0: {", "break; } default: {", "} }"];
        return writeChoice(statement.on, statement.cases, words, { ...jumps, break: "break" });
      }
      case "exit": {
        const ends = statement.ends.map((name) => `KC_END("${name}"); `).join("");
        const leave = jumps[statement.word];
        const isBare = ends === "" && !leave.includes(";");
        return text.push(
          isBare
            ? `if (DRAW(${statement.on}) % 5 == 0) ${leave};`
            : `LEAVE_IF(${statement.on}, ${ends}${leave})`,
        );
      }
    }
  }

  for (const { name, body } of routines) {
    const { open, leave } = routineTexts[name];
    text.push(open);
    writeAll(body, { return: leave });
    text.push(`${leave}; }`);
  }
  return { code: `${text.join("\n")}\n`, lines, withGoto };
}
