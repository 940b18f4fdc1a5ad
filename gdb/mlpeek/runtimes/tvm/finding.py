"""Which generation of TVM is loaded, and the tensors and IR in its memory."""

from __future__ import annotations

from contextlib import suppress

from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.runtimes.protocol import Census, Listed
from mlpeek.runtimes.tvm.ffi.heap import FfiHeap
from mlpeek.runtimes.tvm.ffi.table import type_table
from mlpeek.runtimes.tvm.legacy.heap import LegacyHeap
from mlpeek.runtimes.tvm.objects import Heap, Object, Value
from mlpeek.runtimes.tvm.script import one_line
from mlpeek.target.protocol import Target

_TENSORS = ("ffi.Tensor", "runtime.NDArray")
_IR = ("ir.IRModule", "ir.BaseFunc", "IRModule", "BaseFunc")


def loaded_heap(target: Target) -> Heap:
    try:
        type_table(target)
    except NotLoadedError:
        return LegacyHeap(target)
    return FfiHeap(target)


def _search(target: Target, keys: tuple[str, ...], gaps: list[str]) -> list[Object]:
    try:
        heap = loaded_heap(target)
    except PeekError as error:
        if not isinstance(error, NotLoadedError) and str(error) not in gaps:
            gaps.append(str(error))
        return []
    return heap.search(keys, gaps)


def census(target: Target) -> Census:
    found = Census([], [])
    for each in _search(target, _TENSORS, found.gaps):
        with suppress(PeekError):
            found.tensors.append(each.tensor())
    return found


def _entries(value: Value, field: str) -> list[tuple[Value, Value]]:
    mapping = value.fields().get(field) if isinstance(value, Object) else None
    return (
        list(mapping.pairs()) if isinstance(mapping, Object) and mapping.kind == "mapping" else []
    )


def listed(target: Target, gaps: list[str]) -> list[Listed]:
    """A function goes by its name in a module, or else by its global symbol."""
    objects = _search(target, _IR, gaps)
    names: dict[int, str] = {}
    for found in objects:
        with suppress(PeekError):
            for key, symbol in _entries(found.fields().get("attrs"), "__dict__"):
                if key == "global_symbol":
                    names.setdefault(found.address, str(symbol))
            for variable, function in _entries(found, "functions"):
                if isinstance(variable, Object) and isinstance(function, Object):
                    names[function.address] = str(variable.fields().get("name_hint"))
    return [
        Listed("ir", names.get(o.address, ""), o.address, o.key, one_line(o, 60)) for o in objects
    ]
