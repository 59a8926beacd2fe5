"""Launches a Numba kernel twice on 2 blocks of 64 threads. Its division and root are calls in linked code."""

import math

import kclock.numba as kc
import numpy
from numba import cuda


@cuda.jit
def step(x):
    kc.begin("root")
    root = math.sqrt(x)
    kc.end("root")
    return root / (x + 3) + x * x


@cuda.jit(lineinfo=True)
def iterate(values, turns):
    at = cuda.grid(1)
    for turn in range(turns):
        kc.begin("turn", turn)
        values[at] = step(values[at])
        kc.end("turn")
    kc.mark("done")


values = cuda.to_device(numpy.linspace(0, 0.5, 128, dtype=numpy.float32))
for _ in range(2):
    iterate[2, 64](values, 3)
print(values.copy_to_host().tolist())
