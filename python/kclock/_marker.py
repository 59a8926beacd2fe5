"""How a marker is spelled in PTX: as registers that nothing reads, so that it becomes no machine code.

`src/languages/ptx/markers.ts` reads this form.
"""

import os
import re
from dataclasses import dataclass
from typing import Literal, cast

Kind = Literal["begin", "end", "mark", "enter", "leave"]
"""`enter` and `leave` are the two ends of a scope."""

IS_DISABLED = os.environ.get("KC_DISABLE", "0") not in ("", "0")

NAME_IS_NOT_CONSTANT = "the name of a kclock marker must be a constant string"
PAYLOAD_IS_NOT_INTEGER = "the payload of a kclock marker must be a single integer"

_PATTERN = re.compile(r"\{ \.reg \.b32 kclock_at_(\d+)_(\w*); \.reg \.b32 kclock_([a-z]+)_(\w*); (mov)?")


@dataclass(frozen=True)
class Place:
    file: str
    line: int


@dataclass(frozen=True)
class Marker:
    kind: Kind
    name: str
    place: Place | None = None
    """Needed where the PTX reaches kclock inside a cubin, which keeps lines only for machine code."""
    has_payload: bool = False

    @property
    def assembly(self) -> str:
        """For LLVM. Operand 0 is a result that is never written, since Triton requires one."""
        register = f"kclock_{self.kind}_{_hex_of(self.name)}"
        place = f".reg .b32 kclock_at_{self.place.line}_{_hex_of(self.place.file)}; " if self.place else ""
        payload = f"mov.b32 {register}, $1; " if self.has_payload else ""
        return f"{{ {place}.reg .b32 {register}; {payload}}}"

    @property
    def constraints(self) -> str:
        return "=r,r" if self.has_payload else "=r"


def find_marker(text: str) -> Marker | None:
    """The first in `text` that has a place."""
    found = _PATTERN.search(text)
    if not found:
        return None
    line, file, kind, name, payload = found.groups()
    return Marker(cast(Kind, kind), _text_of(name), Place(_text_of(file), int(line)), bool(payload))


def _hex_of(text: str) -> str:
    return text.encode(errors="replace").hex()


def _text_of(digits: str) -> str:
    return bytes.fromhex(digits).decode()
