"""Plots as lines of ASCII, with or without colour."""

from __future__ import annotations

import math

from mlpeek.text import number
from mlpeek.views.plots.heat_map import HeatMap
from mlpeek.views.plots.histogram import Histogram

_SHADES = "@Oo-.+xX#"  # round below zero, crossed above it
_LEVELS = len(_SHADES) // 2
# Of xterm's 256: blue through white to red.
_COLOURS = (19, 27, 75, 153, 255, 224, 210, 196, 124)
# Each one's letter, text colour and background.
_NONFINITE = {"nan": ("N", 231, 16), "inf": ("I", 16, 226), "-inf": ("i", 16, 40)}
_NAMES = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}
_TICK_EVERY = 8
_MAX_CELL_WIDTH = 4


def _painted(text: str, foreground: int, background: int, *, in_colour: bool) -> str:
    return f"\033[38;5;{foreground};48;5;{background}m" * in_colour + text


def _shade(level: int, width: int, *, in_colour: bool) -> str:
    """In colour its characters are unseen, but they remain in a log or a copy."""
    colour = _COLOURS[level + _LEVELS]
    return _painted(_SHADES[level + _LEVELS] * width, colour, colour, in_colour=in_colour)


def _mark(kind: str, width: int, *, in_colour: bool) -> str:
    letter, foreground, background = _NONFINITE[kind]
    return _painted(letter * width, foreground, background, in_colour=in_colour)


def _ruler(heat: HeatMap, cell_width: int) -> str:
    line = ""
    for cell in range(0, len(heat.cells[0]), max(_TICK_EVERY // cell_width**2, 1)):
        if not line or len(line) < cell * cell_width:
            line = line.ljust(cell * cell_width) + heat.column_label(cell)
    return line


def heat_map_lines(heat: HeatMap, columns: int, *, in_colour: bool) -> list[str]:
    """`columns` is the room for the cells alone."""
    width = next(w for w in (_MAX_CELL_WIDTH, 2, 1) if w * len(heat.cells[0]) <= columns)
    reset = "\033[m" * in_colour

    def drawn(value: float) -> str:
        if math.isfinite(value):
            return _shade(heat.level(value, _LEVELS), width, in_colour=in_colour)
        return _mark(str(value), width, in_colour=in_colour)

    labels = [heat.row_label(row) for row in range(len(heat.cells))]
    margin = max(map(len, labels))
    rows = (
        f"{label:>{margin}} |{''.join(map(drawn, row))}{reset}|"
        for label, row in zip(labels, heat.cells)
    )
    ramp = "".join(_shade(level, 2, in_colour=in_colour) for level in range(-_LEVELS, _LEVELS + 1))
    below, above = ("<=", ">=") if heat.is_clipped else ("", "")
    scale = f"{below}{number(-heat.limit)} {ramp}{reset} {above}{number(heat.limit)}"
    zero = f"{_shade(0, 1, in_colour=in_colour)}{reset} 0"
    marks = (f"{_mark(kind, 1, in_colour=in_colour)}{reset} {_NAMES[kind]}" for kind in _NONFINITE)
    ruler = " " * (margin + 2) + _ruler(heat, width)
    return [
        line
        for line in (ruler, *rows, "   ".join([scale, zero, *marks]), heat.caption)
        if line.strip()
    ]


def histogram_lines(histogram: Histogram, columns: int) -> list[str]:
    """A bin that is not empty always has a bar, however few it holds."""
    labels, tallest = histogram.edge_labels(), max(*histogram.counts, 1)
    margin, digits = max(map(len, labels)), len(str(tallest))
    starts = [
        f"[{low:>{margin}}, {high:>{margin}})  {count:>{digits}} "
        for low, high, count in zip(labels, labels[1:], histogram.counts)
    ]
    room = max(columns - len(starts[0]), 10)
    return [
        (start + ("#" * round(room * count / tallest) or "." * bool(count))).rstrip()
        for start, count in zip(starts, histogram.counts)
    ]
