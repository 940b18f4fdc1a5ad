"""Reads tvm-ffi's objects."""

from __future__ import annotations

import struct
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.memory import WordRule
from mlpeek.runtimes.tvm import dlpack
from mlpeek.runtimes.tvm.ffi import containers
from mlpeek.runtimes.tvm.ffi.containers import ANY_BYTES
from mlpeek.runtimes.tvm.ffi.fields import SCALARS, Decoder, decoder_for
from mlpeek.runtimes.tvm.ffi.table import FIRST_OBJECT, Class, type_table
from mlpeek.runtimes.tvm.members import described_members
from mlpeek.runtimes.tvm.objects import Heap, Kind, Object, Unknown, Value, Word
from mlpeek.runtimes.tvm.python import held_word
from mlpeek.runtimes.tvm.statics import static_pointers
from mlpeek.target.memory import c_string, decode_text
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.search import search_memory
from mlpeek.views.tensor import Tensor

HEADER = struct.Struct("<IIi4xQ")  # strong and weak counts, type index, deleter
MAX_STRONG, MAX_WEAK = 2**27, 2**12

_FUNCTION = 68  # a type index
_HOLDERS = ("tvm_ffi.core.CObject", "tvm_ffi.core.Object")  # in Python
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


class FfiObject(Object):
    __slots__ = ("_fields", "reading")

    heap: FfiHeap

    def __init__(self, heap: FfiHeap, address: int, reading: _Reading, deleter: int) -> None:
        self.heap = heap
        self._fields: dict[str, Value] | None = None
        self.address = address
        self.reading = reading
        self.deleter = deleter
        self.lineage = reading.class_.lineage
        self.key = self.lineage[0]
        self.kind = reading.kind

    def fields(self) -> dict[str, Value]:
        if self._fields is None:
            heap, (_, kind, start, size, fields) = self.heap, self.reading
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
        return containers.extent(self.heap.read, self.address)[1]

    def items(self, indexes: range | None = None) -> Sequence[Value]:
        heap = self.heap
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
        heap = self.heap
        entries = containers.map_entries(heap.read, self.address, limit)
        return [(heap.any(entry[:ANY_BYTES]), heap.any(entry[ANY_BYTES:])) for entry in entries]

    def tensor(self) -> Tensor:
        raw = self.heap.read(self.address + HEADER.size, dlpack.TENSOR.size)
        return dlpack.tensor_view(self.heap.target, raw, self.address)

    def described_members(self) -> dict[str, str]:
        return described_members(
            self, {field.offset: field.name for field in self.reading.class_.fields}
        )


class FfiHeap(Heap):
    header_type = "TVMFFIObject"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._readings = _readings(target)
        self._function_names: dict[int, str] | None = None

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
        self._check_deleter(found)
        return found

    def _unboxed(self, found: Object) -> Value:
        if found.key in ("ffi.String", "ffi.Bytes"):
            raw = self.read(*containers.extent(self.read, found.address))
            return decode_text(raw) if found.key == "ffi.String" else raw
        if found.key == "ffi.BigInt":
            count = int.from_bytes(self.read(found.address + HEADER.size, 8), "little")
            raw = self.read(found.address + HEADER.size + 8, 8 * count)
            return int.from_bytes(raw, "little", signed=True)
        return found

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

    def handle_of(self, address: int) -> int:
        return held_word(self.target, address, _HOLDERS) or address

    def search(self, keys: Collection[str], gaps: list[str]) -> list[Object]:
        table = type_table(self.target)
        indexes = {index for index in table.indexes() if set(keys) & set(table.lineage_at(index))}
        if not indexes:
            return []
        # The words are the two counts, the type index and the deleter.
        pattern = (
            WordRule(1, -1, min(indexes), max(indexes)),
            WordRule(0, -1, 2**32 + 1, MAX_WEAK << 32),
            WordRule(2, -1, 2**16, 2**56),
        )
        hits = search_memory(self.target, pattern, gaps)
        return self._alive(
            hit for hit in hits if HEADER.unpack(self.read(hit, HEADER.size))[2] in indexes
        )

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
