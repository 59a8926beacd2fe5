// OpenMP offload: a triangular matrix times a vector. Each row is a work-group, so the report shows them
// grow.
//
//   clang -O2 -fopenmp --offload-arch=native $(kclock flags) rows.c -o rows && kclock record -- ./rows

#include <kclock/kclock.h>
#include <stdio.h>

enum { size = 1024 };

static float matrix[size][size], vector[size], product[size];

int main(void) {
  KC_SESSION();
  for (int row = 0; row < size; row++) {
    vector[row] = 1;
    for (int column = 0; column <= row; column++) matrix[row][column] = (row + column) % 3;
  }

#pragma omp target data map(to : matrix, vector) map(from : product)
  for (int launch = 0; launch < 3; launch++) {
#pragma omp target teams distribute
    for (int row = 0; row < size; row++) {
      KC_KERNEL_AT("rows", row);
      float sum = 0;
      KC_BEGIN("multiply");
      for (int column = 0; column <= row; column++) sum += matrix[row][column] * vector[column];
      KC_KEEP(sum);
      KC_END("multiply");
      product[row] = sum;
    }
  }
  printf("the last row gives %.0f\n", product[size - 1]);
  return 0;
}
