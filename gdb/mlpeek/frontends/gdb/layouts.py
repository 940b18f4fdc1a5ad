"""gdb's types, as layouts."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import gdb

from mlpeek.target.types import Field, Type

_KINDS = {
    gdb.TYPE_CODE_STRUCT: "struct",
    gdb.TYPE_CODE_UNION: "struct",
    gdb.TYPE_CODE_ENUM: "enum",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_REF: "pointer",
    gdb.TYPE_CODE_RVALUE_REF: "pointer",
    gdb.TYPE_CODE_ARRAY: "array",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_BOOL: "bool",
}


def data_fields(struct_type: gdb.Type) -> Iterator[tuple[gdb.Field, gdb.Type, int]]:
    """Each base or member that takes room, with its type and offset."""
    for field in struct_type.fields():
        if field.type and getattr(field, "bitpos", None) is not None:
            yield field, field.type, (field.bitpos or 0) // 8


def struct_type(name: str) -> gdb.Type | None:
    """The complete type, if the debug information has one."""
    try:
        # In a C frame, only this form finds a C++ class.
        found = gdb.lookup_type(f"struct {name}")
    except gdb.error:
        return None
    return found if found.fields() else None


class GdbType(Type):
    def __init__(self, type_: gdb.Type) -> None:
        self.alias = type_.name or ""
        self._type = type_ = type_.strip_typedefs().unqualified()
        self.name, self.size = type_.name or str(type_), type_.sizeof
        self.kind = _KINDS.get(type_.code, "other")
        if type_.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
            self.kind = "signed" if type_.is_signed else "unsigned"
        elif self.kind == "struct" and not self.size:
            self.kind = "incomplete"

    def own_fields(self) -> Iterator[Field]:
        for field, type_, offset in data_fields(self._type) if self.kind == "struct" else ():
            name = "" if field.is_base_class else field.name or ""
            yield Field(name, GdbType(type_), offset, (field.bitpos or 0) % 8, field.bitsize)

    def target(self) -> Type:
        return GdbType(self._type.target())

    @functools.cached_property
    def _arguments(self) -> list[Type]:
        found: list[Type] = []
        for index in itertools.count():
            try:
                argument = self._type.template_argument(index)
            except RuntimeError:
                break
            if isinstance(argument, gdb.Type):
                found.append(GdbType(argument))
        return found

    def arguments(self) -> Sequence[Type]:
        return self._arguments

    def enumerators(self) -> Mapping[str, int]:
        return {(f.name or "").rpartition("::")[2]: f.enumval for f in self._type.fields()}
