/** Seeded shaders with balanced zones amid loops, branches, switches, helpers and every kind of early exit. */

import { glsl } from "./tools.ts";

export function randomShader(seed, lanes) {
  let state = 1 + seed * 7919;
  let names = 0;
  const below = (count) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  // Each test is on a fresh number, so no optimiser can decide it.
  const next = "(x = x * 1664525u + 1013904223u) >> 16";

  /** `open` has the zones that are open in the function, and `inLoop` how many of them began outside the loop. */
  function statement(at) {
    const inner = (more = {}) => block({ ...at, depth: at.depth - 1, ...more });
    const leave = (word, staying) => {
      const ends = below(2) ? at.open.slice(staying).reverse() : [];
      return `if ((${next}) % 5 == 0) { ${ends.map((name) => `KC_END("${name}");`).join(" ")} ${word}; }`;
    };
    const zone = () => {
      const name = `z${names++}`;
      return `KC_BEGIN("${name}");\n${inner({ open: [...at.open, name] })}\nKC_END("${name}");`;
    };
    const choices = [
      () => leave("return", 0),
      () => (at.inLoop === undefined ? "x++;" : leave(below(2) ? "break" : "continue", at.inLoop)),
      () => (at.helper ? `${at.helper}();` : "x++;"),
      zone,
      zone,
      () =>
        `for (uint i${at.depth} = 0; i${at.depth} < rounds; i${at.depth}++) {\n${inner({ inLoop: at.open.length })}\n}`,
      () => `if ((${next}) % 2 == 0) {\n${inner()}\n} else {\n${inner()}\n}`,
      () =>
        `switch ((${next}) % 3) {\ncase 0: ${inner({ inLoop: undefined })} break;\ndefault: ${inner({ inLoop: undefined })}\n}`,
    ];
    return choices[at.depth === 0 ? below(3) : at.depth === at.top ? 3 + below(5) : below(8)]();
  }
  const block = (at) => Array.from({ length: 1 + below(3) }, () => statement(at)).join("\n");

  return glsl(`
    layout(local_size_x = ${lanes}) in;
    layout(binding = 0) buffer Values { uint values[]; };
    layout(push_constant) uniform Push { uint rounds; };
    uint x;
    void helper() {\n${block({ depth: 2, top: 2, open: [] })}\n}
    void body() {\n${block({ depth: 4, top: 4, open: [], helper: "helper" })}\n}
    void main() {
      x = values[gl_GlobalInvocationID.x];
      KC_BEGIN("all");
      body();
      KC_BEGIN("last"); values[gl_GlobalInvocationID.x] = x; KC_END("last");
      KC_END("all");
    }`);
}
