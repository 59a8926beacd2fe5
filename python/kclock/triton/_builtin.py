"""All that touches Triton's compiler. It runs while Triton compiles a kernel, and never at a launch.

A marker is not a `@triton.jit` function, since Triton would then give it a line in this package.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import triton
import triton.language as tl

from .._marker import IS_DISABLED, NAME_IS_NOT_CONSTANT, PAYLOAD_IS_NOT_INTEGER, Kind, Marker, Place
from ._mlir import Module
from ._pieces import Pieces

if not hasattr(triton, "constexpr_function"):
    raise ImportError(f"kclock.triton needs Triton 3.5 or later, and this is {triton.__version__}")

from triton._C.libtriton import ir
from triton.backends import backends
from triton.runtime.jit import ConstexprFunction

Semantic: TypeAlias = Any
"""What Triton gives its built-in functions to write code with. `None` in its interpreter."""

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


class _Builtin(ConstexprFunction):  # type: ignore[misc]
    """Unlike Triton's own built-ins, this kind of function is part of the key of a cached kernel."""

    cache_key = "disabled" if IS_DISABLED else hashlib.sha256(_SOURCE).hexdigest()

    def __call__(self, *args: object, _semantic: Semantic = None, **kwargs: object) -> Any:
        return self.fn(_semantic, *args, **kwargs)


def builtin(
    function: Callable[Concatenate[Semantic, _Parameters], _Result],
) -> Callable[_Parameters, _Result]:
    return _Builtin(function)


def emit(semantic: Semantic, kind: Kind, name: object, payload: object = None) -> None:
    name, payload = (it.value if isinstance(it, tl.constexpr) else it for it in (name, payload))
    if not isinstance(name, str):
        raise TypeError(f"{NAME_IS_NOT_CONSTANT}: a literal or a tl.constexpr, and not {name}")
    if semantic is None:
        return
    builder = semantic.builder
    operands = [] if payload is None else [_word_of(semantic, payload)]
    place = _place_of(str(builder.get_loc()))
    # Without lines, as under TRITON_DISABLE_LINE_INFO, the cubin keeps no PTX either.
    if place and builder.options.backend_name == "cuda" and not IS_DISABLED:
        marker = Marker(kind, name, place, bool(operands))
        is_pure, pack = False, 1
        results = [builder.get_int32_ty()]
        builder.create_inline_asm(marker.assembly, marker.constraints, operands, results, is_pure, pack)


def _word_of(semantic: Semantic, payload: object) -> Any:
    value = semantic.to_tensor(payload) if isinstance(payload, int | tl.tensor) else None
    if value is None or value.type.is_block() or not value.dtype.is_int():
        raise TypeError(f"{PAYLOAD_IS_NOT_INTEGER}, and not {payload}")
    return semantic.cast(value, tl.int32).handle


def _place_of(location: str) -> Place | None:
    """From `loc("FILE":LINE:COLUMN)`, where a backslash comes before another, or before a byte in hex."""
    found = re.search(r'"([^"]*)":(\d+):\d+', location)
    if not found:
        return None
    file = re.sub(rb"\\(\w\w|\\)", _unescaped, found[1].encode())
    return Place(file.decode(errors="replace"), int(found[2]))


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[1] if escape[1] == b"\\" else bytes([int(escape[1], 16)])


def _parse(module: Module, context: Any) -> Any:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".mlir") as file:
        file.write(str(module))
        file.flush()
        parsed = ir.parse_mlir_module(file.name, context)
    parsed.context = context
    return parsed


def _guard_optimiser(backend: Any) -> None:
    """Wraps the stage that pipelines loops. Triton's hook for stages is a single slot, and so the user's."""
    optimise = backend.make_ttgir

    def make_ttgir(source: Any, metadata: object, options: Any, capability: int) -> Any:
        text = str(source)
        if "kclock_at_" in text:
            module = Module(text)
            pieces = Pieces(module, capability, options.num_stages)
            if pieces.names:
                optimised = optimise(_parse(module, source.context), metadata, options, capability)
                return _parse(pieces.put_into(Module(str(optimised))), source.context)
        return optimise(source, metadata, options, capability)

    backend.make_ttgir = staticmethod(make_ttgir)


if "nvidia" in backends:
    _guard_optimiser(backends["nvidia"].compiler)
