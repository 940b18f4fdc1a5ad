"""Where a tensor's values are and how they are packed, or why they cannot be shown."""

from __future__ import annotations

import functools
import os
import re

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.native.codec import Format, find_format
from mlpeek.native.files import GgufEntry, gguf_index
from mlpeek.native.tensor import Encoding, Packing
from mlpeek.runtimes.ggml.buffer import Buffer, read_buffer
from mlpeek.runtimes.ggml.context import OBJECT_BYTES
from mlpeek.runtimes.ggml.grids import grid_for
from mlpeek.runtimes.ggml.header import Header
from mlpeek.target.memory import rtti_name, word, words
from mlpeek.text import byte_size, escaped, quoted
from mlpeek.views.tensor import Storage

_BUFFER_ALIGNMENT = 64  # A buffer's data starts at its pointer, rounded up.
_LONGER_NAMES = (128, 256)  # values of GGML_MAX_NAME that projects set


def storage_of(header: Header) -> Storage:
    format_ = _format(header)
    if not header.data and all(header.ne):
        raise PeekError("no data is allocated")
    root = header.root()
    address = header.buffer or root.buffer
    buffer = read_buffer(header.target, address) if address else None
    if buffer and buffer.is_device:
        raise PeekError(f"its data is on a device ({buffer.name}), which a debugger cannot read")
    if buffer and buffer.has_other_packing:
        raise PeekError(f"its data is packed for {buffer.name}, which mlpeek does not decode")
    _check_strides(header)
    encoding = Encoding(
        format_,
        grid_for(header.target, header.library.module, format_),
        _packing(root, format_) if buffer and buffer.is_repacked else Packing(),
    )
    block_axis = _block_axis(header, format_)
    _check_bounds(header, root, buffer, format_, block_axis)
    file_check = functools.partial(_check_gguf, root)
    return Storage(header.target, header.data, encoding, block_axis, file_check)


def _format(header: Header) -> Format:
    if not header.traits:
        raise PeekError(f"type {header.type} is not in this ggml's table of types")
    if format_ := find_format(*header.traits):
        return format_
    name, block_size, block_bytes = header.traits
    raise PeekError(
        f"no decoder for type {escaped(name)} with blocks of {block_size} in {block_bytes} bytes"
    )


def _check_strides(header: Header) -> None:
    """ggml fills in a new tensor's strides last. Only a view may repeat its data."""
    for axis, (count, stride) in enumerate(zip(header.ne, header.nb)):
        if not stride and all(header.ne) and (axis == 0 or (count > 1 and not header.view_src)):
            raise PeekError(f"it is half built: nb[{axis}] is 0")


def _block_axis(header: Header, format_: Format, depth: int = 0) -> int:
    """A transpose or permutation moves the axis along which the blocks run."""
    if format_.block_size == 1:
        return 0
    axis = 0
    if header.op_name in ("TRANSPOSE", "PERMUTE") and depth < 16:
        moves = header.op_params if header.op_name == "PERMUTE" else (1, 0, 2, 3)
        axis = moves[_block_axis(header.follow(header.src[0]), format_, depth + 1)] % len(header.ne)
    if header.nb[axis] != format_.block_bytes or header.ne[axis] % format_.block_size:
        raise PeekError(f"its rows are not whole {format_.name} blocks")
    return axis


def _check_bounds(
    header: Header, root: Header, buffer: Buffer | None, format_: Format, block_axis: int
) -> None:
    """A damaged shape or pointer must not show a neighbour's bytes."""
    if not all(header.ne):
        return
    counts = list(header.ne)
    counts[block_axis] //= format_.block_size
    size = format_.block_bytes + sum((n - 1) * stride for n, stride in zip(counts, header.nb))
    if buffer:
        owner, start = f"{buffer.name} buffer", buffer.context
        end = start + buffer.size + _BUFFER_ALIGNMENT
    elif root.address and root.data == root.address + root.layout.size:
        # The data follows the tensor in its context, after an object header that has their size.
        owner, start = "place in the context", root.data
        end = root.address + word(header.target, root.address - OBJECT_BYTES + 8)
    else:
        return
    if header.data < start or header.data + size > end:
        raise PeekError(f"its {byte_size(size)} at {header.data:#x} do not fit in its {owner}")


def _traits_class(root: Header) -> str:
    """The class of the object behind `extra`, whose template arguments give the packing."""
    pointers = [root.extra]
    if root.address and not root.extra:
        # Without debug information, a longer name moves `extra` to where the layout has none.
        name = next(member for member in root.layout.members if member.name == "name")
        try:
            after_name = words(root.target, root.address + name.offset, max(_LONGER_NAMES) // 8 + 1)
            pointers = [after_name[length // 8] for length in _LONGER_NAMES]
        except UnreadableError:
            pass
    return next(filter(None, (rtti_name(root.target, pointer) for pointer in pointers)), "")


def _packing(root: Header, format_: Format) -> Packing:
    match = re.search(r"tensor_traitsI\d+block_(\w+?)Ll(\d\d?)ELl(\d\d?)E", _traits_class(root))
    if not match or match[1] != format_.name:
        raise PeekError("its data is repacked, in a layout that it does not name")
    interleave, rows = int(match[2]), int(match[3])
    if not format_.can_unpack(rows, interleave) or root.ne[1] % rows:
        raise PeekError(f"its data is repacked as {rows}x{interleave}, which mlpeek cannot undo")
    return Packing(root.data, root.nb[1], rows, interleave)


@functools.lru_cache(maxsize=16)
def _entries(path: str, _version: tuple[int, int]) -> dict[bytes, GgufEntry]:
    return gguf_index(path)


def _check_gguf(root: Header, path: str, offset: int, address: int) -> None:
    """A model file must still list this tensor, of this type and shape, at this place."""
    with open(path, "rb") as file:
        if file.read(4) != b"GGUF" and not path.endswith(".gguf"):
            return
        status = os.fstat(file.fileno())
    entry = _entries(path, (status.st_ino, status.st_ctime_ns)).get(root.name)
    if not entry:
        raise PeekError(f"has no tensor {quoted(root.label)}")
    if entry != (root.ne, root.type, offset - (address - root.data)):
        raise PeekError(f"has {quoted(root.label)} with another type, shape or place")
