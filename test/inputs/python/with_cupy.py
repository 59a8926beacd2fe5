"""`with_cupy.py FLAG [FILE]`: launches a CuPy kernel three times on 8 blocks, or only saves its PTX."""

import sys
from pathlib import Path

import cupy
import numpy

SOURCE = r"""
#include <kclock/kclock.h>

extern "C" __global__ void row_sums(const float* values, float* sums, int columns) {
  float part = 0;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) {
    KC_ZONE("add");
    part += values[blockIdx.x * columns + column];
  }
  atomicAdd(sums + blockIdx.x, part);
}
"""
options = (sys.argv[1],)

if len(sys.argv) > 2:
    # CuPy's own compile functions ask NVIDIA's runtime for a device.
    program = cupy.cuda.nvrtc.createProgram(SOURCE, "row_sums.cu", [], [])
    cupy.cuda.nvrtc.compileProgram(program, [*options, "-arch=compute_90", "-ftz=true"])
    Path(sys.argv[2]).write_bytes(cupy.cuda.nvrtc.getPTX(program))
else:
    values = cupy.asarray(numpy.ones((8, 4096), numpy.float32))
    sums = cupy.asarray(numpy.zeros(8, numpy.float32))
    for _ in range(3):
        cupy.RawKernel(SOURCE, "row_sums", options)((8,), (128,), (values, sums, numpy.int32(4096)))
    print(sums.get().tolist())
