"""Measures what each node of a run writes, and what it is about to write over."""

from __future__ import annotations

import math
from collections.abc import Hashable
from contextlib import suppress

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements, Stats
from mlpeek.runtimes.ggml.execution.plan import Plan
from mlpeek.runtimes.ggml.header import Header
from mlpeek.runtimes.ggml.tensor import tensor_view
from mlpeek.target.protocol import Target, per_target
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import LARGEST, survey

F16_MAX = 65504.0
_F16_ROUNDS_DOWN = math.nextafter(65520.0, 0)
_NEVER_IN_PLACE = ("MUL_MAT", "MUL_MAT_ID", "SET_ROWS", "CPY")

# The statistics, and the position of the first NaN or unexpected Inf, or -1.
Measure = tuple[Stats, int]


@per_target
def _weights(_target: Target) -> dict[Hashable, Stats]:
    return {}


class Gauge:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.seen: dict[int, Measure] = {}  # by address, from when each tensor was whole
        self._readers: dict[Hashable, Elements] = {}

    def measure_doomed_inputs(self, index: int) -> None:
        """Before a node runs, since it may work in place."""
        plan, node = self._plan, self._plan.nodes[index]
        if node.op_name in _NEVER_IN_PLACE:
            return
        for address in node.src:
            if address and address not in self.seen:
                with suppress(PeekError):
                    if plan.header(address).data == node.data:
                        self._whole(address)

    def _stats(self, header: Header) -> Stats:
        """Each layer repeats the shapes of the one before, and this runs at every breakpoint."""
        key = (header.type, header.buffer, header.ne, header.nb)
        if key in self._readers and header.data:
            return self._readers[key].stats_at(header.data)
        with tensor_view(header).opened() as (elements, source):
            if source.kind == "live" and elements.format.block_size == 1:
                self._readers[key] = elements
            return elements.stats()

    def _measure(self, address: int, part: Tensor | None = None) -> Measure:
        stats = part.read(Elements.stats) if part else self._stats(self._plan.header(address))
        if not stats.neginf or address not in self._plan.masks:
            return stats, stats.first_nonfinite
        mask = (part or tensor_view(self._plan.header(address)))._replace(is_mask=True)
        return stats, survey(mask).first_bad if stats.nan or stats.posinf else -1

    def _whole(self, address: int) -> Measure:
        if address not in self.seen:
            source = header = self._plan.header(address)
            for _ in self._plan.nodes:
                if source.op_name != "RESHAPE":
                    break
                source = self._plan.header(source.src[0])
            is_same = source is not header and source.address in self.seen
            self.seen[address] = (
                self.seen[source.address or 0] if is_same else self._measure(address)
            )
        return self.seen[address]

    def leaf_stats(self, leaf: Header) -> Stats:
        """A weight is read once, and not again for each graph."""
        buffer = self._plan.buffer(leaf)
        if not buffer or buffer.usage != "weights":
            return self._whole(leaf.address or 0)[0]
        known, key = _weights(leaf.target), (leaf.address, leaf.data, leaf.name, buffer)
        if key not in known:
            known[key] = self._stats(leaf)
        return known[key]

    def _rows(self, node: Header) -> slice | None:
        """The rows of its cache that a SET_ROWS node wrote. Where they are scattered, as in a
        transposed cache, the source tells which row may be bad; None if none can be."""
        rows, _ = self._whole(node.src[1])
        first, end = (int(rows.min), int(rows.max) + 1) if rows.elements else (0, 0)
        if end - first <= rows.elements:
            return slice(first, end)
        values, _ = self._whole(node.src[0])
        dtype = node.traits.name if node.traits else ""
        limit = LARGEST if dtype in ("f32", "bf16") else _F16_ROUNDS_DOWN
        if not values.nonfinite and values.absmax <= limit:
            return None
        if dtype != "f16" and not values.nonfinite:  # A block's scale follows its largest value.
            limit = math.nextafter(values.absmax, 0)
        source, indexes = (tensor_view(self._plan.header(address)) for address in node.src[:2])
        position = source.read(lambda each: each.outside(-limit, limit, first_only=True)).first
        at = [*source.coordinates(position), 0, 0, 0][1:]
        (row,) = indexes.sliced([i % n for i, n in zip(at, indexes.shape)]).read(Elements.values)
        return slice(int(row), int(row) + 1)

    def swallows_bad_input(self, node: Header) -> bool:
        """A product quantizes its activations, which loses a NaN. No earlier node has shown that
        NaN if they come from the program or from a device."""
        plan = self._plan
        if (
            node.op_name not in ("MUL_MAT", "MUL_MAT_ID")
            or plan.viewed(node.src[1]).address in plan.index
        ):
            return False
        weight = plan.header(node.src[0]).traits
        return bool(weight and weight.block_size > 1) and self._whole(node.src[1])[1] >= 0

    def written(self, node: Header, *, is_late: bool) -> Tensor:
        """A SET_ROWS node is a whole cache. Which rows it wrote is known only just after it."""
        if is_late or node.op_name != "SET_ROWS":
            return tensor_view(node)
        if rows := self._rows(node):
            return tensor_view(node).sliced([slice(None), rows])
        return tensor_view(self._plan.header(node.src[0]))

    def measure_written(self, index: int, *, is_late: bool) -> Measure:
        address, node = self._plan.addresses[index], self._plan.nodes[index]
        if is_late or node.op_name != "SET_ROWS":
            found = self._measure(address)
        elif rows := self._rows(node):
            found = self._measure(address, tensor_view(node).sliced([slice(None), rows]))
        else:
            found = self.seen[node.src[0]]
        self.seen[address] = found
        return found
