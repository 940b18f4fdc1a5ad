"""Plots as pictures."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlpeek.text import number
from mlpeek.views.plots import canvas as colours
from mlpeek.views.plots.canvas import CHARACTER, LEVELS, LINE, TEXT_HEIGHT, Canvas, shade
from mlpeek.views.plots.heat_map import HeatMap
from mlpeek.views.plots.histogram import Histogram

_PLOT_WIDTH, _PLOT_HEIGHT = 768, 512
_LEAST_CELL, _TALLEST_CELL = 4, 48  # pixels; a smaller cell could hold a NaN that nobody sees
MOST_ACROSS, MOST_DOWN = _PLOT_WIDTH // _LEAST_CELL, _PLOT_HEIGHT // _LEAST_CELL
MOST_BINS = 128
_BARS_HEIGHT = 300
_TICK = 6
_ROUND_BINARY = (1, 2, 4, 8, 16, 32, 64, 128)
_ROUND_DECIMAL = (1, 2, 5, 10, 20, 50, 100)
_NONFINITE = {
    "nan": ("NaN", colours.NAN),
    "inf": ("+Inf", colours.POSINF),
    "-inf": ("-Inf", colours.NEGINF),
}


def _begin(heading: list[str], row_labels: list[str]) -> tuple[Canvas, int, int]:
    """A canvas with its heading, and the corner at which the plot goes."""
    left = Canvas.MARGIN + max(map(len, row_labels)) * CHARACTER + 2 * _TICK
    canvas = Canvas(left + _PLOT_WIDTH + 2 * CHARACTER + Canvas.MARGIN)
    return canvas, left, canvas.paragraphs(Canvas.MARGIN, heading) + LINE


def _spacing(pitch: int, room: int, choices: Sequence[int] = _ROUND_BINARY) -> int:
    """Every how many items, `pitch` apart, there is room for a label."""
    return next(every for every in choices if every * pitch >= room)


def _label_row(canvas: Canvas, left: int, y: int, label: str) -> None:
    canvas.fill(left - _TICK, y, _TICK, 1, colours.INK)
    canvas.text(left - _TICK - 2, y - TEXT_HEIGHT // 2 + 1, label, anchor=1)


def _label_column(canvas: Canvas, x: int, bottom: int, label: str) -> None:
    canvas.fill(x, bottom, 1, _TICK, colours.INK)
    half = len(label) * CHARACTER // 2
    canvas.text(max(half, min(x, canvas.width - half)), bottom + _TICK + 4, label, anchor=0.5)


def _legend(canvas: Canvas, top: int, heat: HeatMap) -> None:
    below, above = ("<=", ">=") if heat.is_clipped else ("", "")
    left = canvas.text(Canvas.MARGIN, top, below + number(-heat.limit)) + _TICK
    ramp = bytes(shade(level) for level in range(-LEVELS, LEVELS + 1))
    canvas.frame(left, top, len(ramp), TEXT_HEIGHT)
    canvas.paste(left, top, ramp, TEXT_HEIGHT)
    _label_column(canvas, left + LEVELS, top + TEXT_HEIGHT, "0")
    x = canvas.text(left + len(ramp) + _TICK, top, above + number(heat.limit))
    for name, colour in _NONFINITE.values():
        x += 2 * CHARACTER
        canvas.frame(x, top, TEXT_HEIGHT, TEXT_HEIGHT)
        canvas.fill(x, top, TEXT_HEIGHT, TEXT_HEIGHT, colour)
        x = canvas.text(x + TEXT_HEIGHT + _TICK, top, name)


def _flag(canvas: Canvas, cells: Sequence[int], x: int, y: int, width: int, height: int) -> None:
    """A mark in the margin leads the eye to a single bad cell, even in grey."""
    if worst := next((colour for _, colour in _NONFINITE.values() if colour in cells), None):
        canvas.frame(x, y, width, height)
        canvas.fill(x, y, width, height, worst)


def heat_map_picture(heat: HeatMap, heading: list[str]) -> Canvas:
    across, down = len(heat.cells[0]), len(heat.cells)
    width, height = _PLOT_WIDTH // across, min(_PLOT_HEIGHT // down, _TALLEST_CELL)
    labels = {row: heat.row_label(row) for row in range(0, down, _spacing(height, 2 * LINE))}
    canvas, left, top = _begin(heading, list(labels.values()))
    right, bottom = left + across * width, top + down * height

    def colour(value: float) -> int:
        is_finite = math.isfinite(value)
        return shade(heat.level(value, LEVELS)) if is_finite else _NONFINITE[str(value)][1]

    canvas.frame(left, top, across * width, down * height)
    colour_rows = [[colour(value) for value in row] for row in heat.cells]
    for index, pixels in enumerate(colour_rows):
        y = top + index * height
        canvas.paste(left, y, b"".join(bytes([pixel]) * width for pixel in pixels), height)
        _flag(canvas, pixels, right + _TICK, y, CHARACTER, height)
    for index, column in enumerate(zip(*colour_rows)):
        _flag(canvas, column, left + index * width, top - _TICK - CHARACTER, width, CHARACTER)
    for index, label in labels.items():
        _label_row(canvas, left, top + index * height + height // 2, label)
    longest = max(len(heat.column_label(0)), len(heat.column_label(across - 1)))
    for index in range(0, across, _spacing(width, (longest + 2) * CHARACTER)):
        _label_column(canvas, left + index * width + width // 2, bottom, heat.column_label(index))
    _legend(canvas, canvas.paragraphs(bottom + 2 * LINE, [heat.caption]) + LINE // 2, heat)
    return canvas


def histogram_picture(histogram: Histogram, heading: list[str]) -> Canvas:
    """Counts are on a logarithmic scale, on which a single outlier still has a bar."""
    decades = range(len(str(max(histogram.counts))) + 1)
    count_labels = [str(10**decade) if decade < 4 else f"1e{decade}" for decade in decades]
    canvas, left, top = _begin(heading, count_labels)
    width, bottom = _PLOT_WIDTH // len(histogram.counts), top + _BARS_HEIGHT
    whole = width * len(histogram.counts)

    def height_of(count: int) -> int:
        return round(_BARS_HEIGHT * math.log10(2 * count) / math.log10(2 * 10 ** decades[-1]))

    canvas.frame(left, top, whole, _BARS_HEIGHT)
    canvas.fill(left, top, whole, _BARS_HEIGHT, colours.PAPER)
    for decade, label in zip(decades, count_labels):
        canvas.fill(left, bottom - height_of(10**decade), whole, 1, colours.FAINT)
        _label_row(canvas, left, bottom - height_of(10**decade), label)
    for index, (edge, count) in enumerate(zip(histogram.edges, histogram.counts)):
        if count:
            colour, height = shade(LEVELS if edge >= 0 else -LEVELS), height_of(count)
            canvas.fill(left + index * width + 1, bottom - height, width - 1, height, colour)
    labels = histogram.edge_labels()
    every = _spacing(width, (max(map(len, labels)) + 2) * CHARACTER, _ROUND_DECIMAL)
    start = histogram.edges.index(0) % every if 0 in histogram.edges else 0
    for index in range(start, len(labels), every):
        _label_column(canvas, left + index * width, bottom, labels[index])
    canvas.paragraphs(bottom + 2 * LINE, ["finite elements in each bin, on a logarithmic scale"])
    return canvas
