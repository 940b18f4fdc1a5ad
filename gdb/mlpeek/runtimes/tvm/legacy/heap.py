"""Reads objects that begin with a runtime::Object."""

from __future__ import annotations

import functools
import struct
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

from mlpeek.errors import PeekError
from mlpeek.native.memory import WordRule
from mlpeek.runtimes.tvm import dlpack
from mlpeek.runtimes.tvm.legacy import containers
from mlpeek.runtimes.tvm.legacy.fields import fields_of
from mlpeek.runtimes.tvm.legacy.registry import function_names
from mlpeek.runtimes.tvm.legacy.table import type_table
from mlpeek.runtimes.tvm.legacy.visits import Visit
from mlpeek.runtimes.tvm.members import described_members
from mlpeek.runtimes.tvm.objects import Heap, Kind, Object, Unknown, Value, Word
from mlpeek.runtimes.tvm.python import held_word
from mlpeek.target.memory import is_code
from mlpeek.target.protocol import Target
from mlpeek.target.search import search_memory
from mlpeek.views.tensor import Tensor

HEADER = struct.Struct("<IiQ")  # type index, reference count, deleter
_MAX_REFERENCES, _MAX_INDEX = 2**27, 2**20
_SHAPE = "runtime.ShapeTuple"
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("Array", "runtime.ADT", _SHAPE), "sequence"),
    "Map": "mapping",
    "runtime.NDArray": "tensor",
    "runtime.PackedFunc": "function",
}
_CODES = {"double": "d", "int64": "q", "uint64": "Q", "int": "i", "bool": "?"}
_NUMBERS = {kind: struct.Struct(f"<{code}") for kind, code in _CODES.items()}
_BOXES = {"runtime.BoxInt": "int64", "runtime.BoxFloat": "double", "runtime.BoxBool": "bool"}
_CYTHON_HOLDERS = tuple(
    f"tvm._ffi._cy3.core.{name}Base" for name in ("Object", "NDArray", "PackedFunc")
)
_CTYPES_HOLDERS = ("ObjectBase", "NDArrayBase", "PackedFuncBase")
# Before 0.21 the codes after bfloat are TVM's own.
_OWN_CODES = {6: "e4m3_float8", 7: "e5m2_float8"}


def dtype_word(raw: bytes) -> Word:
    code, bits, lanes = struct.unpack_from("<BBh", raw)
    text = dlpack.dtype_text(code, bits, lanes)
    if (code, bits, lanes) == (*dlpack.LEGACY_BOOL, 1):
        text = "bool"
    elif code in _OWN_CODES:
        text = _OWN_CODES[code] + f"x{lanes}" * (lanes > 1)
    return Word("dtype", text)


class LegacyObject(Object):
    __slots__ = ("_fields", "_index")

    heap: LegacyHeap

    def __init__(self, heap: LegacyHeap, address: int, index: int, deleter: int) -> None:
        self.heap, self.address, self.deleter, self._index = heap, address, deleter, index
        self.lineage = heap.table.lineage(index)
        if not self.lineage:
            raise PeekError(f"the object at {address:#x} has the unknown type index {index}")
        self.key = self.lineage[0]
        self.kind = _KINDS.get(self.key, "record")
        self._fields: dict[str, Value] | None = None

    def _visits(self) -> tuple[Visit, ...]:
        return fields_of(self, self._index) if self.kind == "record" else ()

    def fields(self) -> dict[str, Value]:
        if self._fields is None:
            self._fields = {
                name: Unknown("VisitAttrs works it out, and it is not in the object")
                if offset is None
                else self.heap.value_at(self.address + offset, kind)
                for name, kind, offset in self._visits()
            }
            if self.kind == "function":
                self._fields["name"] = self.heap.function_names.get(self.address)
            if self.key == "runtime.ADT":
                self._fields["tag"] = self.heap.value_at(self.address + HEADER.size, "int")
        return self._fields

    @property
    def _map_body(self) -> int:
        return self.address + HEADER.size + 8 * self.heap.table.maps_have_markers

    def length(self) -> int:
        if self.kind == "mapping":
            return containers.map_size(self.heap, self._map_body)
        return containers.extent(self.heap, self.key, self.address)[1]

    def items(self, indexes: range | None = None) -> Sequence[Value]:
        data, size = containers.extent(self.heap, self.key, self.address)
        part = range(size)[
            slice(indexes.start, indexes.stop) if indexes is not None else slice(None)
        ]
        raw = memoryview(self.heap.read(data + 8 * part.start, 8 * len(part)))
        if self.key == _SHAPE:
            return raw.cast("q").tolist()
        return [self.heap.reference(address) for address in raw.cast("Q")]

    def pairs(self, limit: int | None = None) -> Sequence[tuple[Value, Value]]:
        entries = islice(containers.map_entries(self.heap, self._map_body), limit)
        return [(self.heap.reference(key), self.heap.reference(item)) for key, item in entries]

    def tensor(self) -> Tensor:
        raw = self.heap.read(self.address + HEADER.size, dlpack.TENSOR.size)
        return dlpack.tensor_view(self.heap.target, raw, self.address, is_legacy=True)

    def described_members(self) -> dict[str, str]:
        offsets = {offset: name for name, _, offset in self._visits() if offset is not None}
        return described_members(self, offsets)


class LegacyHeap(Heap):
    header_type = "tvm::runtime::Object"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.table = type_table(target)

    def object_at(self, address: int) -> LegacyObject:
        index, references, deleter = HEADER.unpack(self.read(address, HEADER.size))
        # free() puts its own links over the header.
        if address % 8 or not 0 < references < _MAX_REFERENCES or index > _MAX_INDEX:
            raise PeekError(f"the object at {address:#x} was freed, or is not a TVM object")
        found = LegacyObject(self, address, index, deleter)
        if not deleter or not (deleter in self._deleters or is_code(self.target, deleter)):
            raise PeekError(
                f"the {found.key} at {address:#x} was freed, or its library is no longer loaded"
            )
        self._deleters.add(deleter)
        return found

    def value_at(self, address: int, kind: str) -> Value:
        """`kind` is one of those that a visitor is given."""
        try:
            if layout := _NUMBERS.get(kind):
                number: float = layout.unpack(self.read(address, layout.size))[0]
                return number
            if kind == "string":
                return self.table.string_at(self.read, address)
            if kind == "dtype":
                return dtype_word(self.read(address, 4))
            pointer = int.from_bytes(self.read(address, 8), "little")
        except PeekError as error:
            return Unknown(str(error))
        return self.reference(pointer) if kind == "object" else Word("pointer", hex(pointer))

    def _unboxed(self, found: Object) -> Value:
        if found.key == "runtime.String":
            return self.text(*containers.extent(self, found.key, found.address))
        if found.key in _BOXES:
            return self.value_at(found.address + HEADER.size, _BOXES[found.key])
        return found

    @functools.cached_property
    def function_names(self) -> dict[int, str]:
        return function_names(self)

    def handle_of(self, address: int) -> int:
        """Without Cython the handle is in a ctypes pointer. An NDArray's is to its DLTensor."""
        handle = held_word(self.target, address, _CYTHON_HOLDERS) or address
        if box := held_word(self.target, address, _CTYPES_HOLDERS):
            handle = containers.words(self, containers.words(self, box + 16, 1)[0], 1)[0]
        with suppress(PeekError):
            if self.object_at(handle - HEADER.size).kind == "tensor":
                return handle - HEADER.size
        return handle

    def search(self, keys: Collection[str], gaps: list[str]) -> list[Object]:
        table = self.table
        indexes = [index for index in range(table.count()) if set(keys) & set(table.lineage(index))]
        if not indexes:
            return []
        pattern = (
            WordRule(0, -1, min(indexes), max(indexes), ignored=2**64 - 2**32),
            WordRule(0, -1, 2**32, _MAX_REFERENCES << 32),
            WordRule(1, -1, 2**16, 2**56),
        )
        hits = search_memory(self.target, pattern, gaps)
        return self._alive(
            hit for hit in hits if HEADER.unpack(self.read(hit, HEADER.size))[0] in indexes
        )
