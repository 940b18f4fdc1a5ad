"""The members of a C++ object, by its debug information."""

from __future__ import annotations

from collections.abc import Iterator

import gdb

from mlpeek.frontends.gdb.layouts import data_fields, struct_type
from mlpeek.frontends.gdb.types import known_part
from mlpeek.target.protocol import Described


def _members(value: gdb.Value, start: int) -> Iterator[Described]:
    for field, type_, offset in data_fields(value.type.strip_typedefs()):
        if field.is_base_class:
            yield from _members(value[field], start + offset)
        elif field.name and not field.artificial and start + offset:
            is_enum = type_.strip_typedefs().code == gdb.TYPE_CODE_ENUM
            yield _described(field.name, start + offset, value[field], is_enum=is_enum)


def _described(name: str, offset: int, value: gdb.Value, *, is_enum: bool) -> Described:
    def text() -> str:
        try:
            return " ".join(value.format_string(max_elements=40, max_depth=2).split())
        except gdb.error as error:
            return f"<{error}>"

    return Described(name, offset, is_enum, text)


def members_of(type_name: str, anchor: str, address: int) -> list[Described]:
    try:
        type_ = struct_type(type_name)
        if not type_ or not (part := known_part(type_)) or part.name != anchor:
            return []
        value = gdb.Value(address - part.offset).cast(type_.pointer()).dereference()
        return list(_members(value, -part.offset))
    except gdb.error:
        return []
