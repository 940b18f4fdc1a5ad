"""A tensor's statistics and values as text."""

from __future__ import annotations

import math
import sys
from typing import NamedTuple

from mlpeek import settings
from mlpeek.native.tensor import Stats
from mlpeek.target.provenance import Source
from mlpeek.text import bracketed, byte_size, number, quoted
from mlpeek.views.tensor import Tensor

LARGEST = sys.float_info.max


class Survey(NamedTuple):
    tensor: Tensor
    stats: Stats
    source: Source
    first_bad: int  # the position of the first NaN or unexpected Inf, or -1


def finite_bounds(tensor: Tensor) -> tuple[float, float]:
    """The values that are normal in this tensor."""
    return -math.inf if tensor.is_mask else -LARGEST, LARGEST


def survey(tensor: Tensor) -> Survey:
    with tensor.opened() as (elements, source):
        stats = elements.stats()
        first_bad = stats.first_nonfinite
        if tensor.is_mask and stats.neginf:
            is_bad = stats.nan or stats.posinf
            first_bad = (
                elements.outside(-math.inf, LARGEST, first_only=True).first if is_bad else -1
            )
    return Survey(tensor, stats, source, first_bad)


def heading(tensor: Tensor) -> str:
    if tensor.origin:
        return f"{tensor.title} = {tensor.origin}"
    return f"{tensor.title} {byte_size(tensor.size)}" if tensor.size else tensor.title


def nonfinite_text(found: Survey) -> str:
    """Such as `NaN=7 first at [37, 0]`; empty if every element is finite."""
    tensor, stats, _, first_bad = found
    counts = (("NaN", stats.nan), ("+Inf", stats.posinf), ("-Inf", stats.neginf))
    words = [f"{kind}={count}" for kind, count in counts if count]
    if first_bad >= 0:
        words.append(f"first at {bracketed(tensor.stored_coordinates(first_bad))}")
    elif words:
        words.append("(a mask)")
    return " ".join(words)


def source_text(source: Source) -> str:
    return f"read from {quoted(source.file)}, not from the core" if source.file else ""


def survey_text(found: Survey) -> str:
    stats = found.stats
    parts = [nonfinite_text(found)]
    if not stats.elements:
        parts.append("no elements")
    elif stats.elements > stats.nonfinite:
        names = ("min", "max", "mean", "std")
        parts.append(" ".join(f"{name}={number(getattr(stats, name))}" for name in names))
    return ", ".join(filter(None, [*parts, source_text(found.source)]))


def values_text(tensor: Tensor, edge_items: int) -> str:
    precision = settings.current[settings.PRECISION]
    rank = len(tensor.shape)
    return tensor.read(lambda elements: elements.text(rank, edge_items, precision, indent=2))


def edge_items_within(tensor: Tensor, max_values: int) -> int:
    """The `edge-items` setting, or less if that would show too many values."""
    low, high = 1, settings.current[settings.EDGE_ITEMS]
    while low < high:
        middle = (low + high + 1) // 2
        if math.prod(min(count, 2 * middle) for count in tensor.shape) <= max_values:
            low = middle
        else:
            high = middle - 1
    return low


def block_place(found: Survey) -> str:
    """For a quantized tensor, the row and block that hold the first bad element."""
    storage = found.tensor.storage()
    block_size = storage.encoding.format.block_size
    if block_size == 1 or storage.block_axis or found.tensor.is_row_major or found.first_bad < 0:
        return ""
    column, *outer = found.tensor.stored_coordinates(found.first_bad)
    matrix = f" of matrix {outer[1]}" if len(outer) == 2 else ""
    return f"bad scale in row {outer[0] if outer else 0}{matrix}, block {column // block_size}"
