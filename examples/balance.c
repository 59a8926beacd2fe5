// Evens out a load by the device's own clock. The rows of a Mandelbrot image are dealt out in four equal
// parts, and each row is timed. They are then dealt out again, in parts that take equally long.
//
//   cc -O2 -fopenmp $(kclock flags) balance.c -o balance && ./balance
//
// With the compiler's flags for offloading, the same file runs on a GPU. It needs no session and no kclock
// command.

#include <kclock/kclock.h>
#include <omp.h>
#include <stdio.h>

enum { size = 512, parts = 4, most_iterations = 400 };

static int iterations_at(int column, int row) {
  const float real = 3.0f * (float)column / size - 2.0f, imaginary = 3.0f * (float)row / size - 1.5f;
  float x = 0, y = 0;
  int count = 0;
  for (; count < most_iterations && x * x + y * y < 4; count++) {
    const float next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  return count;
}

// clang-format off
// Part p has the rows from first_row[p] up to first_row[p + 1].
static void render(const int* first_row, int* image, kc_u64* row_ticks) {
#pragma omp target teams distribute map(to : first_row[:parts + 1]) \
    map(from : image[:size * size], row_ticks[:size])
  for (int part = 0; part < parts; part++) {
    for (int row = first_row[part]; row < first_row[part + 1]; row++) {
      const kc_u64 begin = kc_clock_device();
      for (int column = 0; column < size; column++) image[row * size + column] = iterations_at(column, row);
      row_ticks[row] = kc_elapsed_device(begin, kc_clock_device());
    }
  }
}
// clang-format on

static kc_u64 ticks_of(const kc_u64* row_ticks, int first, int end) {
  kc_u64 ticks = 0;
  for (int row = first; row < end; row++) ticks += row_ticks[row];
  return ticks;
}

static void deal_by_time(const kc_u64* row_ticks, int* first_row) {
  const kc_u64 total = ticks_of(row_ticks, 0, size);
  kc_u64 dealt = 0;
  for (int part = 1, row = 0; part < parts; part++) {
    while (dealt < total * (kc_u64)part / parts) dealt += row_ticks[row++];
    first_row[part] = row;
  }
}

static void print_parts(const char* title, const int* first_row, const kc_u64* row_ticks, double hertz) {
  kc_u64 longest = 0;
  printf("%s\n", title);
  for (int part = 0; part < parts; part++) {
    const kc_u64 ticks = ticks_of(row_ticks, first_row[part], first_row[part + 1]);
    if (ticks > longest) longest = ticks;
    printf("  rows %3d to %3d  ", first_row[part], first_row[part + 1] - 1);
    // The rate is NaN where it is unknown. Balancing needs only ticks.
    if (hertz > 0) {
      printf("%6.2f ms\n", (double)ticks / hertz * 1e3);
    } else {
      printf("%llu ticks\n", ticks);
    }
  }
  printf("  the longest part takes %.2f times the mean\n",
         (double)longest * parts / (double)ticks_of(row_ticks, 0, size));
}

int main(void) {
  static int image[size * size];
  kc_u64 row_ticks[size];
  int first_row[parts + 1];
  for (int part = 0; part <= parts; part++) first_row[part] = size * part / parts;
  const double hertz = kc_ticks_per_second(KC_OPENMP, omp_get_default_device());

  render(first_row, image, row_ticks);
  print_parts("Equal numbers of rows", first_row, row_ticks, hertz);
  deal_by_time(row_ticks, first_row);
  render(first_row, image, row_ticks);
  print_parts("Equal times", first_row, row_ticks, hertz);
}
