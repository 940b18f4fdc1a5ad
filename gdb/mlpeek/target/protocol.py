"""All that a front end supplies."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar, cast

from mlpeek.target.types import Type

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")


class Section(NamedTuple):
    """A loaded section of the program or of a library."""

    start: int
    end: int
    name: str
    module: str  # the library's path; empty for the program


class Region(NamedTuple):
    """An entry of the memory map."""

    start: int
    end: int
    writable: bool
    path: str  # empty or in brackets for anonymous memory
    readable: bool = True


class Subject(NamedTuple):
    """A value that the user named: a typed object, or just an address."""

    type_name: str | None
    address: int | None  # None if the debugger holds the only copy
    type: Type | None = None
    contents: Callable[[], bytes] | None = None  # of an object; None behind a pointer
    view: object = None  # in place of all that, a view that mlpeek itself gave to the debugger


class Described(NamedTuple):
    """A member of an object, as the debug information has it."""

    name: str
    offset: int
    is_enum: bool
    text: Callable[[], str]


class Frame(NamedTuple):
    """A real frame: inlined calls and tail calls have none."""

    pc: int
    function: str  # empty if it has no name
    sp: int
    registers: tuple[int, ...]  # those whose values are still known


class Stack(NamedTuple):
    thread: int
    frames: list[Frame]  # the innermost ones, innermost first


class Target(Protocol):
    """One program with one set of loaded libraries. A new library makes a new Target."""

    cache: dict[Hashable, Any]
    kind: Literal["local", "remote", "core"]

    def read(self, address: int, size: int) -> bytes:
        """All of the range, or UnreadableError."""

    def direct_pid(self) -> int:
        """The process id if reading it directly gives what the debugger would; else 0."""

    def is_running(self) -> bool: ...

    def core_path(self) -> str: ...

    def regions(self) -> list[Region]:
        """The memory map of a running process, in address order."""

    def sections(self) -> list[Section]:
        """In address order."""

    def data_symbol(self, name: str) -> int | None: ...

    def function_addresses(self, name: str) -> list[int]:
        """The entry of each function of this name, which for C++ has no parameters."""

    def function_at(self, address: int) -> str:
        """The full name of the function that starts there; empty if it has none."""

    def members(self, type_name: str, anchor: str, address: int) -> list[Described]:
        """Of the object that has a struct named `anchor` at an address; offsets count from that."""

    def stacks(self) -> list[Stack]:
        """The selected thread's, then those of the others if they can be looked at now."""

    def type(self, name: str) -> Type | None:
        """A complete struct, from the debug information. Call find_type() instead."""

    def disassemble(self, address: int, count: int) -> list[tuple[int, str]]:
        """Each instruction's address and text: for x86 in AT&T's syntax, with mangled names."""


def per_target(
    function: Callable[Concatenate[Target, P], T],
) -> Callable[Concatenate[Target, P], T]:
    """Remembers a function's results until the libraries change. Never use it for data."""

    @functools.wraps(function)
    def remembered(target: Target, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        key = (function, arguments)
        if key not in target.cache:
            target.cache[key] = function(target, *arguments, **keywords)
        return cast("T", target.cache[key])

    return remembered
