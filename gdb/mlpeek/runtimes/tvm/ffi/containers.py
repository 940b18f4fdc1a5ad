"""The layouts of tvm-ffi's arrays and maps."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator

from mlpeek.errors import PeekError

ANY_BYTES = 16
MAX_ITEMS = 2**26
_SMALL_MAP = 1 << 63
_BLOCK_ITEMS = 16
_ITEM_BYTES = 2 * ANY_BYTES + 16
_END = 2**64 - 1

Read = Callable[[int, int], bytes]


def extent(read: Read, address: int) -> tuple[int, int]:
    """Every container, and a string, has its data and its size just after the header."""
    data, size = struct.unpack("<QQ", read(address + 24, 16))
    if size > MAX_ITEMS:
        raise PeekError(f"its size of {size} is over the limit of {MAX_ITEMS}")
    return data, size


def map_entries(read: Read, address: int, limit: int | None) -> Iterator[bytes]:
    """Each key and value as two Anys, in the order of insertion."""
    data, size = extent(read, address)
    (slots,) = struct.unpack("<Q", read(address + 40, 8))
    count = size if limit is None else min(size, limit)
    if slots & _SMALL_MAP:
        yield from (read(data + 2 * ANY_BYTES * i, 2 * ANY_BYTES) for i in range(count))
        return
    (index,) = struct.unpack("<Q", read(address + 64, 8))
    visited = set()
    for _ in range(count):
        if index == _END or index > slots or index in visited:
            raise PeekError("the map's list of entries is broken")
        visited.add(index)
        block, place = divmod(index, _BLOCK_ITEMS)
        start = data + block * _BLOCK_ITEMS * (1 + _ITEM_BYTES) + _BLOCK_ITEMS
        item = read(start + place * _ITEM_BYTES, _ITEM_BYTES)
        yield item[: 2 * ANY_BYTES]
        index = int.from_bytes(item[-8:], "little")
