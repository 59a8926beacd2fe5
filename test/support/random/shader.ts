/** A random kernel as GLSL. It takes a buffer with a word for each lane, and a bound on its loops' turns. */

import { glsl } from "../tools.ts";
import { markerText, type Routine, randomKernel, type Statement, type Variable } from "./kernel.ts";

/** What `glsl` puts before the text. */
const headerLines = 4;

export const randomShader = (seed: number, lanes: number, options?) =>
  writeShader(randomKernel(seed, options), lanes).file;

/** Also gives the line on which each loop, call and barrier is to be reported. */
export function writeShader(routines: readonly Routine[], lanes: number) {
  const text = [
    `layout(local_size_x = ${lanes}) in;`,
    "layout(binding = 0) buffer Values { uint values[]; };",
    "layout(push_constant) uniform Push { uint rounds; };",
    `shared uint passed[${lanes}];`,
    "uint x, u;",
  ];
  const lines = new Map<Statement, number>();
  const draw = (on: Variable) => `((${on} = ${on} * 1664525u + 1013904223u) >> 16)`;
  const save = "values[gl_GlobalInvocationID.x] = x;";
  const writeAll = (block: readonly Statement[]) => {
    for (const statement of block) write(statement);
  };
  const site = (statement: Statement, line: string) => lines.set(statement, headerLines + text.push(line));

  function writeLoop(loop: Extract<Statement, { kind: "loop" }>) {
    const left = `left${text.length}`;
    text.push(`uint ${left} = ${draw(loop.on)} % (rounds + 1);`);
    if (loop.form === "do") text.push("do {");
    else if (loop.form === "for") site(loop, `for (; ${left} > 0; ${left}--) {`);
    else site(loop, `for (;;) { if (${left}-- == 0) break;`);
    text.push("x += 3;");
    writeAll(loop.body);
    if (loop.form === "do") site(loop, `} while (${left}-- > 0);`);
    else text.push("}");
  }

  function write(statement: Statement) {
    switch (statement.kind) {
      case "step":
        return text.push("x = x * 5 + 1;");
      case "barrier":
        // Lanes pass their values on, so the results show whether the barriers held.
        text.push("passed[gl_LocalInvocationID.x] = x;");
        return site(statement, `barrier(); x += passed[(gl_LocalInvocationID.x + 9) % ${lanes}]; barrier();`);
      case "call":
        return site(statement, `${statement.callee.name}();`);
      case "begin":
      case "end":
      case "mark":
        return text.push(markerText(statement));
      case "zone":
        text.push(markerText(statement));
        writeAll(statement.body);
        return text.push(`KC_END("${statement.name}");`);
      case "loop":
        return writeLoop(statement);
      case "if":
      case "switch": {
        const [open, between, close] =
          statement.kind === "if"
            ? [`if (${draw(statement.on)} % 3 == 0) {`, "} else {", "}"]
            : [`switch (min(${draw(statement.on)} % 3, 1)) { case 0: {`, "break; } default: {", "} }"];
        text.push(open);
        writeAll(statement.cases[0]);
        text.push(between);
        writeAll(statement.cases[1]);
        return text.push(close);
      }
      case "exit": {
        const ends = statement.ends.map((name) => `KC_END("${name}"); `).join("");
        const leave = statement.word === "return" ? `${save} return` : statement.word;
        return text.push(`if (${draw(statement.on)} % 5 == 0) { ${ends}${leave}; }`);
      }
    }
  }

  for (const { name, body } of routines) {
    text.push(`void ${name}() {`);
    if (name === "main") text.push("x = values[gl_GlobalInvocationID.x]; u = gl_WorkGroupID.x;");
    writeAll(body);
    text.push(name === "main" ? `${save} }` : "}");
  }
  return { file: glsl(text.join("\n")), lines };
}
