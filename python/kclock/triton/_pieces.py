"""Zones in loops that Triton rearranges.

Triton schedules a loop by the flow of its values, in which a marker has no part. Where it only starts loads
early, markers stay around their code. But where it moves other work between a loop's turns or between warps,
it leaves them around nothing, pipelines the loop less, or fails to compile it.

So the markers of such a loop are taken out before it is optimised, and each operation between them gets a tag
in its location, which the optimiser copies and never reads. Afterwards, every run of tagged operations gets
markers of its own. The time of all runs is the zone's. Their number is not that of its visits, so the zone is
renamed to `NAME (pieces)`.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from .._marker import Kind, Marker, find_marker
from ._loads import locate_loads, locate_transposes
from ._mlir import Module, Operation

Zones = tuple[int, ...]
"""Those that an operation is in, the outermost first."""

_TAG = re.compile(r'"[^"\n]*kclock:([\d,]+)[^"\n]*"\((#loc\d*)\)')

_CONTROL_FLOW = re.compile(r"scf\.(for|while|if)|ttg\.warp_specialize|tt\.func")
_TERMINATOR = re.compile(r"scf\.(yield|condition)|cf\..*|tt\.return|ttg\.warp_(yield|return)")
_VIEW = re.compile(r"arith\.constant|ub\.poison|ttg\.memdesc_.*|tt\.(splat|broadcast|expand_dims|make_range)")
_TENSOR_OF_NUMBERS = re.compile(r"tensor<(?![\dx]*xi1\b)")


class Pieces:
    """Takes the markers that cannot stay out of `module`."""

    def __init__(self, module: Module, capability: int, stages: int) -> None:
        self.names = {marker.name for marker in _markers_in(_rearranged(module.root, capability, stages))}
        self._markers = [marker for marker in _markers_in([module.root]) if marker.name in self.names]
        self._begins: list[Marker] = []
        self._unpaired: set[str] = set()
        self._placed: set[str] = set()
        self._take_out(module.root, ())
        locate_transposes(module.root)

    def put_into(self, optimised: Module) -> Module:
        locate_loads(optimised.root)
        self._put_back(optimised, optimised.root, ())
        optimised.aliases = {alias: _TAG.sub(r"\2", value) for alias, value in optimised.aliases.items()}
        for marker in self._markers:
            if marker.kind == "mark" or marker.name not in self._placed:
                _warn(marker, "it is left out")
            elif marker.has_payload:
                _warn(marker, "its payload is left out")
        return optimised

    def _take_out(self, parent: Operation, outer: Zones) -> None:
        for block in parent.blocks:
            zones, kept = outer, []
            for operation in block:
                marker = find_marker(operation.text)
                if marker and marker.name in self.names:
                    zones = self._zones_after(marker, zones, outer)
                    continue
                kept.append(operation)
                if zones:
                    operation.relocate(f'"kclock:{",".join(map(str, zones))}"({operation.location})')
                self._take_out(operation, zones)
            self._unpaired.update(self._begins[zone].name for zone in zones if zone not in outer)
            block[:] = kept

    def _zones_after(self, marker: Marker, zones: Zones, outer: Zones) -> Zones:
        """A zone holds known operations only if it ends in its own block, before it begins again."""
        same = [zone for zone in zones if self._begins[zone].name == marker.name]
        if marker.kind in ("begin", "enter") and not same:
            self._begins.append(marker)
            return (*zones, len(self._begins) - 1)
        if marker.kind in ("end", "leave") and same and same[0] not in outer:
            return tuple(zone for zone in zones if zone not in same)
        if marker.kind != "mark":
            self._unpaired.add(marker.name)
        return zones

    def _put_back(self, module: Module, parent: Operation, outer: Zones) -> None:
        for block in parent.blocks:
            edited: list[Operation] = []
            # Free operations stay out of a piece, unless it goes on after them.
            waiting: list[Operation] = []
            current = outer
            for operation in block:
                zones = self._zones_of(module, operation)
                if zones is None:
                    waiting.append(operation)
                    continue
                shared = _shared([current, zones])
                edited += self._markers_for("leave", reversed(current[len(shared) :]), operation)
                edited += [*waiting, *self._markers_for("enter", zones[len(shared) :], operation), operation]
                current, waiting = zones, []
                if _CONTROL_FLOW.fullmatch(operation.name):
                    self._put_back(module, operation, zones)
            block[:] = (
                edited + self._markers_for("leave", reversed(current[len(outer) :]), block[-1]) + waiting
            )

    def _zones_of(self, module: Module, operation: Operation) -> Zones | None:
        """`None` for one that costs next to nothing, and so may lie in any zone without parting it."""
        if _CONTROL_FLOW.fullmatch(operation.name):
            inner = (self._zones_of(module, it) for block in operation.blocks for it in block)
            known = [zones for zones in inner if zones is not None]
            return _shared(known) if known else None
        if _is_free(operation):
            return None
        zones = _tag_of(module, operation.location)
        return tuple(zone for zone in zones if self._begins[zone].name not in self._unpaired)

    def _markers_for(self, kind: Kind, zones: Iterable[int], neighbour: Operation) -> list[Operation]:
        begins = [self._begins[zone] for zone in zones]
        self._placed.update(begin.name for begin in begins)
        markers = (replace(it, kind=kind, name=f"{it.name} (pieces)", has_payload=False) for it in begins)
        return [_operation_of(marker, neighbour.location) for marker in markers]


def _rearranged(parent: Operation, capability: int, stages: int) -> Iterator[Operation]:
    """The outermost operations within which Triton moves more than loads."""
    for operation in (it for block in parent.blocks for it in block):
        if _is_rearranged(operation, capability, stages):
            yield operation
        else:
            yield from _rearranged(operation, capability, stages)


def _is_rearranged(operation: Operation, capability: int, stages: int) -> bool:
    if operation.name == "tt.func":
        # For Hopper, all of the function is shared out among warps, and not just the loop.
        return capability // 10 == 9 and "tt.warp_specialize" in str(operation)
    if operation.name != "scf.for":
        return False
    if re.search(r"tt\.(flatten|warp_specialize)", operation.text):
        return True
    inner = {it.name for it in operation.descendants()}
    has_dot = not inner.isdisjoint({"tt.dot", "tt.dot_scaled"})
    own_stages = re.search(r"tt\.num_stages = (\d+)", operation.text)
    has_stages = int(own_stages[1]) > 1 if own_stages else has_dot and stages > 1
    is_pipelined = capability >= 80 and has_stages and inner.isdisjoint({"scf.for", "scf.while"})
    # The pipeliner moves each branch to one end of the loop, and starts Blackwell's products turns ahead.
    return is_pipelined and ("scf.if" in inner or (has_dot and capability // 10 in (10, 11)))


def _markers_in(parents: Iterable[Operation]) -> Iterator[Marker]:
    return filter(None, (find_marker(it.text) for parent in parents for it in parent.descendants()))


def _is_free(operation: Operation) -> bool:
    """The pipeliner strews its own counters, masks and views of buffers among the user's operations."""
    name = operation.name
    is_bookkeeping = name.startswith("arith.") and not _TENSOR_OF_NUMBERS.search(operation.text)
    return is_bookkeeping or bool(_VIEW.fullmatch(name) or _TERMINATOR.fullmatch(name))


def _tag_of(module: Module, alias: str) -> Zones:
    location = module.aliases[alias]
    if tag := _TAG.search(location):
        return tuple(map(int, tag[1].split(",")))
    wrapped = re.findall(r"#loc\d*", re.sub(r'"[^"]*"', "", location))
    return next(filter(None, (_tag_of(module, inner) for inner in wrapped)), ())


def _shared(lists: list[Zones]) -> Zones:
    """The start that all have in common."""
    return tuple(column[0] for column in takewhile(lambda it: len(set(it)) == 1, zip(*lists, strict=False)))


def _operation_of(marker: Marker, location: str) -> Operation:
    attributes = f'constraints = "{marker.constraints}", packed_element = 1 : i32, pure = false'
    return Operation(
        [f'tt.elementwise_inline_asm "{marker.assembly}" {{{attributes}}} -> i32 loc({location})']
    )


def _warn(marker: Marker, consequence: str) -> None:
    if marker.place and marker.kind not in ("end", "leave"):
        message = (
            f"kclock: Triton rearranges the code around {marker.name!r}, so {consequence}. Move the marker "
            "out of the loop, or use num_stages=1 without flatten and warp_specialize"
        )
        warnings.warn_explicit(message, UserWarning, marker.place.file, marker.place.line)
