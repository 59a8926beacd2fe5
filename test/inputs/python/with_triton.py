"""`with_triton.py KERNEL TYPE SIZE HEADS TILE STEP WARPS LAUNCHES`: runs a kernel of `tiled.py`.

It checks the first row of the result, and prints a digest of all of it.
"""

import hashlib
import sys

import numpy
import tiled
import torch

kernel, dtype = sys.argv[1:3]
size, heads, tile, step, warps, launches = map(int, sys.argv[3:])
width = step

shape = (size, size) if kernel == "matmul" else (heads, size, width)
arrays = (numpy.random.default_rng(1).random((3, *shape)) - 0.5).astype(dtype)
a, b, c, out = (torch.from_numpy(array).cuda() for array in (*arrays, numpy.zeros(shape, dtype)))
for _ in range(launches):
    if kernel == "matmul":
        tiled.matmul[size // tile, size // tile](a, b, out, size, tile, step, num_warps=warps)
    else:
        tiled.attention[size // tile, heads](a, b, c, out, size, tile, step, width, num_warps=warps)
result = numpy.asarray(out.cpu())

a, b, c = arrays.astype(float)
if kernel == "matmul":
    numpy.testing.assert_allclose(result[0], a[0] @ b, rtol=0.01, atol=0.01)
else:
    weights = numpy.exp2(b[0] @ a[0, 0])
    numpy.testing.assert_allclose(result[0, 0], weights @ c[0] / weights.sum(), rtol=0.01, atol=0.001)
print(hashlib.sha256(result).hexdigest())
