"""Element formats."""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import NamedTuple

from mlpeek.native.library import function

_STRUCT_CODES = "fdbhiqBHIQ"  # by enum mlpeek_value_type


class _Format(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("block_size", ctypes.c_int32),
        ("block_bytes", ctypes.c_int32),
        ("value_type", ctypes.c_int),
        ("grid_bytes", ctypes.c_int32),
    )


class Format(NamedTuple):
    handle: int
    name: str
    block_size: int
    block_bytes: int
    value_code: str  # what it decodes to, as the struct module spells it
    grid_bytes: int

    @property
    def is_integer(self) -> bool:
        return self.value_code not in "fd"

    def can_unpack(self, rows: int, interleave: int) -> bool:
        known = function("packing_known", ctypes.c_bool)
        return bool(known(ctypes.c_void_p(self.handle), rows, interleave))

    def decode_block(self, block: bytes, grid: bytes | None) -> tuple[float, ...]:
        layout = struct.Struct(f"{self.block_size}{self.value_code}")
        values = ctypes.create_string_buffer(layout.size)
        assert len(block) == self.block_bytes and len(grid or b"") == self.grid_bytes
        handle = ctypes.c_void_p(self.handle)
        function("decode", None)(handle, grid, block, ctypes.c_size_t(1), values)
        return layout.unpack(values.raw)


@functools.cache
def formats() -> dict[str, Format]:
    found: dict[str, Format] = {}
    while handle := function("format_at", ctypes.c_void_p)(len(found)):
        row = _Format.from_address(handle)
        name, code = row.name.decode(), _STRUCT_CODES[row.value_type]
        found[name] = Format(handle, name, row.block_size, row.block_bytes, code, row.grid_bytes)
    return found


@functools.cache
def find_format(name: str, block_size: int, block_bytes: int) -> Format | None:
    find = function("format_find", ctypes.c_void_p)
    known = find(name.encode(), ctypes.c_int64(block_size), ctypes.c_int64(block_bytes))
    return formats()[name] if known else None
