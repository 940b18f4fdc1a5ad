"""The one view of an object: a line of text and named children, made only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Union

from mlpeek.errors import PeekError
from mlpeek.text import number
from mlpeek.views.budget import Budget
from mlpeek.views.tensor import Tensor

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
    # These are not shown. They serve a path into it, and the tensor commands.
    items: tuple[int, Callable[[range], Sequence[Child]]] | None = None
    tensor: Callable[[], Tensor] | None = None


Child = Union[Node, str, int, float]
Children = Iterator[tuple[str, Child]]


def child_text(child: Child, display: Display) -> str:
    if not isinstance(child, Node):
        return child if isinstance(child, str) else number(child)
    try:
        return child.text(display)
    except PeekError as error:
        return f"<{error}>"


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

    return group(text, range(count))._replace(items=(count, load))


def listing(text: str, items: Sequence[Child]) -> Node:
    return sequence(text, len(items), lambda indexes: items[indexes.start : indexes.stop])
