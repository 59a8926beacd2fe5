"""Zone markers for Triton and Gluon kernels: `import kclock.triton as kc`.

A marker becomes no machine code, and `kclock record` turns it into a probe. It compiles to nothing at all for
GPUs other than NVIDIA's, in Triton's interpreter, and if the environment has `KC_DISABLE=1`.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ._builtin import Semantic, builtin, emit

__all__ = ["begin", "end", "mark", "zone"]


@builtin
def begin(semantic: Semantic, name: str, payload: object = None) -> None:
    """Begins a zone. `--timeline` keeps the low 32 bits of the payload, which is an integer."""
    emit(semantic, "begin", name, payload)


@builtin
def end(semantic: Semantic, name: str) -> None:
    """Ends the oldest open zone of this name."""
    emit(semantic, "end", name)


@builtin
def mark(semantic: Semantic, name: str, payload: object = None) -> None:
    """Marks an instant."""
    emit(semantic, "mark", name, payload)


@builtin
def zone(semantic: Semantic, name: str, payload: object = None) -> AbstractContextManager[None]:
    """`with kc.zone("name"):` makes its block a zone."""
    return _scope(semantic, name, payload)


# Triton then refuses a call whose result is not used.
setattr(zone, "_must_use_result", "Being a zone of kclock, it needs `with`.")  # noqa: B010


@contextmanager
def _scope(semantic: Semantic, name: str, payload: object) -> Iterator[None]:
    emit(semantic, "enter", name, payload)
    yield
    emit(semantic, "leave", name)
