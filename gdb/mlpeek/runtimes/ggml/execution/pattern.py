"""Where in a tensor the bad elements lie, in words."""

from __future__ import annotations

import math

from mlpeek.text import counted
from mlpeek.views.slices import box_text
from mlpeek.views.tensor import Tensor


def _along(indexes: range, count: int, noun: str) -> str:
    if len(indexes) == 1:
        return f"{noun} {indexes.start}"
    if len(indexes) == count:
        return f"all {count} {noun}s"
    return f"{noun}s {indexes.start} to {indexes[-1]}"


def pattern_text(tensor: Tensor, bounds: tuple[float, float], *, has_tokens: bool) -> str:
    """Such as `channel 37 in all 7 tokens`."""
    count, _, within = tensor.read(lambda elements: elements.outside(*bounds))
    if not count:
        return ""
    box = [axis.indexes[part.start : part.stop] for axis, part in zip(tensor.axes, within)]
    if count < math.prod(map(len, box)):
        return f"{counted(count, 'element')}, scattered within {box_text(box)}"
    if len(box) > 2 or any(axis.indexes.start for axis in tensor.axes):
        return f"all of {box_text(box)}" if count > 1 else f"only {box_text(box)}"
    nouns = ("channel", "token") if has_tokens else ("column", "row")
    return " in ".join(map(_along, box, tensor.shape, nouns))
