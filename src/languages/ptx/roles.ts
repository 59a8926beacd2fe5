/** The few PTX instructions that mean something to probes. All others pass through. */

const waitRoles = [
  "barrier",
  "copy-wait",
  "mma-wait",
  "tensor-load-wait",
  "tensor-store-wait",
  "tensor-allocation",
  "grid-wait",
  "mbarrier-try",
  "mbarrier-test",
] as const;

export type Role =
  "branch" | "table-branch" | "return" | "exit" | "trap" | "call" | "marker" | (typeof waitRoles)[number];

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
  ["mma-wait", /^wgmma\.wait_group\b/],
  ["tensor-load-wait", /^tcgen05\.wait::ld\b/],
  ["tensor-store-wait", /^tcgen05\.wait::st\b/],
  ["tensor-allocation", /^tcgen05\.alloc\b/],
  ["grid-wait", /^griddepcontrol\.wait\b/],
  ["mbarrier-try", /^mbarrier\.try_wait\b/],
  ["mbarrier-test", /^mbarrier\.test_wait\b/],
];

const anyPattern = new RegExp(patterns.map(([, { source }]) => source).join("|"));

export const isWaitRole = (role: Role | undefined) => waitRoles.some((wait) => wait === role);

export function roleOf(opcode: string): Role | undefined {
  return anyPattern.test(opcode) ? patterns.find(([, pattern]) => pattern.test(opcode))?.[0] : undefined;
}
