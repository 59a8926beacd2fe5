"""A softmax in Triton, in two passes over rows that are too long for registers. It needs PyTorch."""

import kclock.triton as kc
import torch
import triton
import triton.language as tl


@triton.jit
def softmax(values, results, columns, STEP: tl.constexpr):
    row = tl.program_id(0) * columns + tl.arange(0, STEP)
    parts = tl.zeros([STEP], tl.float32)
    for start in range(0, columns, STEP):
        with kc.zone("add"):
            parts += tl.exp(tl.load(values + row + start))
    with kc.zone("reduce"):
        total = tl.sum(parts)
    for start in range(0, columns, STEP):
        with kc.zone("scale"):
            tl.store(results + row + start, tl.exp(tl.load(values + row + start)) / total)


rows, columns = 16, 2048
values = torch.ones(rows, columns, device="cuda")
results = torch.empty(rows, columns, device="cuda")
softmax[(rows,)](values, results, columns, STEP=512)
print(f"the rows add up to {results.cpu().sum():.1f}")
