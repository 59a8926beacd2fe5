"""Triton kernels for tensor cores, with zones where their authors would put them."""

import kclock.triton as kc
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    steps = tl.arange(0, STEP)
    lefts = a + rows[:, None] * size + steps[None, :]
    rights = b + steps[:, None] * size + columns[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    kc.begin("product")
    for _ in range(0, size, STEP):
        with kc.zone("load"):
            left = tl.load(lefts)
            right = tl.load(rights)
        with kc.zone("dot"):
            total = tl.dot(left, right, total)
        lefts += STEP
        rights += STEP * size
    kc.end("product")
    with kc.zone("store"):
        tl.store(c + rows[:, None] * size + columns[None, :], total)


@triton.jit
def persistent(
    a, b, c, size, TILE: tl.constexpr, STEP: tl.constexpr, FLAT: tl.constexpr, SPLIT: tl.constexpr
):
    """Its loops are flattened into one, or split among warps."""
    lefts = tl.make_tensor_descriptor(a, [size, size], [size, 1], [TILE, STEP])
    rights = tl.make_tensor_descriptor(b, [size, size], [size, 1], [TILE, STEP])
    results = tl.make_tensor_descriptor(c, [size, size], [size, 1], [TILE, TILE])
    across = size // TILE
    first, stride = tl.program_id(0), tl.num_programs(0)
    for tile in tl.range(first, across * across, stride, flatten=FLAT, warp_specialize=SPLIT):
        row, column = tile // across * TILE, tile % across * TILE
        total = tl.zeros([TILE, TILE], tl.float32)
        for step in range(0, size, STEP):
            with kc.zone("load"):
                left = lefts.load([row, step])
                right = rights.load([column, step])
            with kc.zone("dot"):
                total = tl.dot(left, right.T, total)
        with kc.zone("store"):
            results.store([row, column], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, length, TILE: tl.constexpr, STEP: tl.constexpr, WIDTH: tl.constexpr):
    head = tl.program_id(1) * length * WIDTH
    across = tl.arange(0, WIDTH)[None, :]
    own = head + (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None] * WIDTH + across
    others = head + tl.arange(0, STEP)[:, None] * WIDTH + across
    queries = tl.load(q + own)
    highest = tl.full([TILE], float("-inf"), tl.float32)
    weight = tl.zeros([TILE], tl.float32)
    total = tl.zeros([TILE, WIDTH], tl.float32)
    for start in range(0, length, STEP):
        with kc.zone("scores"):
            scores = tl.dot(queries, tl.load(k + others + start * WIDTH).T)
        with kc.zone("softmax"):
            higher = tl.maximum(highest, tl.max(scores, 1))
            weights = tl.exp2(scores - higher[:, None])
            decay = tl.exp2(highest - higher)
            weight = weight * decay + tl.sum(weights, 1)
            highest = higher
        with kc.zone("values"):
            values = tl.load(v + others + start * WIDTH)
            total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
    with kc.zone("store"):
        tl.store(out + own, total / weight[:, None])
