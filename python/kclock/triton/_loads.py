"""Gives all parts of a descriptor's load the location of that load, and so its zones."""

import re

from ._mlir import Operation

_VALUE = re.compile(r"%[\w.$-]+")


def locate_transposes(root: Operation) -> None:
    """Before the optimiser, which folds a transpose into its load and keeps the location of the transpose."""
    loads: dict[str, Operation] = {}
    for operation in root.descendants():
        values = _VALUE.findall(operation.text)
        if operation.name in ("tt.descriptor_load", "tt.descriptor_gather"):
            loads[values[0]] = operation
        elif operation.name == "tt.trans" and values[1] in loads:
            operation.relocate(loads[values[1]].location)
        elif values and f"{values[0]} =" in operation.text:
            loads.pop(values[0], None)


def locate_loads(root: Operation) -> None:
    """After the optimiser, which leaves only their barrier to tie a load to the wait for its data."""
    # By each value that is a view of shared memory, the number of the operation that allocated it.
    allocations: dict[str, int] = {}
    loads: dict[int, Operation] = {}
    waits: list[tuple[Operation, int]] = []
    for number, operation in enumerate(root.descendants()):
        name, values = operation.name, _VALUE.findall(operation.text)
        if name == "ttg.local_alloc":
            allocations[values[0]] = number
        elif name == "ttg.memdesc_index":
            allocations[values[0]] = allocations.get(values[1], number)
        elif name == "ttg.warp_specialize":
            allocations |= {own: allocations[it] for own, it in _captures_of(operation) if it in allocations}
        elif name == "ttng.wait_barrier" and values[0] in allocations:
            waits.append((operation, allocations[values[0]]))
        elif name in ("ttng.async_tma_copy_global_to_local", "ttng.async_tma_gather"):
            # On Hopper, loading warps keep the load's location only for their wait for a free buffer.
            if operation.location == root.location and waits:
                operation.relocate(waits[-1][0].location)
            loads = {allocations[it]: operation for it in values if it in allocations} | loads
    for wait, barrier in waits:
        wait.relocate(loads.get(barrier, wait).location)


def _captures_of(operation: Operation) -> list[tuple[str, str]]:
    """Each parameter of a partition of warps, with the value that it is given."""
    first, *others = operation.text.split("\n")
    given = _VALUE.findall(first.partition("(")[2])
    heads = (line for line in others if line.lstrip().startswith("partition"))
    return [pair for head in heads for pair in zip(_VALUE.findall(head), given, strict=False)]
