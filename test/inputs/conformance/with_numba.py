"""`cases.h` in Numba. It takes the same `-D` flags."""

import sys

import kclock.numba as kc
from llvmlite import ir
from numba import cuda, uint32
from numba.extending import intrinsic


@intrinsic
def clock(_typing):
    def lower(_context, builder, _signature, _args):
        shape = ir.FunctionType(ir.IntType(32), [])
        return builder.asm(shape, "mov.u32 $0, %clock;", "=r", [], side_effect=True)

    return uint32(), lower


@cuda.jit
def spend():
    cuda.nanosleep(100)


@cuda.jit(lineinfo=True)
def wrap(zero):
    while clock() < 0xF8000000:
        spend()
    kc.begin("crossing")
    spend()
    kc.begin("nested")
    while clock() >= 0x80000000:
        spend()
    kc.end("crossing")
    spend()
    kc.end("nested")


@cuda.jit
def helper():
    kc.begin("helper")
    spend()
    kc.end("helper")


@cuda.jit
def nest(zero):
    kc.begin("outer")
    for turn in range(zero, 3):
        kc.begin("inner")
        spend()
        kc.mark("mark", payload=10 + turn)
        spend()
        kc.end("inner")
    helper()
    spend()
    kc.end("outer")
    helper()


@cuda.jit
def leave_early(zero):
    for turn in range(zero, 9):
        kc.begin("turn")
        spend()
        if turn == 1:
            continue
        if turn == 3:
            break
        spend()
        kc.end("turn")


@cuda.jit
def branch(lane):
    if lane % 2 == 0:
        kc.begin("even")
        spend()
        kc.end("even")
    else:
        kc.begin("odd", 30 + lane)
        spend()
        kc.end("odd")


@cuda.jit
def start_copy(tile):
    kc.begin("copy", 40 + tile)
    spend()


@cuda.jit
def overlap(zero):
    start_copy(0)
    for tile in range(zero, 3):
        if tile < 2:
            start_copy(tile + 1)
        kc.end("copy")
        spend()
    kc.begin("first")
    spend()
    kc.begin("second")
    spend()
    kc.end("first")
    spend()
    kc.end("second")


@cuda.jit(lineinfo=True)
def cases(zero):
    nest(zero)
    leave_early(zero)
    branch(cuda.threadIdx.x)
    overlap(zero)
    for _ in range(zero, 1200):
        kc.begin("many")
        spend()
        kc.end("many")
    kc.begin("last")
    spend()
    if zero == 0:
        return
    kc.end("last")


lanes = int(sys.argv[1].removeprefix("-DLANES="))
(wrap if "-DWRAP" in sys.argv else cases)[1, lanes](0)
cuda.default_stream().synchronize()
