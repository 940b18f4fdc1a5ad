"""A model's trees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mlpeek.native.trees import Feature, Tree


class Forest(NamedTuple):
    addresses: Sequence[int]
    read: Callable[[int], Tree]
    features: Sequence[Feature]
    # A linear model has this text, and no trees.
    linear: Callable[[], Iterator[str]] | None = None
