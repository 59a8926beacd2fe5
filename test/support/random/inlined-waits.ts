/**
 * Seeded CUDA kernels whose waits are all in one helper, which is inlined through up to three calls and then unrolled.
 * A wait's time limit says which lines it comes from: the kernel's, and that of a step if there is one.
 */

const head = `__device__ __forceinline__ void wait(unsigned barrier, int phase, int limit) {
  asm volatile("{ .reg .pred p;\\nagain: mbarrier.try_wait.parity.b64 p, [%0], %1, %2;\\n@!p bra again; }" ::"r"(barrier), "r"(phase), "r"(limit));
}
__device__ __forceinline__ void waitForNext(unsigned barrier, int phase, int limit) {
  wait(barrier + 8, phase ^ 1, limit);
}`.split("\n");

export const helperLines = [2, 5];

const perCall = 1000;
export const linesOfLimit = (limit: number) => [limit % perCall, Math.floor(limit / perCall)];

export function inlinedWaits(seed: number, kernels: number): string {
  let state = 1 + seed * 7919;
  const below = (count: number) => {
    state = (state * 48271) % 0x7fffffff;
    return state % count;
  };
  const pick = (...choices: string[]) => choices[below(choices.length)];

  const statement = (depth: number, steps: string[]): string[] => {
    const kind = below(depth < 2 ? 7 : 5);
    if (kind < 2)
      return [`${pick("wait", "waitForNext")}(barrier + ${8 * below(4)}, i & 1, from + __LINE__);`];
    if (kind < 4 && steps.length > 0)
      return [`${pick(...steps)}(out, barrier, i, n, __LINE__ * ${perCall});`];
    if (kind < 5) return [`out[i + ${below(9)}] += ${below(9)};`];
    const loop = [
      pick("", "#pragma unroll 1", "#pragma unroll 2"),
      `for (int i = 0; i < ${pick("n", "n", "3")}; i++) {`,
    ];
    return [...(kind < 6 ? loop : [`if (out[${below(9)}] > i) {`]), ...block(depth + 1, steps), "}"];
  };
  const block = (depth: number, steps: string[]) =>
    Array.from({ length: 1 + below(3) }, () => statement(depth, steps)).flat();

  const parameters = "int* out, unsigned barrier, int i, int n";
  const kernelOf = (_, number: number) => {
    const steps = [`first${number}`, `second${number}`];
    return [
      ...steps.flatMap((name) => [
        `__device__ __forceinline__ void ${name}(${parameters}, int from) {`,
        ...block(1, []),
        "}",
      ]),
      `__global__ void kernel${number}(${parameters}) { const int from = 0;`,
      ...block(0, steps),
      ...block(0, steps),
      "}",
    ];
  };
  return [...head, ...Array.from({ length: kernels }, kernelOf).flat()].join("\n");
}
