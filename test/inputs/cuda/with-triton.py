"""Three launches of a Triton kernel with a loop, on 8 blocks."""

import torch
import triton
import triton.language as tl


@triton.jit
def row_sums(values, sums, columns, STEP: tl.constexpr):
    row = tl.program_id(0)
    parts = tl.zeros([STEP], tl.float32)
    for start in range(0, columns, STEP):
        parts += tl.load(values + row * columns + start + tl.arange(0, STEP))
    tl.store(sums + row, tl.sum(parts))


values = torch.ones(8, 4096).cuda()
sums = torch.empty(8, device="cuda")
for _ in range(3):
    row_sums[(8,)](values, sums, 4096, STEP=256)
print(sums.cpu().tolist())
