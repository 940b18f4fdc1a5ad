"""The counts of a tensor's finite values, in bins with round edges."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.text import distinct_numbers
from mlpeek.views.tensor_text import Survey

# Narrower bins than these would have edges that a double cannot tell apart, or invert.
_LEAST_RELATIVE_WIDTH = 2.0**-48
_LEAST_WIDTH = 1e-300


class Histogram(NamedTuple):
    edges: list[float]  # A bin includes its lower edge only.
    counts: list[int]

    def edge_labels(self) -> list[str]:
        return distinct_numbers(self.edges)


def _round_widths(least: float) -> Iterator[float]:
    """1, 2 and 5 times each power of ten, from `least` up."""
    powers = count(math.floor(math.log10(least)))
    widths = (float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5))
    return (width for width in widths if width >= least)


def _bin_of(value: float, width: float) -> int:
    nearest = round(value / width)
    return nearest - (value < nearest * width)


def histogram(found: Survey, most_bins: int) -> Histogram:
    """Zero is always an edge, so no bin mixes signs."""
    stats = found.stats
    if stats.elements == stats.nonfinite:
        raise PeekError("it has no finite value to count")
    low, high, absmax = float(stats.min), float(stats.max), float(stats.absmax)
    least = max(
        high / most_bins - low / most_bins or absmax / 100 or 1,
        absmax * _LEAST_RELATIVE_WIDTH,
        1 if isinstance(stats.min, int) else _LEAST_WIDTH,
    )
    width = next(w for w in _round_widths(least) if _bin_of(high, w) - _bin_of(low, w) < most_bins)
    first, last = _bin_of(low, width), _bin_of(high, width)
    counts = found.tensor.read(lambda own: own.histogram(width, first, last + 1 - first))
    return Histogram([edge * width for edge in range(first, last + 2)], counts)
