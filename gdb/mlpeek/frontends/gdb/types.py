"""Which of gdb's types mlpeek prints: those it knows by name, and those that wrap one."""

from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from mlpeek.frontends.gdb.layouts import GdbType, data_fields
from mlpeek.runtimes import RUNTIMES
from mlpeek.target.types import template_of

PRINTERS = {name: printer for runtime in RUNTIMES for name, printer in runtime.printers.items()}
_DECLARED = {each: name for runtime in RUNTIMES for each, name in runtime.declared.items()}
_WRAPPERS = frozenset(name for runtime in RUNTIMES for name in runtime.wrappers)


class Part(NamedTuple):
    """The known type within a value: the value itself, a base class, or what it wraps."""

    name: str
    offset: int
    type: GdbType


def _search(type_: gdb.Type) -> Part | None:
    while type_.name not in PRINTERS and type_.code == gdb.TYPE_CODE_TYPEDEF:
        type_ = type_.target()
    template = template_of(type_.name or "")
    if template in PRINTERS:
        return Part(template, 0, GdbType(type_))
    if type_.code != gdb.TYPE_CODE_STRUCT:
        return None
    if not type_.sizeof:
        name = next((n for p, n in _DECLARED.items() if re.fullmatch(p, template)), None)
        return Part(name, 0, GdbType(type_)) if name else None
    for field, member, offset in data_fields(type_):
        part = known_part(member) if field.is_base_class or template in _WRAPPERS else None
        if part and PRINTERS[part.name].is_base:
            return part._replace(offset=offset + part.offset)
    return None


# gdb asks about every value that it prints.
_parts: dict[tuple[str, int, gdb.Objfile | None], Part | None] = {}


def known_part(type_: gdb.Type) -> Part | None:
    if not type_.name:
        return _search(type_)
    key = (type_.name, type_.sizeof, type_.objfile)
    if key not in _parts:
        _parts[key] = _search(type_)
    return _parts[key]


def register() -> None:
    for event in (gdb.events.new_objfile, gdb.events.free_objfile, gdb.events.clear_objfiles):
        event.connect(lambda _: _parts.clear())
