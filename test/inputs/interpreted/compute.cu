// Functions of one number, for the host to compute too. As plain C++ this prints what the kernel must store.

#if defined(__CUDACC__) || defined(__CUDA__)
#define DEVICE __attribute__((device))
#define CONSTANT __attribute__((constant))
#else
#define DEVICE
#define CONSTANT
#endif
#define APART DEVICE __attribute__((noinline))

using u32 = unsigned;
using u64 = unsigned long long;

template <typename Float>
DEVICE u64 bitsOf(Float value) {
  union {
    u64 bits;
    Float value;
  } both = {0};
  both.value = value;
  return both.bits;
}

DEVICE u64 integers(u32 x) {
  const int s = x;
  const u64 wide = x * 0x9e3779b97f4a7c15ull;
  const auto huge = static_cast<unsigned __int128>(wide) * wide + (static_cast<unsigned __int128>(x) << 63);
  u64 sum = s / 7 + s % 13 + x / (x % 5 + 1) + (s >> (x & 31)) + (s < 0 ? -(s / 2) : s / 4);
  sum = sum * 31 + static_cast<long long>(wide) / (s | 1) + static_cast<u64>(huge >> 64);
  sum = sum * 31 + static_cast<signed char>(x) * static_cast<short>(x >> 9) + (wide >> (x & 63));
  return sum * 31 + (x << 5 | x >> 27) + (x >> 24 | (x & 0xff00) << 8) + ((x >> 7) & 0x3f);
}

DEVICE u64 floats(u32 x) {
  const float f = static_cast<int>(x) / 977.0f;
  const double d = x * 1e-3;
  u64 sum = bitsOf(__builtin_fmaf(f, f, -3.25f)) + bitsOf(1.0f / f) + bitsOf(f < 0 ? -f : f - 1);
  sum = sum * 31 + bitsOf(__builtin_fma(d, d, -d * d)) + bitsOf(static_cast<float>(d / 3));
  return sum * 31 + static_cast<int>(f) + static_cast<u64>(d) + bitsOf(static_cast<float>(sum));
}

DEVICE u64 branches(u32 x) {
  u64 sum = 0;
  for (u32 i = 0; i < x % 11; i++) {
    if ((x >> i) % 7 == 0) continue;
    for (u32 j = x % 5;; j++) {
      if (j * i > 20 || j > 9) break;
      if ((x + j) % 41 == 0) return sum;
      switch ((x + j) % 6) {
        case 0:
          sum += j;
          break;
        case 1:
          sum *= 3;
          break;
        case 2:
          sum ^= x;
          break;
        case 3:
          sum -= i;
          break;
        case 4:
          sum <<= 1;
          break;
      }
    }
  }
  return ~sum;
}

struct Mixed {
  char small;
  double large;
  short list[3];
};

APART Mixed turned(Mixed it, int* counter) {
  ++*counter;
  return {static_cast<char>(it.list[2]), it.large + 1, {it.small, it.list[0], it.list[1]}};
}

APART u32 fibonacci(u32 n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

APART u32 doubled(u32 n) {
  return 2 * n;
}

DEVICE u32 (*functions[])(u32) = {fibonacci, doubled};

DEVICE u64 calls(u32 x) {
  int counters[5] = {};
  Mixed it = {static_cast<char>(x & 127), 0.5, {1, -2, static_cast<short>(x)}};
  for (u32 i = 0; i < x % 4; i++) it = turned(it, &counters[(x + i) % 5]);
  return it.small + it.list[2] * 7 + bitsOf(it.large) + counters[x % 3] + functions[x >> 4 & 1](x % 8);
}

CONSTANT short primes[] = {2, 3, -5, 7};
DEVICE float halves[2][2] = {{0.5f, 1.5f}, {-2.5f}};
DEVICE const char* words[] = {"load", "sum", "store"};
DEVICE float* inside = &halves[1][0];

DEVICE u64 variables(u32 x) {
  return primes[x % 4] + bitsOf(halves[x & 1][x >> 1 & 1]) + words[x % 3][x % 4] + bitsOf(*inside);
}

DEVICE void computeAll(u32 index, u64* results) {
  const u32 x = (index + 1) * 2654435761u;
  const u64 all[] = {integers(x), floats(x), branches(x), calls(x), variables(x)};
  for (int i = 0; i < 5; i++) results[index * 5 + i] = all[i];
}

#if defined(__CUDACC__) || defined(__CUDA__)
extern "C" __attribute__((global)) void compute(u64* results) {
  u32 thread, block;
  asm("mov.u32 %0, %%tid.x;" : "=r"(thread));
  asm("mov.u32 %0, %%ctaid.x;" : "=r"(block));
  computeAll(block * 50 + thread, results);
}
#else
#include <cstdio>

int main() {
  u64 results[100 * 5];
  for (u32 index = 0; index < 100; index++) computeAll(index, results);
  for (u64 result : results) std::printf("%llu\n", result);
}
#endif
