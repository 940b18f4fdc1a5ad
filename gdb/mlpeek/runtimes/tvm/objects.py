"""TVM's objects, whichever generation of its object system they come from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, Union

from mlpeek.views.tensor import Tensor

Kind = Literal["record", "sequence", "mapping", "tensor", "function", "error"]


class Word(NamedTuple):
    """A value that reads best bare: the data type `float32x4`, the device `cpu:0`, a pointer."""

    kind: Literal["dtype", "device", "pointer"]
    text: str


class Unknown(NamedTuple):
    """A value that cannot be read, such as a freed object or a field of an ambiguous layout."""

    reason: str


class Object(Protocol):
    """Its header has been checked. Its methods read further, and may raise PeekError.

    Two references to one object need not be the same Python object: identity is the address.
    """

    address: int
    key: str  # such as "ir.IntImm"
    lineage: tuple[str, ...]  # its own key, then those of its ancestors
    kind: Kind

    def fields(self) -> dict[str, Value]:
        """Inherited ones first. A function has `name`; an error `kind`, `message`, `backtrace`."""

    def length(self) -> int:
        """Of a sequence or a mapping."""

    def items(self, indexes: range | None = None) -> Sequence[Value]:
        """Of a sequence: an array, a list, a tuple or a shape."""

    def pairs(self, limit: int | None = None) -> Sequence[tuple[Value, Value]]:
        """Of a mapping, in the order of insertion."""

    def tensor(self) -> Tensor: ...


# Strings and integers of any size are values, whether or not TVM keeps them in an object.
Value = Union[None, bool, int, float, str, bytes, Word, Unknown, Object]
