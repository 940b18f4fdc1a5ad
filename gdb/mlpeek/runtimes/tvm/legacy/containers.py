"""The layouts of the containers. Each gives the addresses of the objects that it holds."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.objects import Heap

MAX_ITEMS = 2**26
_SMALL_MAP_SLOTS = 4
_BLOCK_ITEMS = 16
_BLOCK = struct.Struct(f"<{_BLOCK_ITEMS}B{2 * _BLOCK_ITEMS}Q")
_PROTECTED = 0xFE  # This mark and the next, for empty, mean that a slot has no entry.


def words(heap: Heap, address: int, count: int) -> Sequence[int]:
    return struct.unpack(f"<{count}Q", heap.read(address, 8 * count))


def _checked(size: int, capacity: int) -> int:
    if size > min(capacity, MAX_ITEMS):
        raise PeekError(f"its size of {size} is corrupt, or over the limit of {MAX_ITEMS}")
    return size


def extent(heap: Heap, key: str, address: int) -> tuple[int, int]:
    """Where the items of a sequence or a string are, and how many."""
    first, second = words(heap, address + 16, 2) if key != "runtime.ADT" else (0, 0)
    if key == "Array":
        return address + 32, _checked(first, second)
    if key == "runtime.ADT":
        return address + 24, _checked(words(heap, address + 16, 1)[0] >> 32, MAX_ITEMS)
    return first, _checked(second, MAX_ITEMS)


def map_size(heap: Heap, body: int) -> int:
    """`body` is the address of its count of slots."""
    slots, size = words(heap, body, 2)
    return _checked(size, slots + 1)


def map_entries(heap: Heap, body: int) -> Iterator[tuple[int, int]]:
    slots, size = words(heap, body, 1)[0], map_size(heap, body)
    if slots <= _SMALL_MAP_SLOTS:
        yield from struct.iter_unpack("<QQ", heap.read(body + 16, 16 * size))
        return
    if slots & (slots + 1) or slots > 4 * MAX_ITEMS:
        raise PeekError(f"its count of {slots + 1} slots is corrupt")
    blocks = words(heap, body + 24, 1)[0]
    for first in range(0, slots + 1, _BLOCK_ITEMS):
        block = _BLOCK.unpack(heap.read(blocks + first // _BLOCK_ITEMS * _BLOCK.size, _BLOCK.size))
        for slot in range(min(_BLOCK_ITEMS, slots + 1)):
            if block[slot] < _PROTECTED:
                if (size := size - 1) < 0:
                    raise PeekError("it has more entries than its size says")
                yield block[_BLOCK_ITEMS + 2 * slot], block[_BLOCK_ITEMS + 2 * slot + 1]
    if size:
        raise PeekError("it has fewer entries than its size says")
