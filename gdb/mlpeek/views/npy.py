"""NumPy's .npy files as tensors."""

from __future__ import annotations

import ast
import math
import os
import re
import struct
import warnings
from typing import Any, BinaryIO

from mlpeek.errors import PeekError
from mlpeek.native.codec import formats
from mlpeek.native.tensor import MAX_ELEMENTS, MAX_RANK, Encoding
from mlpeek.target.provenance import DataFile, Source
from mlpeek.text import quoted
from mlpeek.views.tensor import Axis, Storage, Tensor

_MAGIC = b"\x93NUMPY"
_LENGTH_BYTES = {b"\x01\x00": 2, b"\x02\x00": 4, b"\x03\x00": 4}  # by version
_MAX_HEADER = 10_000  # numpy's own limit, since parsing more can exhaust the stack
_ARCHIVE = "it is a zip archive (.npz or torch.save); write one array with numpy.save"
_PICKLED = "it is pickled, and mlpeek never unpickles; write an array of numbers with numpy.save"
_CUT_SHORT = "it is truncated in its header"
_DAMAGED = "its header is damaged"
_FORMATS = {
    **{f"{kind}{size}": f"{kind}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)},
    "b1": "u8",
    "f2": "f16",
    "f4": "f32",
    "f8": "f64",
    "f16": "long_double",
}
_OTHER_KINDS = {
    "c": "complex numbers",
    "V": "raw records (as bfloat16 is saved; convert it to float32 first)",
    **dict.fromkeys("SU", "strings"),
    **dict.fromkeys("mM", "times"),
}


def _header(file: BinaryIO) -> dict[str, Any]:
    start = file.read(len(_MAGIC) + 2)
    if start.startswith((b"PK", b"\x80")):
        raise PeekError(_ARCHIVE if start.startswith(b"PK") else _PICKLED)
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise PeekError("it is not a .npy file")
    version = start[len(_MAGIC) :]
    if len(version) < 2:
        raise PeekError(_CUT_SHORT)
    if version not in _LENGTH_BYTES:
        raise PeekError(f"its format is {version[0]}.{version[1]}, and only 1.0 to 3.0 are known")
    field = file.read(_LENGTH_BYTES[version])
    length = int.from_bytes(field, "little")
    if length > _MAX_HEADER:
        raise PeekError(f"its header of {length} bytes is too long for an array of numbers")
    raw = file.read(length)
    if len(field) < _LENGTH_BYTES[version] or len(raw) < length:
        raise PeekError(_CUT_SHORT)
    try:
        text = raw.decode("utf-8" if version[0] == 3 else "latin-1")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = ast.literal_eval(re.sub(r"(?<=\d)L\b", "", text))  # Python 2 wrote 3L.
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        raise PeekError(_DAMAGED) from None
    if not isinstance(header, dict) or set(header) != {"descr", "fortran_order", "shape"}:
        raise PeekError(_DAMAGED)
    return header


def _encoding(descr: object) -> Encoding:
    if isinstance(descr, list):
        raise PeekError("it holds a structured array; save one field of it")
    if not isinstance(descr, str) or not (match := re.fullmatch(r"([<>|=]?)(\w.*)", descr)):
        raise PeekError(_DAMAGED)
    order, code = match.groups()
    if code.startswith("O"):
        raise PeekError(_PICKLED)
    if code not in _FORMATS:
        held = _OTHER_KINDS.get(code[0], f"the unknown type {quoted(descr[:20])}")
        raise PeekError(f"it holds {held}, not real numbers")
    return Encoding(formats()[_FORMATS[code]], is_big_endian=order == ">")


def _view(path: str, file: BinaryIO) -> Tensor:
    header = _header(file)
    encoding, shape, is_fortran = (
        _encoding(header["descr"]),
        header["shape"],
        header["fortran_order"],
    )
    if (
        not isinstance(is_fortran, bool)
        or not isinstance(shape, tuple)
        or not all(type(count) is int and count >= 0 for count in shape)
    ):
        raise PeekError(_DAMAGED)
    if len(shape) > MAX_RANK:
        raise PeekError(f"its {len(shape)} axes are over the limit of {MAX_RANK}")
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise PeekError(f"its shape is over the limit of {MAX_ELEMENTS} values")
    item_bytes = encoding.format.block_bytes
    size, present = math.prod(shape) * item_bytes, os.fstat(file.fileno()).st_size - file.tell()
    if present < size:
        raise PeekError(f"it is truncated, with {present} of its {size} bytes of data")
    axes = tuple(
        Axis(range(count), item_bytes * math.prod(shape[:i] if is_fortran else shape[i + 1 :]))
        for i, count in enumerate(shape)
    )
    storage = Storage(DataFile(path), file.tell(), encoding)
    dtype = "bool" if header["descr"].endswith("b1") else encoding.format.name
    return Tensor(path, dtype, axes, lambda: storage, size=size, is_row_major=True)


def npy_tensor(path: str | os.PathLike[str]) -> Tensor:
    """A row-major view, named by its path. Only the header is read now."""
    path = os.fspath(path)
    with DataFile(path).opened() as file:
        try:
            return _view(path, file)
        except PeekError as error:
            raise PeekError(f"cannot read {quoted(path)}: {error}") from None


def npy_shape(tensor: Tensor) -> tuple[int, ...]:
    """Outermost axis first, which for ggml is the reverse of its own order."""
    return tuple(tensor.inside_out(tensor.shape)[::-1])


def write_npy(tensor: Tensor, file: BinaryIO) -> tuple[str, Source]:
    """In format 1.0. Gives numpy's name for the type, and where the values came from."""
    with tensor.opened() as (elements, source):
        code = elements.format.value_code
        kind = "float" if code in "fd" else "uint" if code.isupper() else "int"
        size = struct.calcsize(code)
        dtype = "bool" if tensor.dtype == "bool" else f"{kind}{8 * size}"
        descr = f"<{dtype[0]}{size}"
        text = repr({"descr": descr, "fortran_order": False, "shape": npy_shape(tensor)})
        text += " " * (-(len(text) + 11) % 64) + "\n"  # The data starts on a multiple of 64.
        file.write(_MAGIC + b"\x01\x00" + struct.pack("<H", len(text)) + text.encode())
        file.flush()
        elements.write(file.fileno())
    return dtype, source
