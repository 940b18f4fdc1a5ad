"""What TVM and DLPack offer to the printers and commands."""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress

from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.runtimes.protocol import Census, Listed, Printer, Runtime
from mlpeek.runtimes.tvm import dlpack
from mlpeek.runtimes.tvm.ffi.errors import error_hooks
from mlpeek.runtimes.tvm.ffi.fields import SCALARS
from mlpeek.runtimes.tvm.ffi.heap import ANY, TENSOR, TENSOR_POINTER, FfiObject, Heap
from mlpeek.runtimes.tvm.ffi.python import handle_of
from mlpeek.runtimes.tvm.ffi.search import find_objects
from mlpeek.runtimes.tvm.ffi.table import type_table
from mlpeek.runtimes.tvm.inspection import TvmInspection
from mlpeek.runtimes.tvm.members import HEADER_TYPE
from mlpeek.runtimes.tvm.nodes import value_node
from mlpeek.runtimes.tvm.objects import Unknown, Value
from mlpeek.runtimes.tvm.script import one_line
from mlpeek.target.protocol import Subject, Target
from mlpeek.views.node import Node
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_node import array_node

_ANY, _POINTER = "TVMFFIAny", "tvm::ffi::ObjectPtr"
# Where the DLTensor is in each struct that holds one.
_TENSOR_OFFSETS = {"DLTensor": 0, "DLManagedTensor": 0, "DLManagedTensorVersioned": 32}
_WRAPPERS = frozenset(
    f"tvm::{name}"
    for name in (
        *(f"ffi::{name}" for name in "Object ObjectRef Any AnyView String Bytes BigInt".split()),
        *(f"ffi::{name}" for name in "Optional Variant TensorView TypedFunction".split()),
        *(
            f"ffi::{space}::{name}"
            for space in ("detail", "details")
            for name in ("BytesBaseCell", "VariantBase")
        ),
        "runtime::DataType",
    )
)
_LISTED = ("ir.IRModule", "ir.BaseFunc")


def _bytes(target: Target, subject: Subject, size: int) -> bytes:
    return subject.contents() if subject.contents else target.read(subject.address or 0, size)


def _reader(target: Target, subject: Subject) -> Callable[[Heap], Value]:
    if subject.type_name == HEADER_TYPE:
        if subject.address is None:
            raise PeekError("a copy in the debugger; print the original")
        return lambda heap: heap.reference(subject.address or 0)
    sizes = {_ANY: 16, _POINTER: 8, "DLDataType": 4, "DLDevice": 8}
    if subject.type_name not in sizes:
        raise PeekError(f"a {subject.type_name} is not a TVM object")
    raw = _bytes(target, subject, sizes[subject.type_name])
    if subject.type_name == _ANY:
        return lambda heap: heap.any(raw)
    if subject.type_name == _POINTER:
        return lambda heap: heap.reference(int.from_bytes(raw, "little"))
    return lambda heap: SCALARS[(subject.type_name or "").removeprefix("DL"), len(raw)](heap, raw)


def _borrowed_tensor(target: Target, subject: Subject) -> Subject:
    """An AnyView may point to a bare DLTensor."""
    if subject.type_name == _ANY:
        tag, _, address = ANY.unpack(_bytes(target, subject, ANY.size))
        if tag == TENSOR_POINTER:
            return Subject("DLTensor", address)
    return subject


def _tensor(target: Target, subject: Subject) -> Tensor:
    subject = _borrowed_tensor(target, subject)
    if (offset := _TENSOR_OFFSETS.get(subject.type_name or "")) is not None:
        raw = _bytes(target, subject, offset + dlpack.TENSOR.size)
        major, flags = struct.unpack_from("<I20xQ", raw) if offset else (1, 0)
        if major != 1:
            raise PeekError(f"it is of DLPack version {major}, and mlpeek knows version 1")
        return dlpack.tensor_view(
            target, raw[offset:], subject.address, is_padded=bool(flags & dlpack.FLAG_PADDED)
        )
    value = _reader(target, subject)(Heap(target))
    if isinstance(value, FfiObject) and value.kind == "tensor":
        return value.tensor()
    raise PeekError(
        value.reason if isinstance(value, Unknown) else f"{one_line(value, 60)} is not a tensor"
    )


def _node(target: Target, subject: Subject) -> Node:
    if _borrowed_tensor(target, subject).type_name in _TENSOR_OFFSETS:
        return array_node(_tensor(target, subject))
    return value_node(target, _reader(target, subject))


def _identify(target: Target, address: int) -> Subject:
    type_table(target)
    found = Heap(target).object_at(handle_of(target, address) or address)
    return Subject(HEADER_TYPE, found.address)


def _census(target: Target) -> Census:
    census = Census([], [])
    with suppress(NotLoadedError):
        type_table(target)
        for found in find_objects(Heap(target), [TENSOR], census.gaps):
            with suppress(PeekError):
                census.tensors.append(found.tensor())
    return census


def _entries(value: Value, field: str) -> list[tuple[Value, Value]]:
    mapping = value.fields().get(field) if isinstance(value, FfiObject) else None
    return (
        list(mapping.pairs())
        if isinstance(mapping, FfiObject) and mapping.kind == "mapping"
        else []
    )


def _listed(target: Target, gaps: list[str]) -> list[Listed]:
    """A function goes by its name in a module, or else by its global symbol."""
    try:
        table = type_table(target)
    except NotLoadedError:
        return []
    indexes = [index for index in table.indexes() if set(_LISTED) & set(table.lineage_at(index))]
    objects = find_objects(Heap(target), indexes, gaps) if indexes else []
    names: dict[int, str] = {}
    for found in objects:
        with suppress(PeekError):
            for key, symbol in _entries(found.fields().get("attrs"), "__dict__"):
                if key == "global_symbol":
                    names.setdefault(found.address, str(symbol))
            for variable, function in _entries(found, "functions"):
                if isinstance(variable, FfiObject) and isinstance(function, FfiObject):
                    names[function.address] = str(variable.fields().get("name_hint"))
    return [
        Listed("ir", names.get(o.address, ""), o.address, o.key, one_line(o, 60)) for o in objects
    ]


_PRINTED = {
    **dict.fromkeys((HEADER_TYPE, _POINTER), "tvm_object"),
    _ANY: "tvm_any",
    **{name: name for name in (*_TENSOR_OFFSETS, "DLDataType", "DLDevice")},
}

TVM = Runtime(
    printers={
        name: Printer(label, _node, name not in (_ANY, "DLDataType", "DLDevice"), is_base=True)
        for name, label in _PRINTED.items()
    },
    wrappers=_WRAPPERS,
    tensor_types=frozenset({HEADER_TYPE, _POINTER, _ANY, *_TENSOR_OFFSETS}),
    tensor=_tensor,
    identify=_identify,
    census=_census,
    listed=_listed,
    inspect=lambda target, subject: (
        TvmInspection(target, _reader(target, subject)(Heap(target)))
        if subject.type_name not in _TENSOR_OFFSETS
        else None
    ),
    error_hooks=error_hooks,
)
