"""Which tensors a graph has overwritten. ggml hands a tensor's memory on after its last use."""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from collections.abc import Container

from mlpeek.runtimes.ggml.execution.plan import Plan, is_transfer
from mlpeek.runtimes.ggml.header import Header

_PARTIAL_WRITES = ("SET_ROWS", "CPY", "SET")


def extent(plan: Plan, header: Header) -> tuple[int, int]:
    """Devices make up their addresses, so each buffer gets an address space of its own."""
    start = plan.root(header).buffer << 64 | header.data
    return start, start + (header.size if header.data else 0)


def overlap(plan: Plan, one: Header, other: Header) -> bool:
    starts, ends = zip(extent(plan, one), extent(plan, other))
    return bool(max(starts) < min(ends))


class _Writes:
    """Disjoint ranges, each with the node that was last painted over it."""

    def __init__(self) -> None:
        self._ranges: list[tuple[int, int, int]] = []

    def _touching(self, start: int, end: int) -> slice:
        first = bisect.bisect(self._ranges, (start,))
        if first and self._ranges[first - 1][1] > start:
            first -= 1
        return slice(first, bisect.bisect(self._ranges, (end,)))

    def earliest(self, start: int, end: int) -> int | None:
        touched = self._ranges[self._touching(start, end)] if start < end else []
        return min((node for _, _, node in touched), default=None)

    def paint(self, start: int, end: int, node: int) -> None:
        place = self._touching(start, end)
        old = self._ranges[place]
        before = [(a, start, owner) for a, _, owner in old[:1] if a < start]
        after = [(end, b, owner) for _, b, owner in old[-1:] if b > end]
        if start < end:
            self._ranges[place] = [*before, (start, end, node), *after]


@functools.lru_cache(maxsize=1)
def _arrivals(plan: Plan) -> dict[int, list[Header]]:
    """The leaves that are written just before each node: inputs before the first, and a copy
    from a device before the first node of the run that uses it."""
    arrivals = defaultdict(list)
    for address, index in plan.leaves.items():
        leaf = plan.header(address)
        start = index if is_transfer(leaf) else 0
        while start and (
            not plan.writes[start - 1]
            or plan.is_persistent(plan.nodes[start - 1])
            or plan.root(plan.nodes[start - 1]).buffer == leaf.buffer
        ):
            start -= 1
        arrivals[start].append(leaf)
    return arrivals


def overwriters(plan: Plan, done: range, fused: Container[int]) -> dict[int, int]:
    """By a tensor's address, the first of these nodes that wrote over it."""
    writes, arrivals, found = _Writes(), _arrivals(plan), {}

    def visit(header: Header, index: int, *, is_written: bool) -> None:
        span = extent(plan, header)
        if (node := writes.earliest(*span)) is not None:
            found[header.address or 0] = node
        if is_written:
            writes.paint(*span, index)

    for index in reversed(range(done.start, min(done.stop + 1, len(plan.nodes)))):
        node = plan.nodes[index]
        if index in done:
            adds_to_cache = node.op_name in _PARTIAL_WRITES and plan.is_persistent(node)
            is_written = plan.writes[index] and index not in fused and not adds_to_cache
            visit(node, index, is_written=is_written)
        for leaf in arrivals.get(index, ()):
            visit(leaf, index, is_written=is_transfer(leaf))
    return found
