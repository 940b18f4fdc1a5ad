"""Slices as users type them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mlpeek.errors import PeekError
from mlpeek.text import bracketed, quoted
from mlpeek.views.tensor import Pick, Tensor


def parse_slice(text: str) -> list[Pick]:
    """`0:8,37`, with or without brackets around it."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    picks: list[Pick] = []
    for item in inner.strip().removesuffix(",").split(","):
        parts = [part.strip() for part in item.split(":")]
        if (
            len(parts) > 3
            or parts == [""]
            or not all(re.fullmatch(r"([-+]?[0-9]{1,30})?", part) for part in parts)
        ):
            raise PeekError(f"bad slice {quoted(text)}: each axis takes N or START:STOP:STEP")
        numbers = [int(part) if part else None for part in parts]
        if numbers[2:] == [0]:
            raise PeekError(f"bad slice {quoted(text)}: a step cannot be zero")
        picks.append(slice(*numbers) if len(parts) > 1 else int(parts[0]))
    return picks


def _range_text(indexes: range) -> str:
    stop = indexes.stop if indexes.stop >= 0 else ""
    return f"{indexes.start}:{stop}" + ("" if indexes.step == 1 else f":{indexes.step}")


def box_text(box: Sequence[range]) -> str:
    return bracketed(
        indexes.start if len(indexes) == 1 else _range_text(indexes) for indexes in box
    )


def selection_text(tensor: Tensor) -> str:
    """The slice that selects this part of the stored tensor."""
    return bracketed(
        _range_text(axis.indexes) if axis.shown else axis.indexes.start for axis in tensor.axes
    )
