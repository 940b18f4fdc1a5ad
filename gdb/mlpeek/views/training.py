"""What happens while trees are trained."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mlpeek.text import bracketed, number
from mlpeek.views.tensor import Tensor


class Split(NamedTuple):
    tree: int | None  # its place in the model, if that is known
    node: int
    feature: int
    name: str  # the feature's, already escaped
    threshold: float | None
    categories: list[int] | None  # those that go right
    left: int
    right: int
    missing: int
    gain: float | None  # Before 3.2, a tree with vector leaves keeps none.
    left_weight: Sequence[float]
    right_weight: Sequence[float]

    @property
    def text(self) -> str:
        """The middle is as in a dump, digit for digit."""
        test, yes, no = f"<{self.threshold or 0:.9g}", self.left, self.right
        if self.categories is not None:
            test, yes, no = f":{{{','.join(map(str, self.categories))}}}", no, yes
        gain = "" if self.gain is None else f",gain={self.gain:.9g}"
        return (
            f"tree {'?' if self.tree is None else self.tree} node {self.node}:[{self.name}{test}]"
            f" yes={yes},no={no},missing={self.missing}{gain};"
            f" weights {self.left}={values_text(self.left_weight)},"
            f" {self.right}={values_text(self.right_weight)}"
        )


class Gradients(NamedTuple):
    round: int  # counted from 0, as XGBoost does
    targets: int
    # Rows first, and last a gradient and its hessian. From 2.1 on, targets come between.
    tensor: Tensor
    inputs: Callable[[int], Mapping[str, Sequence[float]]]  # for a row: its label and so on


def values_text(values: Sequence[float]) -> str:
    return number(values[0]) if len(values) == 1 else bracketed(map(number, values))


def categories_in(words: Sequence[int]) -> list[int]:
    """Category c is bit 31 - c % 32 of word c // 32."""
    return [
        32 * index + place
        for index, word in enumerate(words)
        if word
        for place, bit in enumerate(f"{word:032b}")
        if bit == "1"
    ]
