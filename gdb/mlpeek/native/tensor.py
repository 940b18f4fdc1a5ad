"""The loops over a tensor's elements."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from typing import Any, NamedTuple

from mlpeek.native.codec import Format
from mlpeek.native.library import call, text_from
from mlpeek.native.memory import Reader

MAX_RANK = 8
MAX_ELEMENTS = 2**40


class Packing(NamedTuple):
    """How a whole weight was repacked; `rows` is 0 if it was not."""

    address: int = 0
    row_bytes: int = 0
    rows: int = 0
    interleave: int = 0


class Encoding(NamedTuple):
    """How to decode a tensor's bytes."""

    format: Format
    grid: bytes | None = None
    packing: Packing = Packing()
    is_big_endian: bool = False


class Stats(NamedTuple):
    """All but the counts are over the finite elements."""

    elements: int
    nan: int
    posinf: int
    neginf: int
    zeros: int
    first_nonfinite: int  # a position, or -1
    min: float
    max: float
    sum: float
    mean: float
    std: float

    @property
    def absmax(self) -> float:
        return max(abs(self.min), abs(self.max))

    @property
    def nonfinite(self) -> int:
        return self.nan + self.posinf + self.neginf


class Outliers(NamedTuple):
    elements: int
    first: int  # a position, or -1
    box: tuple[range, ...]  # the smallest that holds them all, innermost axis first


class _Axis(ctypes.Structure):
    _fields_ = tuple((name, c_int64) for name in ("first", "step", "count", "stride"))


class _Packing(ctypes.Structure):
    _fields_ = (
        ("address", c_uint64),
        ("row_bytes", c_int64),
        ("rows", c_int32),
        ("interleave", c_int32),
    )


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("format", c_void_p),
        ("grid", c_char_p),
        ("address", c_uint64),
        ("rank", c_int32),
        ("block_axis", c_int32),
        ("axes", _Axis * MAX_RANK),
        ("packing", _Packing),
        ("is_big_endian", c_bool),
    )


class _TextOptions(ctypes.Structure):
    _fields_ = (
        ("edge_items", c_int64),
        ("precision", c_int32),
        ("indent", c_int32),
        ("rank", c_int32),
    )


_STATS = struct.Struct("6q5d2q")
_StatsBytes = ctypes.c_char * _STATS.size
_DIFFERENCE = struct.Struct("6q5d")
_OUTLIERS = struct.Struct(f"2q{2 * MAX_RANK}q")


class Elements:
    """A selection of a tensor's elements, ready to be read. Axes come innermost first."""

    def __init__(
        self,
        reader: Reader,
        address: int,
        encoding: Encoding,
        axes: Sequence[tuple[range, int]],
        block_axis: int,
    ) -> None:
        self._reader = reader
        self.format = encoding.format
        self.count = math.prod(len(indexes) for indexes, _ in axes)
        self._tensor = _Tensor(
            self.format.handle,
            encoding.grid,
            address,
            len(axes),
            block_axis,
            tuple((indexes.start, indexes.step, len(indexes), stride) for indexes, stride in axes),
            encoding.packing,
            encoding.is_big_endian,
        )

    def _call(self, name: str, *arguments: object) -> None:
        reason = "its strides do not fit its type"
        call(f"tensor_{name}", byref(self._tensor), self._reader, *arguments, invalid=reason)

    def stats(self) -> Stats:
        result = _StatsBytes()
        self._call("stats", result)
        fields = _STATS.unpack(result)
        stats = Stats._make(fields[:-2])
        if self.format.is_integer and self.count:
            least, most = (n % 2**64 if self.format.value_code == "Q" else n for n in fields[-2:])
            return stats._replace(min=least, max=most)
        return stats

    def stats_at(self, address: int) -> Stats:
        """Moves the selection to another tensor of the same layout."""
        self._tensor.address = address
        return self.stats()

    def is_finite(self) -> bool:
        finite = c_bool()
        self._call("is_finite", byref(finite))
        return finite.value

    def outside(self, least: float, most: float, *, first_only: bool = False) -> Outliers:
        """The elements that are NaN or not within these bounds."""
        result = ctypes.create_string_buffer(_OUTLIERS.size)
        self._call("outliers", c_double(least), c_double(most), c_bool(first_only), result)
        count, first, *ends = _OUTLIERS.unpack(result.raw)
        box = (range(ends[axis], ends[MAX_RANK + axis] + 1) for axis in range(self._tensor.rank))
        return Outliers(count, first, tuple(box))

    def compare(self, expected: Elements, atol: float, rtol: float) -> tuple[Any, ...]:
        """The fields of struct mlpeek_difference."""
        result = ctypes.create_string_buffer(_DIFFERENCE.size)
        tolerance = (c_double * 2)(atol, rtol)
        self._call("compare", byref(expected._tensor), expected._reader, tolerance, result)
        return _DIFFERENCE.unpack(result.raw)

    def histogram(self, width: float, first: int, bins: int) -> list[int]:
        """Bin k starts at (first + k) * width."""
        counts = (c_int64 * bins)()
        self._call("histogram", struct.pack("d2q", width, first, bins), counts)
        return counts[:]

    def extremes(self, columns: int, rows: int, centre: float, cells: int) -> list[float]:
        """For each of the cells, of so many columns and rows, its most extreme element."""
        found = (c_double * cells)()
        self._call("extremes", struct.pack("2qd", columns, rows, centre), found)
        return found[:]

    def values(self) -> tuple[float, ...]:
        layout = struct.Struct(f"{self.count}{self.format.value_code}")
        result = ctypes.create_string_buffer(layout.size)
        self._call("load", result)
        return layout.unpack_from(result)

    def write(self, fd: int) -> None:
        self._call("write", fd)

    def text(self, rank: int, edge_items: int, precision: int, indent: int) -> str:
        options = _TextOptions(min(edge_items, MAX_ELEMENTS), precision, indent, rank)
        return self._text("text", byref(options))

    def llama_text(self, edge_items: int) -> str:
        return self._text("llama_text", c_int64(min(edge_items, MAX_ELEMENTS)))

    def _text(self, name: str, options: object) -> str:
        return text_from(lambda out: self._call(name, options, out))
