"""Breakpoints that mlpeek handles itself, as every debugger supplies them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from mlpeek.target.protocol import Frame, Target


class ReturnPoint(NamedTuple):
    thread: int
    address: int


class Hit(Protocol):
    """A thread at a function's first instruction, or just after its return."""

    def target(self) -> Target: ...

    def thread_id(self) -> int: ...

    def address(self) -> int: ...

    def stops_one_thread(self) -> bool:
        """Whether the other threads run on during a stop."""

    def frames(self) -> list[Frame]: ...

    def argument(self, index: int) -> int: ...

    def return_point(self) -> ReturnPoint: ...

    def status(self) -> int:
        """The `int` that the function returned."""


# Its answer is whether the program should stop.
Handler = Callable[[Hit], bool]


class Hooks(Protocol):
    def at_entries(self, handlers: Mapping[str, Handler]) -> None:
        """Hooks just these functions, now and in libraries and runs to come."""

    def at_return(self, point: ReturnPoint, handler: Handler) -> None:
        """Fires once."""
