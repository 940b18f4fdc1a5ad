"""What a runtime offers to the printers and commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from mlpeek.native.codec import Format
from mlpeek.target.hooks import Handler, Hooks
from mlpeek.target.protocol import Subject, Target
from mlpeek.views.finding import Finding
from mlpeek.views.forest import Forest
from mlpeek.views.graph import GraphView, Step
from mlpeek.views.node import Child, Node
from mlpeek.views.tensor import Tensor
from mlpeek.views.training import Gradients, Split


class Printer(NamedTuple):
    name: str  # as `info pretty-printer` lists it
    node: Callable[[Target, Subject], Node]
    follows_pointers: bool = True  # not for types that come in arrays
    is_base: bool = False  # It also prints what derives from the type, or wraps it.


class Census(NamedTuple):
    """The tensors in a program's memory."""

    tensors: list[Tensor]
    gaps: list[str]  # why some memory was not searched


class Listed(NamedTuple):
    """Something other than a tensor that `ml list` shows."""

    kind: str
    name: str
    address: int
    type: str
    text: str


class Inspection(Protocol):
    """An object whose runtime knows its fields."""

    @property
    def types(self) -> Sequence[str]:
        """The name of its type, then those of its ancestors."""

    def data(self, depth: int) -> dict[str, Any]: ...

    def field(self, path: str) -> Subject | Child: ...

    def source(self) -> str: ...


class Raised(NamedTuple):
    kind: str
    message: str
    address: int | None  # of the error object, if it has been made yet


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


class Training(NamedTuple):
    """What a runtime that trains trees offers: hooks, whose listeners say whether to stop."""

    split_hooks: Callable[[Hooks, Callable[[Sequence[Split]], bool]], dict[str, Handler]]
    gradient_hooks: Callable[[Callable[[Callable[[], Gradients]], bool]], dict[str, Handler]]


class Runtime(NamedTuple):
    printers: Mapping[str, Printer]  # by type name
    tensor_types: frozenset[str]
    # These two also take a subject that is only an address.
    tensor: Callable[[Target, Subject], Tensor]
    identify: Callable[[Target, int], Subject]
    census: Callable[[Target], Census]
    graphs: Graphs | None = None
    training: Training | None = None
    forest: Callable[[Target, Subject], Forest | None] = lambda _target, _subject: None
    # Patterns for the names of classes that a program only declares, to the printer for each.
    declared: Mapping[str, str] = {}
    # The lookup table that an element format needs, if it is one of this runtime's.
    grid: Callable[[Target, Format], bytes | None] = lambda _target, _format: None
    wrappers: frozenset[str] = frozenset()  # types that print as the member that they hold
    # It adds to the list it is given the reasons why some memory was not searched.
    listed: Callable[[Target, list[str]], list[Listed]] = lambda _target, _gaps: []
    inspect: Callable[[Target, Subject], Inspection | None] = lambda _target, _subject: None
    # The hooks that report each error to a function, which says whether to stop.
    error_hooks: Callable[[Callable[[Raised], bool]], dict[str, Handler]] = lambda _: {}
