"""Readers of target memory, and the search over it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_double, c_int32, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from mlpeek import progress, settings
from mlpeek.errors import UnreadableError
from mlpeek.native.library import call

_READ = ctypes.CFUNCTYPE(None, c_void_p, c_uint64, c_void_p, c_size_t, POINTER(c_bool))
_PROGRESS = ctypes.CFUNCTYPE(None, c_void_p, c_double, POINTER(c_bool))
_FOUND = ctypes.CFUNCTYPE(None, c_void_p, c_uint64)


class Extent(NamedTuple):
    """Target addresses whose bytes are in an open file."""

    address: int
    size: int
    offset: int
    fd: int


class WordRule(NamedTuple):
    """low <= words[word] - words[minus] <= high. A `minus` of -1 subtracts nothing."""

    word: int
    minus: int
    low: int
    high: int
    ignored: int = 0  # bits of the difference


class _Extent(ctypes.Structure):
    _fields_ = (("address", c_uint64), ("size", c_uint64), ("offset", c_uint64), ("fd", c_int32))


class _WordRule(ctypes.Structure):
    _fields_ = (
        ("word", c_int32),
        ("minus", c_int32),
        *((name, c_uint64) for name in WordRule._fields[2:]),
    )


class _Reader(ctypes.Structure):
    _fields_ = (
        ("pid", c_int32),
        ("threads", c_int32),
        ("extents", POINTER(_Extent)),
        ("extent_count", c_size_t),
        ("read", _READ),
        ("progress", _PROGRESS),
        ("context", c_void_p),
    )


def _report(_context: int, fraction: float, go_on: Any) -> None:
    progress.report(fraction)
    go_on[0] = True


_REPORT = _PROGRESS(_report)


class Reader:
    """Reads a process or files directly, and otherwise through the debugger."""

    def __init__(
        self,
        pid: int = 0,
        extents: Sequence[Extent] = (),
        fallback: Callable[[int, int], bytes] | None = None,
    ) -> None:
        self._reader = _Reader(pid=pid, extent_count=len(extents), progress=_REPORT)
        self._reader.extents = (_Extent * len(extents))(*(_Extent(*each) for each in extents))
        if fallback:

            def read(_context: int, address: int, buffer: int, size: int, done: Any) -> None:
                try:
                    ctypes.memmove(buffer, fallback(address, size), size)
                except UnreadableError:
                    return
                done[0] = True

            self._reader.read = _READ(read)

    @property
    def _as_parameter_(self) -> object:
        self._reader.threads = settings.current[settings.THREADS]
        return ctypes.byref(self._reader)

    def search(self, address: int, size: int, rules: Sequence[WordRule]) -> list[int]:
        """The 8-aligned addresses at which 64-bit words satisfy all the rules."""
        hits: list[int] = []
        call(
            "search_words",
            self,
            c_uint64(address),
            c_uint64(size),
            (_WordRule * len(rules))(*(_WordRule(*rule) for rule in rules)),
            c_size_t(len(rules)),
            _FOUND(lambda _context, hit: hits.append(hit)),
            invalid="a search must start at an aligned address",
        )
        return hits
