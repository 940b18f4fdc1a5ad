"""Reads tvm-ffi's objects. A Heap remembers what it read, so it serves one display or command."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.runtimes.tvm import dlpack
from mlpeek.runtimes.tvm.ffi import containers
from mlpeek.runtimes.tvm.ffi.containers import ANY_BYTES
from mlpeek.runtimes.tvm.ffi.fields import SCALARS, Decoder, decoder_for
from mlpeek.runtimes.tvm.ffi.table import FIRST_OBJECT, Class, static_pointers, type_table
from mlpeek.runtimes.tvm.objects import Kind, Unknown, Value, Word
from mlpeek.target.memory import PAGE, c_string, decode_text, is_code
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.provenance import is_mapped
from mlpeek.views.tensor import Tensor

HEADER = struct.Struct("<IIi4xQ")  # strong and weak counts, type index, deleter
MAX_STRONG, MAX_WEAK = 2**27, 2**12

_FUNCTION, TENSOR = 68, 70  # type indexes
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("ffi.Array", "ffi.List", "ffi.Shape"), "sequence"),
    **dict.fromkeys(("ffi.Map", "ffi.Dict"), "mapping"),
    "ffi.Tensor": "tensor",
    "ffi.Function": "function",
    "ffi.Error": "error",
}
_IN_ANY = {
    1: SCALARS["int", 8],
    2: SCALARS["bool", 1],
    3: SCALARS["float", 8],
    4: SCALARS["void*", 8],
    5: SCALARS["DataType", 4],
    6: SCALARS["Device", 8],
}
TENSOR_POINTER, _C_STRING, _BYTE_ARRAY, _MOVED_REFERENCE, _SMALL_STRING, _SMALL_BYTES = range(7, 13)
ANY = struct.Struct("<iIQ")
_METHOD = struct.Struct("<QQ40xi4xQ")  # its name, and the Any that holds the function


class _Reading(NamedTuple):
    """How to read the objects of one class."""

    class_: Class
    kind: Kind
    start: int
    size: int
    fields: list[tuple[str, slice, Decoder]]


@per_target
def _readings(_target: Target) -> dict[int, _Reading]:
    return {}


def _reading(class_: Class) -> _Reading:
    start = min((field.offset for field in class_.fields), default=0)
    end = max((field.offset + field.size for field in class_.fields), default=0)
    fields = [
        (
            field.name,
            slice(field.offset - start, field.offset - start + field.size),
            decoder_for(field),
        )
        for field in class_.fields
    ]
    kind: Kind = next((_KINDS[key] for key in class_.lineage if key in _KINDS), "record")
    return _Reading(class_, kind, start, end - start, fields)


def _is_alive(address: int, strong: int, weak: int) -> bool:
    """free() may overwrite only the counts, with the link to the next free block."""
    # glibc scrambles that link with the address, so the last one of a list is not null.
    is_last_link = weak << 32 | strong == address >> 12
    # The strong references together hold a weak one. A link below 4 GiB reads as having none.
    return 0 < strong < MAX_STRONG and 0 < weak < MAX_WEAK and not is_last_link


class FfiObject:
    __slots__ = ("_fields", "_heap", "address", "deleter", "key", "kind", "lineage", "reading")

    def __init__(self, heap: Heap, address: int, reading: _Reading, deleter: int) -> None:
        self._heap = heap
        self._fields: dict[str, Value] | None = None
        self.address = address
        self.reading = reading
        self.deleter = deleter
        self.lineage = reading.class_.lineage
        self.key = self.lineage[0]
        self.kind = reading.kind

    def fields(self) -> dict[str, Value]:
        if self._fields is None:
            heap, (_, kind, start, size, fields) = self._heap, self.reading
            raw = heap.read(self.address + start, size)
            found = {}
            for name, place, decode in fields:
                try:
                    found[name] = decode(heap, raw[place])
                except PeekError as error:
                    found[name] = Unknown(str(error))
            if kind == "function":
                found["name"] = heap.function_name(self.address)
            if kind == "error":
                texts = struct.iter_unpack("<QQ", heap.read(self.address + HEADER.size, 48))
                found.update(zip(("kind", "message", "backtrace"), (heap.text(*t) for t in texts)))
            self._fields = found
        return self._fields

    def length(self) -> int:
        return containers.extent(self._heap.read, self.address)[1]

    def items(self, indexes: range | None = None) -> Sequence[Value]:
        heap = self._heap
        data, size = containers.extent(heap.read, self.address)
        first, end = (
            (min(indexes.start, size), min(indexes.stop, size))
            if indexes is not None
            else (0, size)
        )
        if self.key == "ffi.Shape":
            return memoryview(heap.read(data + 8 * first, 8 * (end - first))).cast("q").tolist()
        raw = heap.read(data + ANY_BYTES * first, ANY_BYTES * (end - first))
        return [heap.any(raw[at : at + ANY_BYTES]) for at in range(0, len(raw), ANY_BYTES)]

    def pairs(self, limit: int | None = None) -> Sequence[tuple[Value, Value]]:
        heap = self._heap
        entries = containers.map_entries(heap.read, self.address, limit)
        return [(heap.any(entry[:ANY_BYTES]), heap.any(entry[ANY_BYTES:])) for entry in entries]

    def tensor(self) -> Tensor:
        raw = self._heap.read(self.address + HEADER.size, dlpack.TENSOR.size)
        return dlpack.tensor_view(self._heap.target, raw, self.address)


class Heap:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._pages: dict[int, bytes] = {}
        self._values: dict[int, Value] = {0: None}
        self._readings = _readings(target)
        self._deleters = {0}
        self._function_names: dict[int, str] | None = None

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

    def object_at(self, address: int) -> FfiObject:
        strong, weak, index, deleter = HEADER.unpack(self.read(address, HEADER.size))
        if address % 8 or not _is_alive(address, strong, weak):
            type_table(self.target)
            raise PeekError(f"the object at {address:#x} was freed, or is not a TVM object")
        if index not in self._readings:
            if not (class_ := type_table(self.target).class_at(index)):
                raise PeekError(f"the object at {address:#x} has the unknown type index {index}")
            self._readings[index] = _reading(class_)
        found = FfiObject(self, address, self._readings[index], deleter)
        if deleter not in self._deleters:
            if not is_code(self.target, deleter) and not is_mapped(self.target, deleter):
                raise PeekError(
                    f"the library that made the {found.key} at {address:#x} is no longer loaded"
                )
            self._deleters.add(deleter)
        return found

    def _unboxed(self, found: FfiObject) -> Value:
        if found.key in ("ffi.String", "ffi.Bytes"):
            raw = self.read(*containers.extent(self.read, found.address))
            return decode_text(raw) if found.key == "ffi.String" else raw
        if found.key == "ffi.BigInt":
            count = int.from_bytes(self.read(found.address + HEADER.size, 8), "little")
            raw = self.read(found.address + HEADER.size + 8, 8 * count)
            return int.from_bytes(raw, "little", signed=True)
        return found

    def reference(self, address: int) -> Value:
        if address not in self._values:
            try:
                self._values[address] = self._unboxed(self.object_at(address))
            except PeekError as error:
                self._values[address] = Unknown(str(error))
        return self._values[address]

    def any(self, raw: bytes) -> Value:
        tag, length, payload = ANY.unpack(raw)
        if tag >= FIRST_OBJECT:
            return (
                self.reference(payload) if payload else Unknown("an Any that holds a null object")
            )
        if tag in (_SMALL_STRING, _SMALL_BYTES) and length < 8:
            return decode_text(raw[8 : 8 + length]) if tag == _SMALL_STRING else raw[8 : 8 + length]
        if tag in _IN_ANY and not length:
            return _IN_ANY[tag](self, raw[8:])
        try:
            return self._borrowed(tag, payload) if tag else None
        except PeekError as error:
            return Unknown(str(error))

    def _borrowed(self, tag: int, address: int) -> Value:
        """What only an AnyView can hold."""
        if tag == TENSOR_POINTER:
            return Word("pointer", f"(DLTensor *) {address:#x}")
        if tag == _C_STRING and (text := c_string(self.target, address, 2**16)) is not None:
            return text
        if tag == _BYTE_ARRAY:
            return self.read(*struct.unpack("<QQ", self.read(address, 16)))
        if tag == _MOVED_REFERENCE:
            return self.reference(int.from_bytes(self.read(address, 8), "little"))
        raise PeekError(f"not an Any: its type index would be {tag}")

    def function_name(self, address: int) -> str | None:
        """A function does not know its name, but the global registry does."""
        if self._function_names is None:
            self._function_names = {}
            for pointer in static_pointers(self.target, type_table(self.target).module):
                with suppress(PeekError):
                    self._function_names.update(self._registered(pointer))
        return self._function_names.get(address)

    def _registered(self, pointer: int) -> dict[int, str]:
        """The registry is a Map from names to objects that each hold a TVMFFIMethodInfo."""
        table = self.object_at(int.from_bytes(self.read(pointer, 8), "little"))
        names: dict[int, str] = {}
        entries = (
            containers.map_entries(self.read, table.address, None)
            if table.kind == "mapping"
            else ()
        )
        for entry in entries:
            _, _, holder = ANY.unpack_from(entry, ANY_BYTES)
            name, size, tag, function = _METHOD.unpack(
                self.read(holder + HEADER.size, _METHOD.size)
            )
            if tag != _FUNCTION:
                return {}
            names.setdefault(function, self.text(name, size))
        return names
