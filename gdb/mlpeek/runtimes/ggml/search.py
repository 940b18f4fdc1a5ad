"""Finds every live tensor with no variable to start from, by finding the contexts."""

from __future__ import annotations

import bisect
import functools
from contextlib import suppress

from mlpeek import progress
from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.context import (
    CONTEXT_PATTERN,
    GRAPH,
    TENSOR,
    Context,
    PoolObject,
    read_context,
)
from mlpeek.runtimes.ggml.header import Header, read_header
from mlpeek.target.protocol import Region, Target
from mlpeek.target.provenance import open_source, searchable_regions

# Small, so that data which one step reveals is skipped in the next.
_STEP = 4 << 20
_OVERLAP = 32  # A context may straddle two steps.


class Inventory:
    """The contents of all live contexts."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.headers: dict[int, Header] = {}
        self.graphs: list[int] = []
        self.gaps: list[str] = []
        self._buffers = {0}
        self._data: list[tuple[int, int]] = []  # sorted ranges that hold no context

        # Contexts are small allocations, and weights large ones, so small regions come first.
        regions = searchable_regions(target, self.gaps)
        regions.sort(key=lambda region: (region.path != "[heap]", region.end - region.start))
        progress.each(regions, [1] * len(regions), self._search_region)

    def _search_region(self, region: Region) -> None:
        start = region.start
        while (start := self._past_data(start)) < region.end:
            following = bisect.bisect(self._data, (start, start))
            end = min(start + _STEP, region.end, *[s for s, _ in self._data[following:][:1]])
            reach = min(end + _OVERLAP, region.end)
            try:
                with open_source(self._target, start, reach) as source:
                    hits = source.reader.search(start, reach - start, CONTEXT_PATTERN)
            except PeekError as error:
                self.gaps.append(str(error))
                return
            for hit in hits:
                with suppress(PeekError):
                    self._add_context(read_context(self._target, hit))
            start = end

    def _past_data(self, address: int) -> int:
        while (index := bisect.bisect(self._data, (address + 1,)) - 1) >= 0:
            if address >= self._data[index][1]:
                break
            address = self._data[index][1]
        return address

    def _skip(self, start: int, size: int) -> None:
        if size >= 4096:
            bisect.insort(self._data, (start + -start % 8, (start + size) // 8 * 8))

    def _add_context(self, context: Context) -> None:
        objects: list[PoolObject] = []
        try:
            objects.extend(context.objects())
        except PeekError as error:
            if not objects:
                raise  # It only looked like a context.
            self.gaps.append(f"in the context at {context.address:#x}, {error}")
        self.graphs += [found.address for found in objects if found.kind == GRAPH]
        self._skip(context.mem_buffer, context.mem_size)
        header = None
        for found in objects:
            if found.kind == TENSOR:
                try:
                    # One context belongs to one ggml, so the first tensor settles the layout.
                    read = header.follow if header else functools.partial(read_header, self._target)
                    header = read(found.address)
                    self._add_tensor(header, found.address)
                except PeekError as error:
                    self.gaps.append(f"the tensor at {found.address:#x} is unreadable: {error}")

    def _add_tensor(self, header: Header, address: int) -> None:
        self.headers[address] = header
        if header.buffer not in self._buffers:
            self._buffers.add(header.buffer)
            with suppress(PeekError):
                buffer = read_buffer(self._target, header.buffer)
                if not buffer.is_device:
                    self._skip(buffer.context, buffer.size)
