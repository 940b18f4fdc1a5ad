"""`ml print` and `ml stats`."""

from __future__ import annotations

import math
from typing import Any

from mlpeek import settings
from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import tensor_operand
from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.text import bracketed, number, table
from mlpeek.views.llama_text import EDGE_ITEMS, llama_text
from mlpeek.views.slices import selection_text
from mlpeek.views.tensor import Tensor, naming
from mlpeek.views.tensor_text import (
    Survey,
    finite_bounds,
    heading,
    nonfinite_text,
    source_text,
    survey,
    values_text,
)

_SMALL_SLICE = 256  # Someone who asks for this few values wants to see them all.
_MEASURES = ("min", "max", "absmax", "mean", "std", "sum")


def identity(tensor: Tensor) -> dict[str, Any]:
    return {"name": tensor.name, "dtype": tensor.dtype, "shape": tensor.shape}


def stats_data(found: Survey) -> dict[str, Any]:
    tensor, stats = found.tensor, found.stats
    first = stats.first_nonfinite
    return {
        **identity(tensor),
        "count": stats.elements,
        **{key: getattr(stats, key) for key in ("nan", "posinf", "neginf", "zeros", *_MEASURES)},
        "first_nonfinite": tensor.coordinates(first) if first >= 0 else None,
        "source": found.source.kind,
    }


def sliced_heading(tensor: Tensor, *, is_slice: bool) -> str:
    return f"{tensor.title}, the slice {selection_text(tensor)}" if is_slice else heading(tensor)


def marked(tensor: Tensor, report: Report, subject: str = "") -> Report:
    """A command shows what the memory holds, but first says if that is not the tensor's own."""
    if not (standing := tensor.standing({})):
        return report
    line = (
        f"Note: {subject}{standing.text}"
        + "; these are not its values" * standing.holds_other_values
    )
    return Report([line, *report.lines], {**report.data, "state": standing.state})


def _stats(session: Session, arguments: Arguments) -> Report:
    """Show exact statistics of every element of a tensor.
    Usage: ml stats [-slice S] [-json] TENSOR

    TENSOR is an expression, an address, a name in double quotes, or #N.
    S is a Python slice for each axis, such as 0:8,37. ggml's axes come innermost first.
    The minimum, maximum, mean, population std and sum are over the finite elements.
    """
    tensor = tensor_operand(session, arguments)
    with naming(tensor):
        found = survey(tensor)
    stats = found.stats
    rows = [
        ("elements", f"{stats.elements} ({stats.zeros} zero)"),
        ("non-finite", nonfinite_text(found) or "none"),
    ]
    if stats.elements > stats.nonfinite:
        rows += [(name, number(getattr(stats, name))) for name in _MEASURES]
    lines = [*table(rows), *filter(None, [source_text(found.source)])]
    first_line = sliced_heading(tensor, is_slice="-slice" in arguments.options)
    return marked(tensor, Report([first_line, *(f"  {line}" for line in lines)], stats_data(found)))


def _first_bad(tensor: Tensor, elements: Elements) -> int:
    """A NaN if there is one, since an Inf before it may be a mask's."""
    first = elements.outside(-math.inf, math.inf, first_only=True).first
    if first < 0:
        first = elements.outside(*finite_bounds(tensor), first_only=True).first
    if first < 0:
        raise PeekError("it holds no NaN or Inf")
    return first


def _shown_values(tensor: Tensor, items: int) -> Any:
    """Nested lists, outermost axis first, with "..." where the text has it."""
    if len(tensor.shape) < 2 and tensor.elements <= 2 * items:
        values = tensor.read(Elements.values)
        return values if tensor.shape else values[0]
    *inner, count = tensor.inside_out(tensor.shape)
    ends = [range(count)] if count <= 2 * items else [range(items), range(count - items, count)]
    shown: list[Any] = []
    for end in ends:
        shown += ["..."] * bool(shown)
        if inner:
            shown += (_shown_values(tensor.outermost(i), items) for i in end)
        else:
            shown += _shown_values(tensor.sliced([slice(end.start, end.stop)]), items)
    return shown


def _print(session: Session, arguments: Arguments) -> Report:
    """Show the values of a tensor.
    Usage: ml print [-slice S] [-n N] [-around-nan] [-format llama] [-json] TENSOR

    TENSOR is an expression, an address, a name in double quotes, or #N.
    -slice S     a Python slice for each axis, such as 0:8,37; ggml's come innermost first
    -n N         N values at each end of each axis (default: edge-items, or all of a small slice)
    -around-nan  the first NaN (or else Inf) and its N neighbours on each side
    -format llama  the text of llama.cpp's debug callback
    """
    tensor = tensor_operand(session, arguments)
    is_slice, notes = "-slice" in arguments.options, []
    is_llama = arguments.is_llama_format()
    items = EDGE_ITEMS if is_llama else settings.current[settings.EDGE_ITEMS]
    if is_slice and tensor.elements <= _SMALL_SLICE and "-around-nan" not in arguments.options:
        items = _SMALL_SLICE
    items = arguments.number("-n", items)
    with naming(tensor):
        with tensor.opened() as (elements, source):
            if "-around-nan" in arguments.options:
                first = _first_bad(tensor, elements)
                notes.append(f"around {bracketed(tensor.stored_coordinates(first))}")
                centre = tensor.inside_out(tensor.coordinates(first))
                window = [slice(max(index - items, 0), index + items + 1) for index in centre]
                window[2:] = (slice(index, index + 1) for index in centre[2:])
                tensor, items, is_slice = tensor.sliced(tensor.inside_out(window)), items + 1, True
        text = llama_text(tensor, items).rstrip("\n") if is_llama else values_text(tensor, items)
        values = _shown_values(tensor, items) if "-json" in arguments.options else None
    first_line = [sliced_heading(tensor, is_slice=is_slice), *notes, source_text(source)]
    data = {**identity(tensor), "slice": selection_text(tensor), "source": source.kind}
    lines = [text] if is_llama else [", ".join(filter(None, first_line)), text]
    return marked(tensor, Report(lines, {**data, "values": values}))


PRINT = Command(
    "print", _print, {"-slice": "S", "-n": "N", "-around-nan": "", "-format": "llama"}, "tensor"
)
STATS = Command("stats", _stats, {"-slice": "S"}, "tensor")
