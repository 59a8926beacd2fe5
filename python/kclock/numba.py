"""Zone markers for Numba's CUDA kernels and device functions: `import kclock.numba as kc`.

A marker becomes no machine code, and `kclock record` turns it into a probe. It does nothing on the CPU, in
Numba's simulator, and if the environment has `KC_DISABLE=1`. Numba compiles no `with`, so there is no `zone`.
"""

import traceback
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.extending import lower_builtin, type_callable

from ._marker import IS_DISABLED, NAME_IS_NOT_CONSTANT, PAYLOAD_IS_NOT_INTEGER, Kind, Marker, Place

__all__ = ["begin", "end", "mark"]


def begin(name: str, payload: int | None = None) -> None:
    """Begins a zone. `--timeline` keeps the low 32 bits of the payload, which is an integer."""


def end(name: str) -> None:
    """Ends the oldest open zone of this name."""


def mark(name: str, payload: int | None = None) -> None:
    """Marks an instant."""


def _type_with_payload(name: Any, payload: Any = None) -> Any:
    # Numba also tries each literal as a variable, and shows both errors. So the name's comes last.
    if not isinstance(payload, types.Integer | types.Boolean | types.NoneType | None):
        raise TypingError(f"{PAYLOAD_IS_NOT_INTEGER}, and not {payload}")
    if not isinstance(name, types.StringLiteral):
        raise TypingError(f"{NAME_IS_NOT_CONSTANT}: a literal or a global, and not {name}")
    return types.void


def _type_without_payload(name: Any) -> Any:
    return _type_with_payload(name)


def _place_of(builder: Any) -> Place | None:
    """Numba does not pass on where a call is, but the object that is lowering the call knows."""
    for frame, _ in traceback.walk_stack(None):
        lowering: Any = frame.f_locals.get("self")
        if getattr(lowering, "builder", None) is builder and hasattr(lowering, "loc"):
            return Place(lowering.loc.filename, lowering.loc.line)
    return None


def _register(function: Callable[..., None], kind: Kind, typer: Callable[..., Any]) -> None:
    """Unlike an intrinsic, a plain function can still be called where Numba compiles nothing."""

    def lower(context: Any, builder: Any, signature: Any, args: list[Any]) -> Any:
        if builder.module.triple.startswith("nvptx") and not IS_DISABLED:
            operands = [
                context.cast(builder, value, given, types.int32)
                for value, given in zip(args[1:], signature.args[1:], strict=True)
                if not isinstance(given, types.NoneType | types.Omitted)
            ]
            marker = Marker(kind, signature.args[0].literal_value, _place_of(builder), bool(operands))
            word = ir.IntType(32)
            shape = ir.FunctionType(word, [word] * len(operands))
            builder.asm(shape, marker.assembly, marker.constraints, operands, side_effect=True)
        return context.get_dummy_value()

    type_callable(function)(lambda _context: typer)
    lower_builtin(function, types.VarArg(types.Any))(lower)


_register(begin, "begin", _type_with_payload)
_register(end, "end", _type_without_payload)
_register(mark, "mark", _type_with_payload)
