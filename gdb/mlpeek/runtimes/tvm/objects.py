"""TVM's objects, whichever generation of its object system they come from."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, Union

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.target.memory import PAGE, decode_text, is_code
from mlpeek.target.protocol import Target
from mlpeek.target.provenance import is_mapped
from mlpeek.views.tensor import Tensor

Kind = Literal["record", "sequence", "mapping", "tensor", "function", "error"]


class Word(NamedTuple):
    """A value that reads best bare: the data type `float32x4`, the device `cpu:0`, a pointer."""

    kind: Literal["dtype", "device", "pointer"]
    text: str


class Unknown(NamedTuple):
    """A value that cannot be read, such as a freed object or a field of an ambiguous layout."""

    reason: str


class Object:
    """Its header has been checked. Its methods read further, and may raise PeekError.

    Two references to one object need not be the same Python object: identity is the address.
    """

    __slots__ = ("address", "deleter", "heap", "key", "kind", "lineage")

    heap: Heap
    address: int
    deleter: int
    key: str  # such as "ir.IntImm"
    lineage: tuple[str, ...]  # its own key, then those of its ancestors
    kind: Kind

    def fields(self) -> dict[str, Value]:
        """Inherited ones first. A function has `name`; an error `kind`, `message`, `backtrace`."""
        raise NotImplementedError

    def length(self) -> int:
        """Of a sequence or a mapping."""
        raise NotImplementedError

    def items(self, indexes: range | None = None) -> Sequence[Value]:
        """Of a sequence: an array, a list, a tuple or a shape."""
        raise NotImplementedError

    def pairs(self, limit: int | None = None) -> Sequence[tuple[Value, Value]]:
        """Of a mapping, in its own order."""
        raise NotImplementedError

    def tensor(self) -> Tensor:
        raise NotImplementedError

    def described_members(self) -> dict[str, str]:
        """What debug information adds to its fields."""
        raise NotImplementedError


# Strings and integers of any size are values, whether or not TVM keeps them in an object.
Value = Union[None, bool, int, float, str, bytes, Word, Unknown, Object]


class Heap:
    """Reads one generation's objects. It remembers them, so it serves one display or command."""

    header_type: str  # the C++ struct that every object begins with

    def __init__(self, target: Target) -> None:
        self.target = target
        self._pages: dict[int, bytes] = {}
        self._values: dict[int, Value] = {0: None}
        self._deleters = {0}

    def read(self, address: int, size: int) -> bytes:
        """Objects are small and lie close together, so it reads a page at a time."""
        page, into = divmod(address, PAGE)
        if into + size > PAGE or not size:
            return self.target.read(address, size)
        if page not in self._pages:
            try:
                self._pages[page] = self.target.read(page * PAGE, PAGE)
            except UnreadableError:
                return self.target.read(address, size)
        return self._pages[page][into : into + size]

    def text(self, address: int, size: int) -> str:
        return decode_text(self.read(address, size))

    def reference(self, address: int) -> Value:
        if address not in self._values:
            try:
                self._values[address] = self._unboxed(self.object_at(address))
            except PeekError as error:
                self._values[address] = Unknown(str(error))
        return self._values[address]

    def _check_deleter(self, found: Object) -> None:
        if found.deleter not in self._deleters:
            if not is_code(self.target, found.deleter) and not is_mapped(
                self.target, found.deleter
            ):
                raise PeekError(
                    f"the library that made the {found.key} at {found.address:#x}"
                    " is no longer loaded"
                )
            self._deleters.add(found.deleter)

    def _alive(self, addresses: Iterable[int]) -> list[Object]:
        """Of what a search found, only those with a real deleter."""
        found = []
        for address in addresses:
            with suppress(PeekError):
                if is_code(self.target, (candidate := self.object_at(address)).deleter):
                    found.append(candidate)
        return found

    def object_at(self, address: int) -> Object:
        raise NotImplementedError

    def _unboxed(self, found: Object) -> Value:
        """The value of a string or a boxed number; any other object itself."""
        raise NotImplementedError

    def handle_of(self, address: int) -> int:
        """The object behind a `PyObject *` or another kind of handle; else the same address."""
        raise NotImplementedError

    def search(self, keys: Collection[str], gaps: list[str]) -> list[Object]:
        """The live objects of these classes and of those derived from them."""
        raise NotImplementedError
