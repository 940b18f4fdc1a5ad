"""XGBoost's many kinds of array, and those of numbers as tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlpeek.errors import DeviceError, PeekError
from mlpeek.native.codec import Format
from mlpeek.native.tensor import MAX_ELEMENTS, Encoding
from mlpeek.runtimes.xgboost.library import HOST_VECTOR, expect
from mlpeek.target.provenance import require_host
from mlpeek.target.types import Type
from mlpeek.target.values import Array, Value
from mlpeek.text import escaped
from mlpeek.views.buffers import format_of
from mlpeek.views.tensor import Axis, Storage, Tensor

HOST_DEVICE_VECTOR = "xgboost::HostDeviceVector"
SPAN = "xgboost::common::Span"
TENSOR, TENSOR_VIEW = "xgboost::linalg::Tensor", "xgboost::linalg::TensorView"
RESOURCE_VIEWS = ("xgboost::common::RefResourceView", "xgboost::common::ReallocVector")
GRADIENT_PAIR, GRAD_STATS = "xgboost::detail::GradientPairInternal", "xgboost::tree::GradStats"
OWN_FLAT = (HOST_DEVICE_VECTOR, SPAN, *RESOURCE_VIEWS)

_WRITTEN_ON_GPU = 2  # GPUAccess::kWrite
_MAX_GPUS = 256


def _host_array(vector: Value) -> Array:
    expect(address := vector["impl_"].pointer(), "it was moved from, or is not yet constructed")
    storage = Value(vector.context, vector.context.find(HOST_VECTOR), address)
    access = storage.get("gpu_access_")
    if access and int(access) == _WRITTEN_ON_GPU:
        raise DeviceError("its values are on the GPU, and the host's copy is stale")
    return storage["data_h_"].array(vector.argument())


def array_of(value: Value) -> Array:
    if value.type.template == HOST_DEVICE_VECTOR:
        return _host_array(value)
    if value.type.template not in (SPAN, *RESOURCE_VIEWS):
        return value.array()
    pointer, length = value["ptr_", "data_"], int(value["size_"])
    expect(length <= MAX_ELEMENTS, "its size is corrupt, or it is not yet constructed")
    array = Array(value.context, value.complete(pointer.type.target()), pointer.pointer(), length)
    if length and value.type.template == SPAN:
        require_host(value.context.target, array.address)
    return array


def _elements(item: Type) -> tuple[Format, list[Axis]] | None:
    """A gradient and its hessian make one more axis."""
    if item.template not in (GRADIENT_PAIR, GRAD_STATS):
        format_ = format_of(item)
        return (format_, []) if format_ else None
    first, *others = item.fields.values()
    found = _elements(first.type) if len(others) == 1 else None
    return (found[0], [Axis(range(2), others[0].offset)]) if found else None


def is_numeric(item: Type) -> bool:
    return _elements(item) is not None


def tensor_over(array: Array, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
    """The strides count items."""
    if not (elements := _elements(array.item)):
        raise PeekError(f"it holds {escaped(array.item.name)}, and not numbers")
    format_, last = elements
    axes = [Axis(range(count), step * array.item.size) for count, step in zip(shape, strides)]
    storage = Storage(array.context.target, array.address, Encoding(format_))
    return Tensor("", format_.name, (*axes, *last), lambda: storage, is_row_major=True)


def flat_tensor(array: Array) -> Tensor:
    return tensor_over(array, [array.length], [1])


def _sizes(value: Value) -> list[int]:
    """A C array or a std::array of size_t."""
    raw = value.raw()
    return [int.from_bytes(raw[at : at + 8], "little") for at in range(0, len(raw), 8)]


def _require_host(device: Value) -> None:
    kind = device.get("device")  # Before 2.1 it is only an ordinal, which is -1 for the host.
    ordinal = int(device["ordinal"] if kind else device)
    if int(kind) if kind else ordinal >= 0:
        is_known = not kind or int(kind) in kind.type.enumerators().values()
        expect(is_known and ordinal < _MAX_GPUS, "it is corrupt, or not yet constructed")
        raise DeviceError("it is on a GPU")


def _viewed(view: Value) -> Tensor:
    array, shape, strides = array_of(view["data_"]), _sizes(view["shape_"]), _sizes(view["stride_"])
    reach = sum((count - 1) * step for count, step in zip(shape, strides))
    expect(
        not all(shape) or (reach < array.length and view["ptr_"].pointer() == array.address),
        "its shape does not fit its data, or it is not yet constructed",
    )
    expect(max(shape, default=0) <= MAX_ELEMENTS, "its shape is corrupt")
    _require_host(view["device_"])  # Last, since a local holds anything until it is constructed.
    return tensor_over(array, shape, strides)


def tensor_of(value: Value) -> Tensor:
    if value.type.template == TENSOR_VIEW:
        return _viewed(value)
    if value.type.template != TENSOR:
        return flat_tensor(array_of(value))
    array, shape = array_of(value["data_"]), _sizes(value["shape_"])
    expect(
        math.prod(shape) == array.length and max(shape) <= MAX_ELEMENTS,
        "its shape does not match its data, or it is not yet constructed",
    )
    order = value.get("order_")
    is_column_major = bool(order and int(order))
    inner = (shape[:axis] if is_column_major else shape[axis + 1 :] for axis in range(len(shape)))
    return tensor_over(array, shape, [math.prod(counts) for counts in inner])


def strings(vector: Value) -> list[str]:
    return [item.text() for item in vector.array().values()]
