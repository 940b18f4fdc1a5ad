"""A forgiving view of TVM's values: any question has an answer, however broken the IR is."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import cast

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.objects import Object, Unknown, Value, Word
from mlpeek.runtimes.tvm.script.aliases import FIELDS, kind_of

# Kinds that no type key can have.
SCALAR, SEQUENCE, MAPPING, TENSOR = "<scalar>", "<sequence>", "<mapping>", "<tensor>"
_CONTAINERS = {"sequence": SEQUENCE, "mapping": MAPPING, "tensor": TENSOR}
_PLAIN = frozenset((type(None), bool, int, float, str, bytes, Word, Unknown))
_NO_FIELDS: dict[str, Value] = {}
_FIRST_CHUNK = 16
_LARGEST_CHUNK = 4096


class Node:
    """An object has one node, which reads its fields once. A scalar gets a new one each time."""

    __slots__ = ("fields", "key", "kind", "known", "value")

    def __init__(self, value: Value, known: dict[int, Node]) -> None:
        self.value = value
        self.known = known
        self.fields = _NO_FIELDS
        self.kind = self.key = SCALAR
        if type(value) in _PLAIN:
            return
        obj = cast("Object", value)
        known[obj.address] = self
        if obj.kind in _CONTAINERS:
            self.kind = self.key = _CONTAINERS[obj.kind]
            return
        try:
            self.fields = obj.fields()
        except PeekError as error:
            self.value = Unknown(f"{obj.key}: {error}")
        else:
            self.key = obj.key
            self.kind = kind_of(obj.key)

    def _wrap(self, value: Value) -> Node:
        if type(value) in _PLAIN:
            return Node(value, self.known)
        return self.known.get(value.address) or Node(value, self.known)  # type: ignore[union-attr]

    @property
    def object(self) -> Object:
        return cast("Object", self.value)

    def spelling(self, field: str) -> str | None:
        """What this class calls the field, if it has it."""
        if field in self.fields:
            return field
        for other in FIELDS.get(field, ()):
            if other in self.fields:
                return other
        return None

    def __getitem__(self, field: str) -> Node:
        """A field that is missing reads as null."""
        fields = self.fields
        if field in fields:
            return self._wrap(fields[field])
        return self._wrap(fields.get(self.spelling(field) or field))

    @property
    def is_null(self) -> bool:
        return self.value is None

    @property
    def is_empty(self) -> bool:
        return self.size == 0

    @property
    def text(self) -> str:
        """Of a string or a data type, as it is in the target. Otherwise empty."""
        value = self.value
        if isinstance(value, Word):
            return value.text or "void"
        return value if isinstance(value, str) else ""

    @property
    def integer(self) -> int | None:
        value = self.fields.get("value") if self.kind == "IntImm" else self.value
        return value if isinstance(value, int) else None

    @property
    def dtype(self) -> str:
        """Of an expression, a buffer or a type. Empty if it has none."""
        holder = self if "dtype" in self.fields else self["ty"]
        found = holder.fields.get("dtype")
        if isinstance(found, Word):
            return found.text or "void"
        return holder["dtype"]["dtype"].text

    @property
    def size(self) -> int:
        """How many there are to print: what should be a container but is not counts as one."""
        if self.kind not in (SEQUENCE, MAPPING):
            return int(self.value is not None)
        try:
            return self.object.length()
        except PeekError:
            return 1

    def items(self) -> Iterator[Node]:
        """Reads in growing chunks, so that the cost follows what the caller takes."""
        if self.kind != SEQUENCE:
            if self.value is not None:
                yield self
            return
        try:
            start, chunk, length = 0, _FIRST_CHUNK, self.object.length()
            while start < length:
                stop = min(start + chunk, length)
                yield from map(self._wrap, self.object.items(range(start, stop)))
                start, chunk = stop, min(2 * chunk, _LARGEST_CHUNK)
        except PeekError as error:
            yield self._wrap(Unknown(str(error)))

    def head(self, count: int) -> list[Node]:
        return list(islice(self.items(), count))

    def pairs(self, limit: int | None) -> Iterator[tuple[Node, Node]]:
        if self.kind != MAPPING:
            if self.value is not None:
                yield self._wrap(Unknown("not a mapping")), self
            return
        try:
            for key, value in self.object.pairs(limit):
                yield self._wrap(key), self._wrap(value)
        except PeekError as error:
            yield self._wrap(Unknown(str(error))), self._wrap(None)
