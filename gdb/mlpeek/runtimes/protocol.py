"""What a runtime offers to the printers and commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from mlpeek.target.hooks import Hooks
from mlpeek.target.protocol import Subject, Target
from mlpeek.views.finding import Finding
from mlpeek.views.graph import GraphView, Step
from mlpeek.views.node import Node
from mlpeek.views.tensor import Tensor


class Printer(NamedTuple):
    name: str  # as `info pretty-printer` lists it
    node: Callable[[Target, Subject], Node]
    follows_pointers: bool = True  # not for types that come in arrays


class Census(NamedTuple):
    """The tensors in a program's memory."""

    tensors: list[Tensor]
    gaps: list[str]  # why some memory was not searched


class Listener(Protocol):
    def passed(self, steps: Sequence[Step]) -> bool:
        """Whether the program should stop."""

    def tell(self, text: str) -> None:
        """Something that the user should hear once."""


class Tracker(Protocol):
    """Follows the graphs that a program computes, counting them from 1."""

    graphs: int

    def follow(self, target: Target, hooks: Hooks, listener: Listener, first: int | None) -> None:
        """Reports the nodes of graph `first` and later; of none if that is None."""

    def resumed(self) -> None: ...

    def reset(self) -> None:
        """The process is gone."""


class Graphs(NamedTuple):
    """What a runtime that computes graphs offers."""

    tracker: Tracker
    current: Callable[[Target], GraphView]
    # What the runtime was doing when it stopped, from memory and the stacks alone.
    inquest: Callable[[Target], Finding]


class Runtime(NamedTuple):
    printers: Mapping[str, Printer]  # by type name
    tensor_types: frozenset[str]
    # These two also take a subject that is only an address.
    tensor: Callable[[Target, Subject], Tensor]
    identify: Callable[[Target, int], Subject]
    census: Callable[[Target], Census]
    graphs: Graphs | None = None
