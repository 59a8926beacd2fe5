/** Graphs for the planner, written as text. */

import { siteChoiceOf } from "../../src/planner/choice.ts";
import { planProbes } from "../../src/planner/plan.ts";

/**
 * Each function is a list of blocks such as `a: barrier f() +zone -zone > b c @d`: a label, steps, successors,
 * and where its lanes rejoin. `{zone` and `}zone` are a scope's markers, and `+zone/7` is on line 7.
 * A place is `a^` at the entry, `a$` at the exit, and `a0` before the first step.
 */
export function flowsOf(functions: Record<string, string[]>) {
  const flows = Object.fromEntries(Object.keys(functions).map((name) => [name, { name, blocks: [] }]));
  for (const [name, lines] of Object.entries(functions)) {
    const parsed = lines.map((line) => /^(\w+):([^>]*)>?([^@]*)@?(\w*)$/.exec(line).slice(1));
    const stepOf = (label) => (word, index) => {
      const where = { place: {}, at: `${label}${index}`, after: `${label}${index + 1}` };
      if (word === "barrier") return { kind: "barrier", ...where };
      if (word.endsWith("()")) return { kind: "call", callee: flows[word.slice(0, -2)], ...where };
      const [name, line] = word.slice(1).split("/");
      const kind = "+{".includes(word[0]) ? "begin" : "end";
      return {
        kind,
        name,
        isScoped: "{}".includes(word[0]),
        ...where,
        place: line ? { line: Number(line) } : {},
      };
    };
    const blocks = Object.fromEntries(
      parsed.map(([label, steps]) => [
        label,
        {
          steps: (steps.match(/\S+/g) ?? []).map(stepOf(label)),
          entry: `${label}^`,
          exit: `${label}$`,
          place: {},
        },
      ]),
    );
    for (const [label, , targets, rejoins] of parsed) {
      const successors = (targets.match(/\w+/g) ?? []).map((target) => blocks[target]);
      flows[name].blocks.push(
        Object.assign(blocks[label], { successors, destinations: successors, rejoinsAt: blocks[rejoins] }),
      );
    }
  }
  return flows;
}

export function plan(functions: Record<string, string[]>, { room = undefined, ...options } = {}) {
  const { sites, nodes, probes, notes, problems } = planProbes([flowsOf(functions).main], {
    ...siteChoiceOf({ probes: ["all"], ...options }),
    room,
  });
  const pathOf = (node) => (node < 0 ? [] : [...pathOf(nodes[node].parent), sites[nodes[node].site].name]);
  const nameOf = ({ nodes: [node] }) => pathOf(node).at(-1).replace(" in main", "");
  return {
    tree: nodes.map(
      ({ overlaps }, node) =>
        pathOf(node).join(" / ").replaceAll(" in main", "") + (overlaps ? " (overlaps)" : ""),
    ),
    probes: probes.map(({ action, timer, at, ways }) => `${action} ${nameOf(timer)} at ${at}${ways ?? ""}`),
    apart: [...new Set(probes.filter(({ timer }) => !timer.endsTogether).map(({ timer }) => nameOf(timer)))],
    notes: [...problems, ...notes].map(({ code, message }) => `${code}: ${message}`),
  };
}
