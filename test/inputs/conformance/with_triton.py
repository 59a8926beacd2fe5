"""`cases.h` in Triton, which has no lanes that branch and no `break`. It takes the same `-D` flags."""

import sys

import kclock.triton as kc
import triton
import triton.language as tl


@triton.jit
def spend():
    tl.inline_asm_elementwise("nanosleep.u32 100;", "=r", [], tl.int32, is_pure=False, pack=1)


@triton.jit
def clock():
    return tl.inline_asm_elementwise("mov.u32 $0, %clock;", "=r", [], tl.uint32, is_pure=False, pack=1)


@triton.jit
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


@triton.jit(noinline=True)
def helper():
    kc.begin("helper")
    spend()
    kc.end("helper")


@triton.jit
def nest(zero):
    kc.begin("outer")
    for turn in range(zero, 3):
        kc.begin("inner")
        spend()
        kc.mark("mark", 10 + turn)
        spend()
        kc.end("inner")
    helper()
    spend()
    kc.end("outer")
    helper()


@triton.jit
def leave_early(zero):
    for turn in range(zero, 4):
        with kc.zone("scope", 20 + turn):
            spend()
    for turn in range(zero, 4):
        kc.begin("turn")
        spend()
        if turn % 2 == 0:
            spend()
            kc.end("turn")


@triton.jit
def branch(zero):
    if zero == 0:
        with kc.zone("even"):
            spend()
    else:
        with kc.zone("odd", 30):
            spend()


@triton.jit
def start_copy(tile):
    kc.begin("copy", 40 + tile)
    spend()


@triton.jit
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


@triton.jit
def cases(zero):
    nest(zero)
    leave_early(zero)
    branch(zero)
    overlap(zero)
    for _ in range(zero, 1200):
        with kc.zone("many"):
            spend()
    kc.begin("last")
    spend()
    if zero == 0:
        return
    kc.end("last")


(wrap if "-DWRAP" in sys.argv else cases)[(1,)](0, num_warps=1)
