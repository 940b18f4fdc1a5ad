"""Finds live objects of some classes by their headers."""

from __future__ import annotations

from contextlib import suppress

from mlpeek.errors import PeekError
from mlpeek.native.memory import WordRule
from mlpeek.runtimes.tvm.ffi.heap import HEADER, MAX_WEAK, FfiObject, Heap
from mlpeek.target.memory import is_code
from mlpeek.target.search import search_memory


def find_objects(heap: Heap, indexes: list[int], gaps: list[str]) -> list[FfiObject]:
    target = heap.target
    # The words are the two counts, the type index and the deleter.
    pattern = (
        WordRule(1, -1, min(indexes), max(indexes)),
        WordRule(0, -1, 2**32 + 1, MAX_WEAK << 32),
        WordRule(2, -1, 2**16, 2**56),
    )
    found = []
    for hit in search_memory(target, pattern, gaps):
        _, _, index, deleter = HEADER.unpack(heap.read(hit, HEADER.size))
        if index in indexes and is_code(target, deleter):
            with suppress(PeekError):
                found.append(heap.object_at(hit))
    return found
