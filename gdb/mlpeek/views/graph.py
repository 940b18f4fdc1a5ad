"""A graph of operations, and what a debugger can know of a node in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from mlpeek.native.tensor import Stats
from mlpeek.views.finding import Finding
from mlpeek.views.tensor import State, Tensor


class GraphNode(NamedTuple):
    tensor: Tensor
    op: str
    state: State
    inputs: list[int]  # the addresses of tensors
    # Words for the NaN or unexpected Inf that it holds, or "". Raises PeekError if unreadable.
    fault: Callable[[], str]


class GraphView(NamedTuple):
    number: int | None  # known only while a catch or a trace counts them
    progress: str
    nodes: list[GraphNode]
    leaves: list[Tensor]


class Input(NamedTuple):
    slot: int
    name: str
    node: int | None  # that it is, or is a view of
    # For a weight or an input of the graph, as long as it holds its own values.
    stats: Callable[[], Stats | None]


class Step(Protocol):
    """A node that the program has just passed. It is good only while the program stands still."""

    graph: int
    index: int
    is_computed: bool  # False for a view, and for a node that was fused with the next
    is_last: bool
    hidden: str  # why its values cannot be read; stats() may be the first to find out

    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str:
        """The same in another run or build. A name alone may be missing or repeated."""

    @property
    def occurrence(self) -> int:
        """How many nodes before it in the graph have that identity."""

    def inputs(self) -> list[Input]: ...

    def tensor(self) -> Tensor: ...

    def written(self) -> Tensor:
        """The part that the node wrote: a few rows, where it writes into a cache."""

    def stats(self) -> Stats | None:
        """Of that part."""

    def is_bad(self) -> bool:
        """Whether it wrote a NaN or an unexpected Inf, or was the only one that could show it."""

    def explain(self, limit: float | None = None) -> Finding:
        """With a limit, the elements of interest are those beyond it."""
