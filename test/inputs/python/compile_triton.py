"""`compile_triton.py FOLDER CASES`: compiles kernels with no GPU, and saves each one's PTX and machine code.

CASES is a JSON object. Each key names a case's files, and its value has the `file` and `kernel`, the
`target`, the `constants`, and Triton's `options`.

A parameter is an integer, unless `pointers` gives its type.
"""

import json
import runpy
import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def compile_case(file, kernel, target, pointers, constants=None, options=None):
    function = runpy.run_path(file)[kernel]
    types = pointers | dict.fromkeys(constants or {}, "constexpr")
    signature = {name: types.get(name, "i32") for name in function.arg_names}
    # A launch notes this of each argument, and without it no loop is pipelined.
    aligned = [["tt.divisibility", 16]]
    attributes = {(at,): aligned for at, kind in enumerate(signature.values()) if kind != "constexpr"}
    gpu = GPUTarget("cuda", target, 32) if isinstance(target, int) else GPUTarget("hip", target, 64)
    return triton.compile(ASTSource(function, signature, constants, attributes), gpu, options)


for name, case in json.loads(sys.argv[2]).items():
    for form, code in compile_case(**case).asm.items():
        Path(sys.argv[1], f"{name}.{form}").write_bytes(code.encode() if isinstance(code, str) else code)
