"""DLPack's types and tensors, which many programs besides TVM use."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.codec import Format, formats
from mlpeek.native.tensor import MAX_ELEMENTS, MAX_RANK, Encoding
from mlpeek.target.protocol import Target
from mlpeek.views.tensor import Axis, Storage, Tensor

TENSOR = struct.Struct("<QiiiBBhQQQ")
FLAG_PADDED = 4  # of a DLManagedTensorVersioned: each element below a byte takes a whole one

LEGACY_BOOL = (1, 1)  # Until 0.21 TVM calls it uint1, and gives each a byte.

_SIZED = ("int", "uint", "float", "handle", "bfloat", "complex", "bool")
_NARROW = (
    *(f"float8_{kind}" for kind in "e3m4 e4m3 e4m3b11fnuz e4m3fn e4m3fnuz e5m2 e5m2fnuz".split()),
    *("float8_e8m0fnu", "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"),
)
_LEGACY_CODES = {6: "float8_e4m3fn", 7: "float8_e5m2"}
_BCOMPLEX = 18
_DEVICES = dict(
    enumerate(
        "- cpu cuda cuda_host opencl - - vulkan metal vpi rocm rocm_host ext_dev cuda_managed"
        " oneapi webgpu hexagon maia trn tpu tpu_host ascend".split()
    )
)
_FORMATS = {
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"complex{2 * bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{name: name for name in _NARROW},
    "bfloat16": "bf16",
    "bcomplex32": "bf16",
    "bool": "u8",
    "float8_e4m3fn": "f8_e4m3",
}


def _scalar_name(code: int, bits: int) -> str:
    if 0 <= code - len(_SIZED) < len(_NARROW):
        return _NARROW[code - len(_SIZED)]
    name = (
        _SIZED[code]
        if code < len(_SIZED)
        else "bcomplex"
        if code == _BCOMPLEX
        else f"custom[{code}]"
    )
    if (name, bits) == ("bool", 8):
        return "bool"
    return name if name == "handle" else f"{name}{bits}"


def dtype_text(code: int, bits: int, lanes: int) -> str:
    """As TVM spells it. Negative lanes are a multiple of the machine's vector length."""
    name = _scalar_name(code, bits)
    if name == "handle":
        return name if bits or lanes else "void"
    return name + (f"x{lanes}" if lanes > 1 else f"xvscalex{-lanes}" if lanes < -1 else "")


def device_text(kind: int, number: int) -> str:
    name = _DEVICES.get(kind, "-")
    return f"{name if name != '-' else f'device{kind}'}:{number}"


class _Header(NamedTuple):
    data: int
    device: int
    device_number: int
    rank: int
    code: int
    bits: int
    lanes: int
    shape: int
    strides: int
    byte_offset: int


def _numbers(target: Target, address: int, count: int) -> list[int]:
    return list(struct.unpack(f"<{count}q", target.read(address, 8 * count)))


def _format(header: _Header, *, is_padded: bool) -> Format | None:
    name = _FORMATS.get(_scalar_name(header.code, header.bits), "")
    return formats().get(f"{name}_padded" if is_padded and header.bits < 8 else name)


def _storage(
    target: Target, header: _Header, format_: Format | None, axes: list[tuple[int, int]]
) -> Storage:
    """`axes` has each count, and each stride in scalars."""
    device = device_text(header.device, header.device_number)
    if not device.startswith("cpu:") and "_host:" not in device:
        raise PeekError(f"its data is on a device ({device}), which a debugger cannot read")
    if not format_ or header.lanes < 1:
        raise PeekError(f"no decoder for type {dtype_text(header.code, header.bits, header.lanes)}")
    if len(axes) > MAX_RANK:
        raise PeekError(f"its {len(axes)} axes are over the limit of {MAX_RANK}")
    if not header.data and all(count for count, _ in axes):
        raise PeekError("no data is allocated")
    if format_.block_size > 1:
        *outer, (count, stride) = axes or [(1, 1)]
        if (
            not axes
            or (count > 1 and stride != 1)
            or any(n > 1 and s % format_.block_size for n, s in outer)
        ):
            raise PeekError("its packed rows do not each start on a byte")
    return Storage(target, header.data + header.byte_offset, Encoding(format_), len(axes) - 1)


def tensor_view(
    target: Target,
    raw: bytes,
    address: int | None,
    *,
    is_padded: bool = False,
    is_legacy: bool = False,
) -> Tensor:
    """Lanes, and the two parts of a complex number, each become one more axis."""
    header = _Header(*TENSOR.unpack_from(raw))
    if is_legacy and header.code in _LEGACY_CODES:
        header = header._replace(code=len(_SIZED) + _NARROW.index(_LEGACY_CODES[header.code]))
    elif is_legacy and (header.code, header.bits) == LEGACY_BOOL:
        header = header._replace(code=_SIZED.index("bool"), bits=8)
    if (
        not 0 <= header.rank <= 64
        or not header.bits
        or not header.lanes
        or not 0 < header.device < 128
    ):
        raise PeekError("not a DLTensor: its rank, type or device is impossible")
    shape = _numbers(target, header.shape, header.rank)
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise PeekError(f"not a DLTensor: its shape would be {shape}")
    strides = [math.prod(shape[axis + 1 :]) for axis in range(header.rank)]
    if header.strides:
        strides = _numbers(target, header.strides, header.rank)
    name = _scalar_name(header.code, header.bits)
    if name in _NARROW and not name.startswith(f"float{header.bits}_"):
        raise PeekError(f"not a DLTensor: its {name} would have {header.bits} bits")
    axes = list(zip(shape, strides))
    for parts in (header.lanes, 2 if "complex" in name else 1):
        if parts > 1:
            axes = [*((count, stride * parts) for count, stride in axes), (parts, 1)]

    format_ = _format(header, is_padded=is_padded)
    block_size, block_bytes = (format_.block_size, format_.block_bytes) if format_ else (1, 1)
    byte_strides = [stride * block_bytes // block_size for _, stride in axes]
    if block_size > 1:
        byte_strides[-1:] = [block_bytes]
    bits = max(header.bits, 8) if is_padded else header.bits
    return Tensor(
        name="",
        dtype=name,
        axes=tuple(Axis(range(count), stride) for (count, _), stride in zip(axes, byte_strides)),
        storage=lambda: _storage(target, header, format_, axes),
        address=address,
        size=-(-math.prod(shape) * max(header.lanes, 1) * bits // 8),
        is_allocated=bool(header.data),
        is_row_major=True,
    )
