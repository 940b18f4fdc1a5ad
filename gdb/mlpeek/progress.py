"""Carries the progress of long work to whichever command is showing it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_listeners: list[Callable[[float], None]] = []


def report(fraction: float) -> None:
    if _listeners:
        _listeners[-1](fraction)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def each(items: Sequence[T], weights: Sequence[int], work: Callable[[T], None]) -> None:
    """Does the work for each item, which counts as its share of the whole."""
    outer = _listeners[-1] if _listeners else lambda _: None
    total, done, weight = sum(weights) or 1, 0, 0
    with listening(lambda fraction: outer((done + fraction * weight) / total)):
        for item, weight in zip(items, weights):
            report(0)
            work(item)
            done += weight
