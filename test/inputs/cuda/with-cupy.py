"""Three launches of a CuPy kernel with a loop, on 8 blocks."""

import cupy
import numpy

row_sums = cupy.RawKernel(
    r"""
extern "C" __global__ void row_sums(const float* values, float* sums, int columns) {
  float part = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x)
    part += values[blockIdx.x * columns + column];
  atomicAdd(sums + blockIdx.x, part);
}
""",
    "row_sums",
)

values = cupy.asarray(numpy.ones((8, 4096), numpy.float32))
sums = cupy.asarray(numpy.zeros(8, numpy.float32))
for _ in range(3):
    row_sums((8,), (128,), (values, sums, numpy.int32(4096)))
print(sums.get().tolist())
