"""The part of its tensor that a node wrote, and its statistics."""

from __future__ import annotations

from mlpeek.native.tensor import Elements, Stats
from mlpeek.runtimes.ggml.execution.plan import Plan
from mlpeek.runtimes.ggml.header import Header
from mlpeek.runtimes.ggml.tensor import tensor_view
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import survey

F16_MAX = 65504.0


def written_part(plan: Plan, node: Header) -> Tensor:
    """A SET_ROWS node is a whole cache, of which it writes a few rows. Its inputs must be whole."""
    whole = tensor_view(node)
    if node.op_name != "SET_ROWS":
        return whole
    rows = tensor_view(plan.header(node.src[1])).read(Elements.stats)
    first, end = (int(rows.min), int(rows.max) + 1) if rows.elements else (0, 0)
    if end - first > rows.elements:
        # The rows are scattered, as in a transposed cache. They are the source's values, which
        # any float format holds if they are this small.
        source = tensor_view(plan.header(node.src[0]))
        values = source.read(Elements.stats)
        if not values.nonfinite and values.absmax <= F16_MAX:
            return source
    return whole.sliced([slice(None), slice(first, end)])


def measure(plan: Plan, tensor: Tensor) -> tuple[Stats, int]:
    """The statistics, and the position of the first NaN or unexpected Inf, or -1."""
    stats = tensor.read(Elements.stats)
    if stats.neginf and tensor.address in plan.masks:
        is_bad = stats.nan or stats.posinf
        return stats, survey(tensor._replace(is_mask=True)).first_bad if is_bad else -1
    return stats, stats.first_nonfinite
