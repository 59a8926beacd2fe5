"""Triton's intermediate code, read from its text, since its Python bindings cannot remove an operation.

The text is taken apart by its indentation alone, so no operation's own syntax matters.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

_NAME = re.compile(r' *(?:%[^=]*= )?"?([\w.]*)')
_LOCATION = re.compile(r'(?<= loc\()(?:#loc\d*|"[^"]*"\(#loc\d*\))(?=\)$)')


@dataclass
class Operation:
    parts: list["str | list[Operation]"] = field(default_factory=list)
    """Its own lines, and between them its blocks. The last line ends with its location."""

    @property
    def text(self) -> str:
        """Without its blocks."""
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def name(self) -> str:
        return _NAME.findall(self.text)[0] or ""

    @property
    def blocks(self) -> "list[list[Operation]]":
        return [part for part in self.parts if isinstance(part, list)]

    @property
    def location(self) -> str:
        """An alias, such as `#loc7`, or the name that `relocate` has put around one."""
        return _LOCATION.findall(self.text)[-1] or ""

    def relocate(self, location: str) -> None:
        self.parts[-1] = _LOCATION.sub(location, str(self.parts[-1]))

    def descendants(self) -> "Iterator[Operation]":
        for block in self.blocks:
            for operation in block:
                yield operation
                yield from operation.descendants()

    def __str__(self) -> str:
        return "\n".join(part if isinstance(part, str) else "\n".join(map(str, part)) for part in self.parts)


class Module:
    def __init__(self, text: str) -> None:
        lines = [line for line in text.split("\n") if line]
        self.aliases = dict(line.split(" = ", 1) for line in lines if line[0] in "#!")
        """Of locations, layouts and types."""
        (self.root,) = _read_block(deque(line for line in lines if line[0] not in "#!"))

    def __str__(self) -> str:
        return "".join(f"{alias} = {value}\n" for alias, value in self.aliases.items()) + str(self.root)


def _read_block(lines: deque[str]) -> list[Operation]:
    depth = _depth_of(lines[0])
    block = [Operation()]
    while lines and _depth_of(lines[0]) >= depth:
        part = _read_block(lines) if _depth_of(lines[0]) > depth else lines.popleft()
        block[-1].parts.append(part)
        if isinstance(part, str) and _LOCATION.search(part):
            block.append(Operation())
    return block[:-1]


def _depth_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
