"""How two tensors differ."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.native.tensor import Elements
from mlpeek.target.provenance import Source
from mlpeek.views.npy import npy_shape
from mlpeek.views.tensor import Tensor, naming

T = TypeVar("T")


class Difference(NamedTuple):
    count: int  # type: ignore[assignment]  # A tuple has a method of this name.
    mismatches: int
    nonfinite_disagreements: int  # the mismatches with one NaN, or an Inf that has no equal
    finite: int  # the pairs in which both are
    first_mismatch: list[int] | None  # coordinates in `actual`
    # The measures are over the finite pairs.
    max_abs_at: list[int] | None  # coordinates in `actual`; None if max_abs is 0
    max_abs: float
    nmse: float  # 0 if max_abs is; else Inf if `expected` is all zeros
    cosine: float  # NaN if either is all zeros
    expected_rms: float
    expected_absmax: float
    sources: tuple[Source, ...]  # of `actual` and `expected`


def _long_axes(tensor: Tensor) -> list[int]:
    return [count for count in npy_shape(tensor) if count != 1]


def same_shape(actual: Tensor, expected: Tensor) -> bool:
    return _long_axes(actual) == _long_axes(expected)


def _shape_failure(actual: Tensor, expected: Tensor) -> PeekError:
    own, other = _long_axes(actual), _long_axes(expected)
    hint = ""
    if sorted(own) == sorted(other):
        hint = "; one is transposed" if len(own) == 2 else "; one is transposed or permuted"
    elif actual.elements == expected.elements:
        hint = "; they have as many elements, so one may need reshaping"
    if actual.is_row_major != expected.is_row_major:
        ggml = expected if actual.is_row_major else actual
        hint += f" (ggml lists axes innermost first, so its tensor pairs with {npy_shape(ggml)})"
    return PeekError(f"the shapes of {actual.title} and {expected.title} differ{hint}")


def paired(items: Sequence[T], actual: Tensor, expected: Tensor, filler: T) -> list[T]:
    """Moves an item for each axis of `actual` to the axis that compare() pairs it with."""
    kept = (item for item, count in actual.inside_out(zip(items, actual.shape)) if count != 1)
    return expected.inside_out(
        filler if count == 1 else next(kept) for count in expected.inside_out(expected.shape)
    )


def compare(actual: Tensor, expected: Tensor, atol: float, rtol: float) -> Difference:
    """Pairs axes innermost first, leaving out those of 1. Elements match as in numpy.isclose."""
    if not same_shape(actual, expected):
        raise _shape_failure(actual, expected)
    with ExitStack() as stack:
        opened: list[tuple[Elements, Source]] = []
        for tensor in (actual, expected):
            with naming(tensor):
                opened.append(stack.enter_context(tensor.opened()))
        (own, own_source), (other, other_source) = opened
        try:
            fields = list(own.compare(other, atol, rtol))
        except UnreadableError as error:
            start, end = actual.span(actual.storage())
            with naming(actual if start <= error.address < end else expected):
                raise
    fields[4:6] = (actual.coordinates(at) if at >= 0 else None for at in fields[4:6])
    return Difference._make([*fields, (own_source, other_source)])
