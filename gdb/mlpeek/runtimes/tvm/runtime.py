"""What TVM and DLPack offer to the printers and commands."""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress

from mlpeek.errors import PeekError
from mlpeek.runtimes.protocol import Printer, Runtime
from mlpeek.runtimes.tvm import dlpack
from mlpeek.runtimes.tvm.ffi.errors import error_hooks
from mlpeek.runtimes.tvm.ffi.fields import SCALARS
from mlpeek.runtimes.tvm.ffi.heap import ANY, TENSOR_POINTER, FfiHeap
from mlpeek.runtimes.tvm.finding import census, listed, loaded_heap
from mlpeek.runtimes.tvm.inspection import TvmInspection
from mlpeek.runtimes.tvm.legacy.arguments import DL_TENSOR, POD, pod_value
from mlpeek.runtimes.tvm.legacy.errors import thrown_error
from mlpeek.runtimes.tvm.legacy.heap import LegacyHeap, dtype_word
from mlpeek.runtimes.tvm.nodes import value_node
from mlpeek.runtimes.tvm.objects import Heap, Object, Unknown, Value
from mlpeek.runtimes.tvm.script import one_line
from mlpeek.target.memory import rtti_name
from mlpeek.target.protocol import Subject, Target
from mlpeek.views.node import Node
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_node import array_node

_ANY, _ARGUMENT, _RESULT = "TVMFFIAny", "tvm::runtime::TVMPODValue_", "tvm::runtime::TVMRetValue"
_DECLARED = "tvm::Node"  # A compiler may describe a node class only in the unit that defines it.
_HEADERS: dict[str, type[Heap]] = {heap.header_type: heap for heap in (FfiHeap, LegacyHeap)}
_POINTERS: dict[str, type[Heap]] = {
    "tvm::ffi::ObjectPtr": FfiHeap,
    "tvm::runtime::ObjectPtr": LegacyHeap,
}
_SIZES = {
    **dict.fromkeys((_ANY, _ARGUMENT, _RESULT), 16),
    **dict.fromkeys((*_POINTERS, "DLDevice"), 8),
    "DLDataType": 4,
}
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
        *(f"runtime::{name}" for name in ("DataType", "ObjectRef", "TypedPackedFunc")),
    )
)


def _bytes(target: Target, subject: Subject, size: int) -> bytes:
    return subject.contents() if subject.contents else target.read(subject.address or 0, size)


def _is_legacy(target: Target) -> bool:
    """The older TVM has its own meaning for some of DLPack's types."""
    with suppress(PeekError):
        return isinstance(loaded_heap(target), LegacyHeap)
    return False


def _reader(target: Target, subject: Subject) -> Callable[[], Value]:
    name, address = subject.type_name or "", subject.address
    if name in _HEADERS:
        if address is None:
            raise PeekError("a copy in the debugger; print the original")
        return lambda: _HEADERS[name](target).reference(address)
    if name == _DECLARED and address:
        # Its header follows the vtable pointer, if it has one.
        header = address + 8 * bool(rtti_name(target, address))
        return lambda: loaded_heap(target).reference(header)
    if name not in _SIZES:
        raise PeekError(f"a {name} is not a TVM object")
    raw = _bytes(target, subject, _SIZES[name])
    if name in _POINTERS:
        return lambda: _POINTERS[name](target).reference(int.from_bytes(raw, "little"))
    if name == _ANY:
        return lambda: FfiHeap(target).any(raw)
    if name in (_ARGUMENT, _RESULT):
        return lambda: pod_value(LegacyHeap(target), raw, is_result=name == _RESULT)
    if name == "DLDataType" and _is_legacy(target):
        return lambda: dtype_word(raw)
    return lambda: SCALARS[name.removeprefix("DL"), len(raw)](FfiHeap(target), raw)


def _borrowed_tensor(target: Target, subject: Subject) -> Subject:
    """An AnyView or an argument may point to a bare DLTensor."""
    if subject.type_name == _ANY:
        tag, _, address = ANY.unpack(_bytes(target, subject, ANY.size))
        if tag == TENSOR_POINTER:
            return Subject("DLTensor", address)
    if subject.type_name in (_ARGUMENT, _RESULT):
        payload, code = POD.unpack(_bytes(target, subject, POD.size))
        if code == DL_TENSOR:
            return Subject("DLTensor", int.from_bytes(payload, "little"))
    return subject


def _tensor(target: Target, subject: Subject) -> Tensor:
    subject = _borrowed_tensor(target, subject)
    if (offset := _TENSOR_OFFSETS.get(subject.type_name or "")) is not None:
        raw = _bytes(target, subject, offset + dlpack.TENSOR.size)
        major, flags = struct.unpack_from("<I20xQ", raw) if offset else (1, 0)
        if major != 1:
            raise PeekError(f"it is of DLPack version {major}, and mlpeek knows version 1")
        is_padded, is_legacy = bool(flags & dlpack.FLAG_PADDED), _is_legacy(target)
        return dlpack.tensor_view(
            target, raw[offset:], subject.address, is_padded=is_padded, is_legacy=is_legacy
        )
    value = _reader(target, subject)()
    if isinstance(value, Object) and value.kind == "tensor":
        return value.tensor()
    raise PeekError(
        value.reason if isinstance(value, Unknown) else f"{one_line(value, 60)} is not a tensor"
    )


def _node(target: Target, subject: Subject) -> Node:
    if _borrowed_tensor(target, subject).type_name in _TENSOR_OFFSETS:
        return array_node(_tensor(target, subject))
    return value_node(_reader(target, subject))


def _identify(target: Target, address: int) -> Subject:
    heap = loaded_heap(target)
    return Subject(heap.header_type, heap.object_at(heap.handle_of(address)).address)


_VALUES = (_ANY, _ARGUMENT, _RESULT)
_PRINTED = {
    **dict.fromkeys((*_HEADERS, *_POINTERS, _DECLARED), "tvm_object"),
    **dict.fromkeys(_VALUES, "tvm_any"),
    **{name: name for name in (*_TENSOR_OFFSETS, "DLDataType", "DLDevice")},
}
_IN_ARRAYS = (_ANY, "DLDataType", "DLDevice")

TVM = Runtime(
    printers={
        name: Printer(label, _node, name not in _IN_ARRAYS, is_base=True)
        for name, label in _PRINTED.items()
    },
    declared={r"tvm::(\w+::)*\w+(Node|Attrs)": _DECLARED},
    wrappers=_WRAPPERS,
    tensor_types=frozenset({*_HEADERS, *_POINTERS, *_VALUES, *_TENSOR_OFFSETS}),
    tensor=_tensor,
    identify=_identify,
    census=census,
    listed=listed,
    inspect=lambda target, subject: (
        TvmInspection(_reader(target, subject)())
        if subject.type_name not in _TENSOR_OFFSETS
        else None
    ),
    error_hooks=lambda on_error: error_hooks(on_error, thrown_error),
)
