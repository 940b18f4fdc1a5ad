"""Plain memory as a tensor: any buffer, a C array, or a standard container of numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence

from mlpeek.errors import PeekError
from mlpeek.native.codec import Format, formats
from mlpeek.native.tensor import MAX_ELEMENTS, MAX_RANK, Encoding
from mlpeek.target.protocol import Target
from mlpeek.target.provenance import require_host
from mlpeek.target.types import Type
from mlpeek.target.values import Array, Value
from mlpeek.text import escaped, quoted
from mlpeek.views.tensor import Axis, Storage, Tensor

CONTAINERS = ("std::vector", "std::array", "std::span")
_LETTERS = {"signed": "i", "unsigned": "u", "float": "f", "bool": "u", "enum": "u"}
_SPELLINGS = {
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "float": "f32",
    "double": "f64",
    "half": "f16",
    "bool": "u8",
    **dict.fromkeys(("ggml_fp16_t", "ggml_half", "_Float16", "__fp16"), "f16"),
    **dict.fromkeys(("bfloat16", "ggml_bf16_t", "__bf16"), "bf16"),
    "float8_e4m3fn": "f8_e4m3",
}

# The lookup table that a format needs, if it needs one.
Grids = Callable[[Format], "bytes | None"]


def format_named(name: str) -> Format:
    """In any case, so q4_k and Q4_K both do."""
    wanted = _SPELLINGS.get(name.lower(), name.lower())
    for known, format_ in formats().items():
        if known.lower() == wanted:
            return format_
    raise PeekError(f"there is no type {quoted(name)}; the types are {' '.join(formats())}")


def format_of(type_: Type) -> Format | None:
    """A half or a quant block goes by its name, which may be that of a typedef."""
    for name in (type_.alias, type_.name):
        named = _SPELLINGS.get(name) or (name.startswith("block_") and name.removeprefix("block_"))
        if (found := formats().get(named or "")) and found.block_bytes == type_.size:
            return found
    is_signed_enum = type_.kind == "enum" and min(type_.enumerators().values(), default=0) < 0
    return formats().get(f"{'i' if is_signed_enum else _LETTERS.get(type_.kind)}{8 * type_.size}")


def buffer_tensor(
    target: Target,
    address: int,
    encoding: Encoding,
    shape: Sequence[int],
    strides: Sequence[int] | None = None,
) -> Tensor:
    """Row-major. Strides are in bytes, and on the last axis from block to block."""
    format_ = encoding.format
    if not 0 < len(shape) <= MAX_RANK:
        raise PeekError(f"give from 1 to {MAX_RANK} dimensions")
    if min(shape) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise PeekError(f"the shape {list(shape)} is negative, or over {MAX_ELEMENTS} elements")
    if shape[-1] % format_.block_size:
        raise PeekError(f"a row of {format_.name} must be a multiple of {format_.block_size}")
    blocks = [*shape[:-1], shape[-1] // format_.block_size]
    if strides is None:
        strides = [
            math.prod(blocks[axis + 1 :]) * format_.block_bytes for axis in range(len(shape))
        ]
    if len(strides) != len(shape) or max(map(abs, strides)) >= 2**56:
        raise PeekError(f"give {len(shape)} strides in bytes, one for each dimension")

    def storage() -> Storage:
        if not address and all(shape):
            raise PeekError("its pointer is null")
        require_host(target, address)
        return Storage(target, address, encoding, len(shape) - 1)

    axes = tuple(Axis(range(count), stride) for count, stride in zip(shape, strides))
    size = math.prod(blocks) * format_.block_bytes
    return Tensor("", format_.name, axes, storage, size=size, is_row_major=True)


def items_of(value: Value) -> Array:
    """Of a C array or one of CONTAINERS."""
    if value.type.template == "std::array":
        return value["_M_elems"].array()
    if value.type.name.startswith("std::vector<bool"):
        raise PeekError("a std::vector<bool> packs its items into bits")
    if value.type.template != "std::span":
        return value.array()
    # A fixed extent is only in the type's name.
    stored, fixed = value["_M_extent"].get("_M_extent_value"), re.findall(r"\d+", value.type.name)
    pointer = value["_M_ptr"]
    length = int(stored) if stored else int(fixed[-1])
    return Array(value.context, pointer.type.target(), pointer.pointer(), length)


def container_tensor(value: Value, grids: Grids) -> Tensor:
    """Arrays within it add axes."""
    items = items_of(value)
    item, shape = items.item, [items.length]
    while item.size and (item.kind == "array" or item.template == "std::array"):
        inner = items_of(Value(value.context, item, items.address))
        item, shape = inner.item, [*shape, inner.length]
    if not (format_ := format_of(item)):
        raise PeekError(f"it holds {escaped(item.name)}, and not numbers")
    shape[-1] *= format_.block_size
    encoding = Encoding(format_, grids(format_))
    return buffer_tensor(value.context.target, items.address, encoding, shape)
