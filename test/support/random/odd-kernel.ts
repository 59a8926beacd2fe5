/**
 * Seeded OpenCL C kernels with the shapes of control flow on which compilers for CPUs stumble. Each is a valid
 * program that ends and has no race, so it must compute the same with probes as without.
 *
 * A decision draws from `x`, the work-item's own number, or from `u`, which is the same in a whole work-group.
 * Traps and endless loops wait for a value of `n` that no launch has.
 */

type On = "x" | "u";

interface Context {
  readonly depth: number;
  /** `u` where all work-items of the group are sure to be. */
  readonly on: On;
  /** The jumps that may be taken from here, each with what decides it. */
  readonly exits: Readonly<Record<string, On>>;
  readonly callees: readonly string[];
}

const plainShapes = ["if", "for", "do", "while", "zone"] as const;
export const oddShapes = [
  "full switch",
  "ladder",
  "falling switch",
  "trap",
  "unreachable",
  "dead code",
  "endless loop",
  "jump into loop",
  "Duff's device",
  "goto loop",
  "jump into branch",
] as const;
type Shape = (typeof plainShapes | typeof oddShapes)[number];

export const oddPrelude = `#include <kclock/kclock.h>
#ifndef TRAP
#define TRAP __builtin_trap()
#endif
#define DRAW(state) ((state = state * 1664525u + 1013904223u) >> 16)
#define LANES (get_local_size(0) * get_local_size(1))
#define LANE (get_local_id(0) + get_local_size(0) * get_local_id(1))
#define MINE out[get_global_id(0) + get_global_size(0) * get_global_id(1)]
#define SHARED(index) out[1000 + (index)]
`;

/** It is named `k<seed>`, and has up to two odd shapes. One in three has barriers of its own. */
export function oddKernel(seed: number): { name: string; code: string; shapes: Shape[] } {
  let state = 1 + seed * 7919;
  const below = (count: number) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const oneOf = <T>(choices: readonly T[]) => choices[below(choices.length)];
  const odd = [oddShapes[seed % oddShapes.length], oneOf(oddShapes)].slice(
    0,
    oneOf([0, 1, 1, 1, 1, 2, 2, 2]),
  );
  const [hasBarriers, hasZones] = [seed % 3 === 2, seed % 4 === 1];
  const due = [...odd];
  let names = 0;

  const step = () =>
    oneOf([
      `x = x * ${2 * below(9) + 3} + 1;`,
      `x ^= SHARED(${below(9)});`,
      "MINE += x;",
      `x += u + ${below(9)};`,
    ]);
  const choice = (on: On, modulus: string) =>
    `(${below(3) ? `DRAW(${on})` : on === "x" ? "(LANE + n)" : "n"} ${modulus})`;
  const never = (on: On) => `n == 100 + ${choice(on, "& 3")}`;

  function leaf(at: Context): string {
    const waits = hasBarriers && at.on === "u";
    const wait = "barrier(CLK_LOCAL_MEM_FENCE);";
    const exits = Object.keys(at.exits).filter((word) => at.exits[word] === at.on);
    return oneOf([
      step(),
      step(),
      ...(waits ? [`passed[LANE] = x; ${wait} x += passed[(LANE + 5) % LANES]; ${wait}`] : []),
      ...at.callees.map((callee) => `x = ${callee}(out, x, ${at.on}, n);`),
      ...exits.map((word) => `if (${choice(at.on, "% 5")} == 1) { ${word}; }`),
    ]);
  }

  function compound(at: Context): string {
    const on = at.on === "u" && below(2) ? "u" : "x";
    const plain = plainShapes.filter((shape) => shape !== "zone" || hasZones);
    const shape = due.length > 0 && (at.depth === 1 || below(2)) ? due.pop() : oneOf([...plain, ...odd]);
    const id = names++;
    const inner = (exits = {}) => block({ ...at, depth: at.depth - 1, on, exits: { ...at.exits, ...exits } });
    const body = () => inner({ break: on, continue: on });
    const arm = () => (below(2) ? step() : inner({ break: on }));
    const left = `uint left${id} = ${oneOf([choice(on, "% 4"), "n", "3"])};`;
    const ways = [...Array(oneOf([2, 4, 4, 4, 8])).keys()];
    const way = choice(on, `& ${ways.length - 1}`);
    const shallow = (index: number) => (index === 1 ? arm() : oneOf([step(), `x = ${below(9)};`]));
    switch (shape) {
      case "if":
        return `if (${choice(on, "% 3")} == 0) {\n${inner()}} else {\n${below(2) ? step() : inner()}}`;
      case "for":
        return `{ ${left} for (; left${id} > 0; left${id}--) {\n${body()}} }`;
      case "do":
        return `{ ${left} do {\n${body()}} while (left${id}-- > 0); }`;
      case "while":
        return `{ ${left} while (true) { if (left${id}-- == 0) break;\n${body()}} }`;
      case "zone":
        return `KC_BEGIN("z${id}");\n${block({ ...at, depth: at.depth - 1 })}KC_END("z${id}");`;
      case "full switch":
        return `switch ${way} {\n${ways.map((index) => `case ${index}: { ${shallow(index)} break; }\n`).join("")}}`;
      case "ladder": {
        const rungs = ways.map(
          (index) => `if (way${id} == ${index}) { ${index === 1 ? inner() : shallow(0)} }\n`,
        );
        return `{ const uint way${id} = ${way};\n${rungs.join("else ")}}`;
      }
      case "falling switch":
        return `switch ${choice(on, "% 5")} { case 0: ${step()}\ncase 1: { ${arm()} break; }\ndefault: ${step()}\ncase 3: ${step()} }`;
      case "trap":
        return `if (${never(on)}) { ${step()} TRAP; }`;
      case "unreachable":
        return below(2)
          ? `if (${never(on)}) __builtin_unreachable();`
          : `switch ${choice(on, "% 3")} { case 0: ${step()} break;\ncase 1: { ${arm()} break; }\ncase 2: x = 4; break;\ndefault: __builtin_unreachable(); }`;
      case "dead code":
        return `goto past${id}; {\n${inner()}} past${id}:;`;
      case "endless loop":
        return `if (${never(on)}) ${oneOf(["for (;;);", "while (1) MINE++;", `{ spin${id}: ${step()} goto spin${id}; }`, "while (n) MINE++;"])}`;
      case "jump into loop":
        return `{ ${left} if (${choice(on, "& 1")}) goto middle${id};\ndo { ${step()} middle${id}:;\n${body()}} while (left${id}-- > 0); }`;
      case "Duff's device":
        return `{ ${left} switch ${choice(on, "% 3")} { default: do { ${step()}\ncase 1: ${step()}\ncase 2: {\n${body()}} } while (left${id}-- > 0); } }`;
      case "goto loop":
        return `{ ${left} again${id}: {\n${inner()}} if (left${id}-- > 0) goto again${id}; }`;
      default:
        return `if (${choice(on, "& 1")}) goto inside${id};\nif (${choice(on, "% 3")}) { ${step()} inside${id}:;\n${inner()}}`;
    }
  }

  function block(at: Context): string {
    const leaves = Array.from({ length: 1 + below(2) }, () => leaf(at));
    const nested = at.depth > 0 ? [compound(at)] : [];
    return `${leaves.toSpliced(below(leaves.length + 1), 0, ...nested).join("\n")}\n`;
  }

  const [name, helper] = [`k${seed}`, `helper${seed}`];
  const leave = "MINE += x; return";
  const own = (on: On, depth: number, exits = {}) => block({ depth, on, exits, callees: [helper] });
  const kernel =
    own("u", 1 + below(2), { [leave]: "u" }) + own("u", 1) + own("x", below(3), { [leave]: "x" });
  const code = `${below(4) ? "" : "__attribute__((noinline)) "}uint ${helper}(global uint* out, uint x, uint u, uint n) {
${block({ depth: below(2), on: "x", exits: { "return x": "x" }, callees: [] })}return x;
}
kernel void ${name}(global uint* out, uint n) {
${hasBarriers ? "local uint passed[64];" : ""} uint x = &MINE - out, u = get_group_id(0);
${kernel}MINE += x;
}
`;
  return { name, code, shapes: odd };
}
