"""Where each field of a class is: by its VisitAttrs, or else by its debug information."""

from __future__ import annotations

from collections.abc import Iterator

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.legacy.table import type_table
from mlpeek.runtimes.tvm.legacy.visits import Visit, Visits, read_visits
from mlpeek.runtimes.tvm.members import class_name
from mlpeek.runtimes.tvm.objects import Object
from mlpeek.target.layouts import find_type
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.types import Type
from mlpeek.text import escaped

_HEADER = ("type_index_", "ref_counter_", "deleter_")
_NUMBERS = {
    ("float", 8): "double",
    ("signed", 8): "int64",
    ("unsigned", 8): "uint64",
    ("signed", 4): "int",
    ("enum", 4): "int",
    ("bool", 1): "bool",
}
_NAMED = {"std::basic_string": "string", "tvm::runtime::DataType": "dtype", "DLDataType": "dtype"}
# The IR's text goes by the names that VisitAttrs gives.
_VISITED_AS = {"checked_type_": "_checked_type_", "dict": "__dict__"}


def _kind(type_: Type) -> str | None:
    held = type_.fields.get("data_") if type_.size == 8 else None
    if held and held.type.template == "tvm::runtime::ObjectPtr":
        return "object"
    return _NUMBERS.get((type_.kind, type_.size)) or _NAMED.get(type_.template)


def _described(type_: Type) -> Iterator[Visit]:
    """An attrs class has a vtable pointer before its header, from which offsets count."""
    header = type_.fields[_HEADER[0]].offset
    for name, field in type_.fields.items():
        if name not in _HEADER and not field.bits and (kind := _kind(field.type)):
            yield Visit(escaped(_VISITED_AS.get(name, name)), kind, field.offset - header)


def _from_debug_information(found: Object) -> Visits | None:
    name = class_name(found)
    type_ = find_type(found.heap.target, name) if name else None
    return Visits(tuple(_described(type_)), None) if type_ and _HEADER[0] in type_.fields else None


@per_target
def _known(_target: Target) -> dict[tuple[int, int], Visits | str]:
    return {}


def _work_out(found: Object, index: int) -> Visits | str:
    target = found.heap.target
    try:
        if function := type_table(target).visit_attrs(index):
            return read_visits(target, function, found.address)
    except PeekError as error:
        return _from_debug_information(found) or str(error)
    return _from_debug_information(found) or Visits((), None)


def fields_of(found: Object, index: int) -> tuple[Visit, ...]:
    """Several C++ classes may share a type index, but not a deleter."""
    known, key = _known(found.heap.target), (index, found.deleter)
    visits = known.get(key)
    if isinstance(visits, Visits) and visits.vtable is not None:
        # A linker may have folded their deleters.
        vtable = int.from_bytes(found.heap.read(found.address - 8, 8), "little")
        visits = visits if vtable == visits.vtable else None
    if visits is None:
        visits = known[key] = _work_out(found, index)
    if isinstance(visits, str):
        raise PeekError(visits)
    return visits.fields
