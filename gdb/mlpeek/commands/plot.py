"""`ml plot`."""

from __future__ import annotations

from typing import Any

from mlpeek.commands.arguments import Arguments, file_name
from mlpeek.commands.command import Command, Report, Screen, Session
from mlpeek.commands.operands import tensor_operand
from mlpeek.commands.values import marked, sliced_heading, stats_data
from mlpeek.errors import PeekError
from mlpeek.files import replacing
from mlpeek.text import quoted
from mlpeek.views.plots import picture, terminal
from mlpeek.views.plots.heat_map import HeatMap, heat_map
from mlpeek.views.plots.histogram import Histogram, histogram
from mlpeek.views.tensor import naming
from mlpeek.views.tensor_text import Survey, survey, survey_text

_INDENT = "  "
_TERMINAL_ROWS = 32
_LEAST_COLUMNS, _MOST_COLUMNS = 16, 128


def _room_for_cells(found: Survey, screen: Screen) -> int:
    """What the longest row label and the frame leave of a line."""
    axes = found.tensor.inside_out(axis for axis in found.tensor.axes if axis.shown)
    label = sum(len(str(max(axis.indexes[0], axis.indexes[-1]))) + 2 for axis in axes[1:])
    return max(_LEAST_COLUMNS, min(screen.columns - len(_INDENT) - label - 4, _MOST_COLUMNS))


def _data(plot: HeatMap | Histogram) -> dict[str, Any]:
    if isinstance(plot, Histogram):
        return plot._asdict()
    return {key: getattr(plot, key) for key in ("cells", "cell_columns", "cell_rows", "limit")}


def _in_terminal(
    found: Survey, screen: Screen, limit: float | None, *, is_histogram: bool
) -> Report:
    if is_histogram:
        bins = histogram(found, _TERMINAL_ROWS)
        room = min(screen.columns - 1, _MOST_COLUMNS) - len(_INDENT)
        return Report(terminal.histogram_lines(bins, room), _data(bins))
    room = _room_for_cells(found, screen)
    heat = heat_map(found, room, _TERMINAL_ROWS, limit)
    return Report(terminal.heat_map_lines(heat, room, in_colour=screen.has_colour), _data(heat))


def _in_file(
    found: Survey, path: str, heading: list[str], limit: float | None, *, is_histogram: bool
) -> Report:
    with replacing(path) as file, naming(found.tensor):
        if is_histogram:
            bins = histogram(found, picture.MOST_BINS)
            canvas, data = picture.histogram_picture(bins, heading), _data(bins)
        else:
            heat = heat_map(found, picture.MOST_ACROSS, picture.MOST_DOWN, limit)
            canvas, data = picture.heat_map_picture(heat, heading), _data(heat)
        canvas.write(file.fileno())
    kind = "histogram" if is_histogram else "heat map"
    return Report([f"Wrote its {kind} to {quoted(path)}"], {**data, "file": path})


def _plot(session: Session, arguments: Arguments) -> Report:
    """Draw a heat map or a histogram of a tensor.
    Usage: ml plot [-slice S] [-hist] [-limit X] [-o PNG] [-json] TENSOR

    The innermost axis runs across, and all others down. Where a cell covers several
    elements it shows a NaN, else an Inf, else the one farthest from the tensor's mean.
    -slice S  a Python slice for each axis, such as 0:8,37; ggml's come innermost first
    -hist     a histogram of the finite values
    -limit X  the scale runs from -X to X (default: the largest finite magnitude)
    -o PNG    writes a picture, in finer detail than the terminal's
    """
    options = arguments.options
    is_histogram = "-hist" in options
    limit = arguments.magnitude("-limit", 0) if "-limit" in options else None
    if limit == 0 or (limit and is_histogram):
        raise PeekError("-limit is for a heat map, and must be above 0")
    tensor = tensor_operand(session, arguments)
    with naming(tensor):
        found = survey(tensor)
        if not tensor.elements:
            raise PeekError("it has no elements to draw")
    title = sliced_heading(tensor, is_slice="-slice" in options)
    heading, data = marked(tensor, Report([title, _INDENT + survey_text(found)], stats_data(found)))
    if "-o" in options:
        texts = [line.strip() for line in heading]
        plot = _in_file(found, file_name(options["-o"]), texts, limit, is_histogram=is_histogram)
    else:
        with naming(tensor):
            plot = _in_terminal(found, session.screen(), limit, is_histogram=is_histogram)
    return Report([*heading, *(_INDENT + line for line in plot.lines)], {**data, **plot.data})


PLOT = Command("plot", _plot, {"-slice": "S", "-hist": "", "-limit": "X", "-o": "PNG"}, "tensor")
