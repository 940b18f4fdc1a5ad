"""A TVM value as `ml object`, `ml ir`, `$ml_field` and `$ml_is` see it."""

from __future__ import annotations

from typing import Any

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.nodes import child_for
from mlpeek.runtimes.tvm.objects import Object, Unknown, Value, Word
from mlpeek.runtimes.tvm.script import full_text, is_ir, one_line
from mlpeek.target.protocol import Subject
from mlpeek.text import quoted
from mlpeek.views.node import Child
from mlpeek.views.paths import Step, steps_of

# Values that TVM keeps in an object or not, depending on their length.
_KEYS = {"str": ("ffi.String", "runtime.String"), "bytes": ("ffi.Bytes",)}


def _data(value: Value, depth: int, expanded: set[int]) -> Any:
    """An object that is met again, or lies too deep, has only its type and address."""
    if isinstance(value, Unknown):
        return {"unknown": value.reason}
    if isinstance(value, Word):
        return value.text
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if not isinstance(value, Object):
        return value
    data: dict[str, Any] = {"type": value.key, "address": value.address}
    if depth < 1 or value.address in expanded:
        return data
    expanded.add(value.address)

    def inner(member: Value) -> Any:
        return _data(member, depth - 1, expanded)

    try:
        if value.kind == "sequence":
            return {**data, "fields": [inner(item) for item in value.items()]}
        if value.kind == "mapping":
            return {**data, "fields": [[inner(key), inner(item)] for key, item in value.pairs()]}
        if value.kind == "tensor":
            tensor = value.tensor()
            return {**data, "fields": {"dtype": tensor.dtype, "shape": tensor.shape}}
        return {**data, "fields": {name: inner(member) for name, member in value.fields().items()}}
    except PeekError as error:
        return {**data, "unknown": str(error)}


def _key_matches(key: Value, wanted: str) -> bool:
    """A module's functions are keyed by global variables, which go by their names."""
    return (
        wanted in (key, str(key))
        if not isinstance(key, Object)
        else key.fields().get("name_hint") == wanted
    )


def _member(value: Value, step: Step) -> Value:
    if not isinstance(value, Object):
        raise PeekError(f"{one_line(value, 60)} has no {quoted(step.text)}")
    wanted = step.name
    if value.kind == "sequence" and step.is_index:
        index = step.index_within(value.length(), value.key)
        return value.items(range(index, index + 1))[0]
    if value.kind == "mapping":
        for key, item in value.pairs():
            if _key_matches(key, wanted):
                return item
        raise PeekError(f"the {value.key} has no key {quoted(wanted)}")
    entries = value.fields().get("__dict__")  # of DictAttrs, which prints as a mapping
    if wanted not in value.fields() and isinstance(entries, Object) and entries.kind == "mapping":
        return _member(entries, step)
    if wanted not in value.fields():
        names = ", ".join(value.fields()) or "none"
        raise PeekError(f"a {value.key} has no field {quoted(wanted)}; it has {names}")
    return value.fields()[wanted]


class TvmInspection:
    def __init__(self, value: Value) -> None:
        if isinstance(value, Unknown):
            raise PeekError(value.reason)
        self._value: Value = value
        plain = value.kind if isinstance(value, Word) else type(value).__name__.removesuffix("Type")
        self.types = value.lineage if isinstance(value, Object) else (plain, *_KEYS.get(plain, ()))

    def data(self, depth: int) -> dict[str, Any]:
        found = _data(self._value, depth, set())
        return (
            found
            if isinstance(self._value, Object)
            else {"type": self.types[0], "fields": {}, "value": found}
        )

    def field(self, path: str) -> Subject | Child:
        value = self._value
        for step in steps_of(path):
            value = _member(value, step)
            if isinstance(value, Unknown):
                raise PeekError(value.reason)
        if isinstance(value, Object):
            return Subject(value.heap.header_type, value.address)
        return child_for(value)

    def source(self) -> str:
        if not isinstance(self._value, Object) or not is_ir(self._value):
            raise PeekError(f"a {self.types[0]} is not IR; `ml object` shows its fields")
        return full_text(self._value)
