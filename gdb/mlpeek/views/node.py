"""The one view of an object: a line of text and named children, made only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Union

from mlpeek.views.budget import Budget

# VS Code shows only the first 1,000 children, and is slow well before that.
GROUP = 100


class Display(NamedTuple):
    """What a front end allows one display."""

    budget: Budget | None  # None in a backtrace, which scans no data
    max_values: int | None = None  # None for a single line


class Single(float):
    """A number with only the precision of an f32."""


class Node(NamedTuple):
    text: Callable[[Display], str]
    children: Callable[[], Children] | None = None
    lists_members: bool = False  # the struct's other members may follow the children


Child = Union[Node, str, int, float]
Children = Iterator[tuple[str, Child]]


def sequence(text: str, count: int, load: Callable[[range], Sequence[Child]]) -> Node:
    """A node for many items, in nested groups. `load` is asked for one group at a time."""

    def group(label: str, indexes: range) -> Node:
        return Node(lambda _: label, lambda: children(indexes))

    def children(indexes: range) -> Children:
        step = 1
        while len(indexes) > step * GROUP:
            step *= GROUP
        if step == 1:
            yield from ((f"[{index}]", item) for index, item in zip(indexes, load(indexes)))
            return
        for start in range(0, len(indexes), step):
            part = indexes[start : start + step]
            yield f"[{part[0]}..{part[-1]}]", group(f"{len(part)} items", part)

    return group(text, range(count))


def listing(text: str, items: Sequence[Child]) -> Node:
    return sequence(text, len(items), lambda indexes: items[indexes.start : indexes.stop])
