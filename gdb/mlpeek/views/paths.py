"""Paths into an object, such as args[0].op."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.text import quoted
from mlpeek.views.node import Child, Node

_STEP = re.compile(r"""\.?(\w+)|\[(?:(-?\d{1,18})|"([^"]*)"|'([^']*)'|([^]"']*))\]""")


class Step(NamedTuple):
    text: str  # as it was written
    name: str
    is_index: bool

    def index_within(self, length: int, container: str) -> int:
        if not -length <= int(self.name) < length:
            raise PeekError(f"index {self.name} is outside the {container} of {length}")
        return int(self.name) % length


def steps_of(path: str) -> Iterator[Step]:
    at = 0
    while at < len(path):
        if not (step := _STEP.match(path, at)):
            raise PeekError(f"bad path {quoted(path)}: write it like args[0].op")
        yield Step(step[0], step[step.lastindex or 0], bool(step[2]))
        at = step.end()


def child_at(child: Child, path: str) -> Child:
    """By the names that a variables view shows."""
    for step in steps_of(path):
        if isinstance(child, Node) and child.items and step.is_index:
            count, load = child.items
            index = step.index_within(count, "list")
            child = load(range(index, index + 1))[0]
            continue
        names = []
        for name, inner in child.children() if isinstance(child, Node) and child.children else ():
            if name in (step.name, step.text):
                child = inner
                break
            names.append(name)
        else:
            others = ", ".join(names[:40]) or "none"
            raise PeekError(f"there is no field {quoted(step.name)}; the fields are {others}")
    return child
