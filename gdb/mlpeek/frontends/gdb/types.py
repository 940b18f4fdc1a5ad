"""Which of gdb's types mlpeek prints: those it knows by name, and those that wrap one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import gdb

from mlpeek.runtimes import RUNTIMES

PRINTERS = {name: printer for runtime in RUNTIMES for name, printer in runtime.printers.items()}
_WRAPPERS = frozenset(name for runtime in RUNTIMES for name in runtime.wrappers)


class Part(NamedTuple):
    """The known type within a value: the value itself, a base class, or what it wraps."""

    name: str
    offset: int
    type: gdb.Type


def data_fields(struct_type: gdb.Type) -> Iterator[tuple[gdb.Field, gdb.Type, int]]:
    """Each base or member that takes room, with its type and offset."""
    for field in struct_type.fields():
        if field.type and getattr(field, "bitpos", None) is not None:
            yield field, field.type, (field.bitpos or 0) // 8


def _search(type_: gdb.Type) -> Part | None:
    while type_.name not in PRINTERS and type_.code == gdb.TYPE_CODE_TYPEDEF:
        type_ = type_.target()
    name = type_.name or ""
    template = name.partition("<")[0] if name.endswith(">") else name
    if template in PRINTERS:
        return Part(template, 0, type_)
    if type_.code != gdb.TYPE_CODE_STRUCT:
        return None
    for field, member, offset in data_fields(type_):
        part = known_part(member) if field.is_base_class or template in _WRAPPERS else None
        if part and PRINTERS[part.name].is_base:
            return part._replace(offset=offset + part.offset)
    return None


# gdb asks about every value that it prints.
_parts: dict[tuple[str, int], Part | None] = {}


def known_part(type_: gdb.Type) -> Part | None:
    if not type_.name:
        return _search(type_)
    key = (type_.name, type_.sizeof)
    if key not in _parts:
        _parts[key] = _search(type_)
    return _parts[key]


def register() -> None:
    for event in (gdb.events.new_objfile, gdb.events.free_objfile, gdb.events.clear_objfiles):
        event.connect(lambda _: _parts.clear())
