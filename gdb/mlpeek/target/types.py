"""A type's layout, whether it comes from the debugger or from a layout table."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Field(NamedTuple):
    name: str  # empty for a base class or an anonymous member
    type: Type
    offset: int
    first_bit: int = 0
    bits: int = 0  # of a bit-field


class Member(NamedTuple):
    name: str
    offset: int
    size: int


class Layout(NamedTuple):
    """Just where a struct's members are."""

    size: int
    members: tuple[Member, ...]


class Type:
    """Typedefs and qualifiers are already seen through. Its parts are read only when asked for."""

    name: str
    alias = ""  # the typedef that it was reached by, if the source keeps those
    # "incomplete" if it is only declared; else one of those in docs/layouts.md.
    kind: str
    size: int

    def own_fields(self) -> Iterable[Field]:
        raise NotImplementedError

    def target(self) -> Type:
        """Of a pointer or an array."""
        raise NotImplementedError

    def arguments(self) -> Sequence[Type]:
        """Those of a template that are types."""
        raise NotImplementedError

    def enumerators(self) -> Mapping[str, int]:
        raise NotImplementedError

    @functools.cached_property
    def template(self) -> str:
        """The name without its arguments, such as `std::vector`."""
        return template_of(self.name).replace("::__cxx11", "")

    @functools.cached_property
    def fields(self) -> dict[str, Field]:
        """Inherited ones first. As in C++, a class's own member hides its base's."""
        found: dict[str, Field] = {}
        for field in self.own_fields():
            inner = {field.name: field._replace(offset=0)} if field.name else field.type.fields
            for name, each in inner.items():
                found[name] = each._replace(offset=field.offset + each.offset)
        return found

    @functools.cached_property
    def layout(self) -> Layout | None:
        members = (Member(name, at.offset, at.type.size) for name, at in self.fields.items())
        return Layout(self.size, tuple(members)) if self.fields else None


class _Number(Type):
    def own_fields(self) -> Iterable[Field]:
        return ()


def number_type(kind: str, size: int) -> Type:
    made = _Number()
    made.name, made.kind, made.size = f"{kind} {8 * size}", kind, size
    return made


def template_of(name: str) -> str:
    return name.partition("<")[0] if name.endswith(">") else name
