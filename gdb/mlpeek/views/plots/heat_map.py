"""A tensor shrunk to a grid of cells, each of which keeps its most extreme element."""

from __future__ import annotations

import math
from typing import NamedTuple

from mlpeek.text import bracketed
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import Survey


class HeatMap(NamedTuple):
    """The innermost axis runs across, and all others down, as in `ml print`."""

    tensor: Tensor
    cells: list[list[float]]
    cell_columns: int  # how many of the tensor's are in a cell
    cell_rows: int
    limit: float  # The scale runs from -limit to limit.
    is_clipped: bool

    @property
    def _columns(self) -> int:
        return _matrix_shape(self.tensor)[0]

    def _stored(self, position: int) -> list[int]:
        """Its index before any slice on each axis that is shown, innermost first."""
        pairs = zip(self.tensor.stored_coordinates(position), self.tensor.axes)
        return self.tensor.inside_out(index for index, axis in pairs if axis.shown)

    def column_label(self, cell: int) -> str:
        return "".join(map(str, self._stored(cell * self.cell_columns)[:1]))

    def row_label(self, cell: int) -> str:
        outer = self._stored(cell * self.cell_rows * self._columns)[1:]
        if len(outer) < 2:
            return "".join(map(str, outer))
        return bracketed(self.tensor.inside_out(outer))

    def level(self, value: float, levels: int) -> int:
        """The place of a finite value on a scale from -levels to levels."""
        return round(max(-1, min(value / self.limit, 1)) * levels)

    @property
    def caption(self) -> str:
        shown = [number for number, axis in enumerate(self.tensor.axes) if axis.shown]
        inner, *outer = self.tensor.inside_out(shown) or [0]
        parts = [f"axis {inner} across"] * bool(shown)
        if outer:
            names = ", ".join(map(str, sorted(outer)))
            parts.append(f"{'axis' if len(outer) == 1 else 'axes'} {names} down")
        if self.cell_columns * self.cell_rows > 1:
            size = f"{self.cell_columns} x {self.cell_rows}"
            parts.append(f"a cell is the most extreme of {size}")
        return "; ".join(parts)


def _matrix_shape(tensor: Tensor) -> tuple[int, int]:
    columns, *outer = tensor.inside_out(tensor.shape) or [1]
    return columns, math.prod(outer)


def heat_map(found: Survey, most_across: int, most_down: int, limit: float | None) -> HeatMap:
    """Without a limit, the scale reaches the largest finite magnitude."""
    tensor, stats = found.tensor, found.stats
    columns, rows = _matrix_shape(tensor)
    cell_columns, cell_rows = math.ceil(columns / most_across), math.ceil(rows / most_down)
    across, down = math.ceil(columns / cell_columns), math.ceil(rows / cell_rows)
    has_finite = stats.elements > stats.nonfinite
    # From the mean rather than from zero, so that a 0 among hundreds is an outlier too.
    centre, absmax = (stats.mean, stats.absmax) if has_finite else (0, 0)
    flat = tensor.read(lambda own: own.extremes(cell_columns, cell_rows, centre, across * down))
    cells = [flat[start : start + across] for start in range(0, len(flat), across)]
    limit = float(limit or absmax or 1)
    return HeatMap(tensor, cells, cell_columns, cell_rows, limit, limit < float(absmax))
