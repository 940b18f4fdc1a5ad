"""The indexes of core files and GGUF files."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char, c_char_p, c_int32, c_int64, c_size_t, c_uint64
from typing import NamedTuple

from mlpeek.native.library import call, function


class Segment(NamedTuple):
    address: int
    size: int
    offset: int
    dumped: int  # bytes that the core set out to hold
    present: int  # fewer if it is truncated
    writable: bool


class Mapping(NamedTuple):
    address: int
    size: int
    offset: int
    path: str


class GgufEntry(NamedTuple):
    shape: tuple[int, ...]
    type: int
    offset: int  # in the file


class _Segment(ctypes.Structure):
    _fields_ = (*((name, c_uint64) for name in Segment._fields[:-1]), ("writable", c_bool))


class _Mapping(ctypes.Structure):
    _fields_ = (*((name, c_uint64) for name in Mapping._fields[:-1]), ("path", c_char_p))


class _Core(ctypes.Structure):
    _fields_ = (
        ("segments", POINTER(_Segment)),
        ("segment_count", c_size_t),
        ("mappings", POINTER(_Mapping)),
        ("mapping_count", c_size_t),
    )


class _GgufEntry(ctypes.Structure):
    _fields_ = (
        ("name", c_char * 256),
        ("shape", c_int64 * 4),
        ("type", c_int32),
        ("offset", c_uint64),
    )


def core_index(fd: int) -> tuple[list[Segment], list[Mapping]]:
    core = _Core()
    try:
        call("core_init", fd, ctypes.byref(core), invalid="the core is not a 64-bit ELF core")
        segments = [
            Segment(*(getattr(segment, name) for name in Segment._fields))
            for segment in core.segments[: core.segment_count]
        ]
        mappings = [
            Mapping(mapping.address, mapping.size, mapping.offset, os.fsdecode(mapping.path))
            for mapping in core.mappings[: core.mapping_count]
        ]
    finally:
        function("core_deinit", None)(ctypes.byref(core))
    return sorted(segments), sorted(mappings)


def gguf_index(path: str) -> dict[bytes, GgufEntry]:
    entries: list[_GgufEntry] = []
    found = ctypes.CFUNCTYPE(None, POINTER(_GgufEntry))(
        lambda entry: entries.append(_GgufEntry.from_buffer_copy(entry.contents))
    )
    start = c_uint64()
    call("gguf_index", os.fsencode(path), found, ctypes.byref(start), invalid="is not a GGUF file")
    return {
        entry.name: GgufEntry(tuple(entry.shape), entry.type, start.value + entry.offset)
        for entry in entries
    }
