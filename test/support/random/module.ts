/** A random kernel as OpenCL C, to be compiled to SPIR-V. `u` goes by value, so that it can be proved uniform. */

import { scratchFile } from "../tools.ts";
import type { Routine, Statement, Variable } from "./kernel.ts";

const draw = (on: Variable) => `draw(${on === "x" ? "*x" : "u"})`;

/** Also gives the line of each call and barrier, and of each loop that has its test at the top. */
export function writeModule(routines: readonly Routine[], lanes: number) {
  const text = ["#define draw(seed) ((seed = seed * 1664525u + 1013904223u) >> 16)"];
  const lines = new Map<Statement, number>();
  const site = (statement: Statement, line: string) => lines.set(statement, text.push(line));
  const nest = (open: string, body: readonly Statement[], leave: string) => {
    text.push(open);
    for (const statement of body) write(statement, leave);
  };

  function write(statement: Statement, leave: string): void {
    if (statement.kind === "step") {
      text.push("*x = *x * 5 + 1;");
    } else if (statement.kind === "barrier") {
      const wait = "barrier(CLK_LOCAL_MEM_FENCE);";
      site(statement, `passed[lane] = *x; ${wait} *x += passed[(lane + 9) % ${lanes}]; ${wait}`);
    } else if (statement.kind === "call") {
      const { name } = statement.callee;
      site(statement, `${name === "together" ? "u = " : ""}${name}(x, u, rounds, passed, lane);`);
    } else if (statement.kind === "exit") {
      text.push(
        `if (${draw(statement.on)} % 5 == 0) ${statement.word === "return" ? leave : statement.word};`,
      );
    } else if (statement.kind === "zone") {
      nest("", statement.body, leave);
    } else if (statement.kind === "loop") {
      const left = `left${text.length}`;
      text.push(`uint ${left} = ${draw(statement.on)} % (rounds + 1);`);
      const heads = {
        for: `for (; ${left} > 0; ${left}--) {`,
        forever: `while (${left}-- != 0) {`,
        do: "do {",
      };
      if (statement.form !== "do") lines.set(statement, text.length + 1);
      nest(`${heads[statement.form]} *x += 3;`, statement.body, leave);
      text.push(statement.form === "do" ? `} while (${left}-- > 0);` : "}");
    } else {
      const choice = `${draw(statement.on)} % 3`;
      const isIf = statement.kind === "if";
      nest(isIf ? `if (${choice} == 0) {` : `switch (${choice}) { case 0: {`, statement.cases[0], leave);
      nest(isIf ? "} else {" : "break; } default: {", statement.cases[1], leave);
      text.push(isIf ? "}" : "} }");
    }
  }

  for (const { name, body } of routines.slice(0, -1)) {
    const parameters = "private uint* x, uint u, uint rounds, local uint* passed, uint lane";
    nest(`__attribute__((noinline)) uint ${name}(${parameters}) {`, body, "return u");
    text.push("return u; }");
  }
  const leave = "{ values[get_global_id(0)] = *x; return; }";
  text.push(`kernel void random(global ulong* values, uint rounds) { local uint passed[${lanes}];`);
  text.push("uint own = get_global_id(0), u = get_group_id(0), lane = get_local_id(0);");
  nest("private uint* x = &own;", routines.at(-1).body, leave);
  text.push(`${leave} }`);
  return { file: scratchFile("random.cl", text.join("\n")), lines };
}
