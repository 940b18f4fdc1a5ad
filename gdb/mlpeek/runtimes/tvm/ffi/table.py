"""tvm-ffi's table of types, which also lists each class's fields. It is found by its contents."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.runtimes.tvm.statics import modules_with, static_pointers
from mlpeek.target.memory import decode_text, word, words
from mlpeek.target.protocol import Target, per_target
from mlpeek.text import escaped

FIRST_OBJECT = 64  # Lower type indexes are values that an Any holds itself.
_FIRST_DYNAMIC = 128
_MAX_TYPES = 2**20
_MAX_MEMBERS = 4096
_TYPE = struct.Struct("<iiQQQQiiQQQ")
_FIELD = struct.Struct("<QQ16xQQ8xq8xqQ8x16xi4x")


class Field(NamedTuple):
    name: str
    offset: int  # from the object's header
    size: int
    schema: dict[str, Any]
    static_type: int
    getter: int


class Class(NamedTuple):
    lineage: tuple[str, ...]
    fields: tuple[Field, ...]  # inherited ones first
    size: int  # 0 if it is not recorded


def _text(target: Target, address: int, size: int) -> str:
    if size > 2**20:
        raise PeekError("tvm-ffi's table of types is damaged")
    return decode_text(target.read(address, size))


def _schema(metadata: str) -> dict[str, Any]:
    try:
        return dict(json.loads(json.loads(metadata)["type_schema"]))
    except (ValueError, KeyError, TypeError):
        return {}


class Table:
    def __init__(self, target: Target, address: int, module: str) -> None:
        self.target = target
        self.module = module
        self._address = address
        self._classes: dict[int, Class] = {}

    def _entries(self) -> tuple[int, int]:
        """The vector moves as classes are registered."""
        count, begin, end = words(self.target, self._address, 3)
        count %= 2**32
        return begin, count if end - begin == 8 * count and count <= _MAX_TYPES else 0

    def is_real(self) -> bool:
        begin, count = self._entries()
        if count < _FIRST_DYNAMIC:
            return False
        index, depth, key, size, *_ = self._info(word(self.target, begin + 8 * FIRST_OBJECT))
        return (index, depth, size) == (FIRST_OBJECT, 0, 10) and _text(
            self.target, key, size
        ) == "ffi.Object"

    def _info(self, address: int) -> tuple[Any, ...]:
        return _TYPE.unpack(self.target.read(address, _TYPE.size))

    def indexes(self) -> Iterator[int]:
        begin, count = self._entries()
        entries = words(self.target, begin, count)
        return (index for index in range(FIRST_OBJECT, count) if entries[index])

    def class_at(self, index: int) -> Class | None:
        if index not in self._classes:
            begin, count = self._entries()
            entry = word(self.target, begin + 8 * index) if FIRST_OBJECT <= index < count else 0
            if not entry:
                return None
            self._classes[index] = self._read_class(entry)
        return self._classes[index]

    def lineage_at(self, index: int) -> list[str]:
        """Without reading any fields."""
        begin, _ = self._entries()
        infos = self._chain(word(self.target, begin + 8 * index))
        return [_text(self.target, *info[2:4]) for info in infos]

    def _chain(self, entry: int) -> list[tuple[Any, ...]]:
        own = self._info(entry)
        if not 0 <= own[1] <= _MAX_MEMBERS:
            raise PeekError("tvm-ffi's table of types is damaged")
        return [own, *map(self._info, reversed(words(self.target, own[4], own[1])))]

    def _read_class(self, entry: int) -> Class:
        infos = self._chain(entry)
        fields = [field for info in reversed(infos) for field in self._fields(info[8], info[6])]
        size = word(self.target, infos[0][10] + 24) % 2**32 if infos[0][10] else 0
        lineage = tuple(escaped(_text(self.target, *info[2:4])) for info in infos)
        return Class(lineage, tuple(fields), size)

    def _fields(self, address: int, count: int) -> Iterator[Field]:
        if not 0 <= count <= _MAX_MEMBERS:
            raise PeekError("tvm-ffi's table of types is damaged")
        for row in _FIELD.iter_unpack(self.target.read(address, count * _FIELD.size)):
            name, name_size, metadata, metadata_size, size, offset, getter, static_type = row
            schema = _schema(_text(self.target, metadata, metadata_size))
            yield Field(
                escaped(_text(self.target, name, name_size)),
                offset,
                size,
                schema,
                static_type,
                getter,
            )


@per_target
def _is_release_0_21(target: Target) -> bool:
    return bool(target.data_symbol("TVMFFINDArrayFromDLPack"))


@per_target
def type_table(target: Target) -> Table:
    tables = []
    for module in modules_with(target, "libtvm_ffi.", "TVMFFIGetTypeInfo"):
        for address in static_pointers(target, module):
            with suppress(PeekError):
                if (table := Table(target, address, module)).is_real():
                    tables.append(table)
                    break
    if len(tables) > 1:
        raise PeekError(
            "several copies of tvm-ffi are loaded, and an object does not say which made it"
        )
    if not tables and _is_release_0_21(target):
        raise PeekError("this is TVM 0.21, whose one-off object layout mlpeek does not read")
    if not tables:
        raise NotLoadedError("tvm-ffi is not loaded, or has not yet made its table of types")
    return tables[0]
