/** The few PTX instructions that mean something to probes. All others pass through. */

export type Role =
  | "branch"
  | "table-branch"
  | "return"
  | "exit"
  | "trap"
  | "call"
  | "marker"
  | "barrier"
  | "copy-wait"
  | "mbarrier-try"
  | "mbarrier-test";

/** `bar.arrive` does not wait, and `bar.warp.sync` waits only for the warp's own lanes. */
const patterns: readonly [Role, RegExp][] = [
  ["branch", /^bra\b/],
  ["table-branch", /^brx\b/],
  ["return", /^ret\b/],
  ["exit", /^exit\b/],
  ["trap", /^trap\b/],
  ["call", /^call\b/],
  ["barrier", /^bar(rier)?(\.cta)?(\.aligned)?\.(sync|red)\b|^barrier\.cluster\.wait\b/],
  ["copy-wait", /^cp\.async(\.bulk)?\.wait_(group|all)\b/],
  ["mbarrier-try", /^mbarrier\.try_wait\b/],
  ["mbarrier-test", /^mbarrier\.test_wait\b/],
];

const anyPattern = new RegExp(patterns.map(([, { source }]) => source).join("|"));

export function roleOf(opcode: string): Role | undefined {
  return anyPattern.test(opcode) ? patterns.find(([, pattern]) => pattern.test(opcode))?.[0] : undefined;
}
