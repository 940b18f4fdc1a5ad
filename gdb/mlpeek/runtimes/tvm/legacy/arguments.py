"""TVMArgValue and TVMRetValue: a word, and a code that says what it is."""

from __future__ import annotations

import struct

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.dlpack import device_text
from mlpeek.runtimes.tvm.legacy.containers import MAX_ITEMS, words
from mlpeek.runtimes.tvm.legacy.heap import HEADER, LegacyHeap, dtype_word
from mlpeek.runtimes.tvm.objects import Value, Word
from mlpeek.target.memory import c_string

POD = struct.Struct("<8si4x")
DL_TENSOR = 7
_NUMBERS = {0: "<q", 1: "<Q", 2: "<d", 15: "<?"}
_HANDLE, _NULL, _DTYPE, _DEVICE = range(3, 7)
_OBJECTS = (8, 9, 10)  # any object, a module and a function
_STRING, _BYTES, _NDARRAY, _MOVED_REFERENCE = range(11, 15)


def _text(heap: LegacyHeap, code: int, pointer: int, *, is_result: bool) -> Value:
    """A result owns a std::string, where an argument only borrows."""
    if code == _BYTES or is_result:
        if is_result and code == _STRING:
            return heap.table.string_at(heap.read, pointer)
        start, size = words(heap, pointer, 2)
        if is_result and heap.table.string_words == 1:
            size = words(heap, start - 24, 1)[0]
        if size <= MAX_ITEMS:
            return heap.read(start, size)
    elif (text := c_string(heap.target, pointer, 2**16)) is not None:
        return text
    raise PeekError(f"there is no text at {pointer:#x}")


def pod_value(heap: LegacyHeap, raw: bytes, *, is_result: bool) -> Value:
    payload, code = POD.unpack(raw)
    pointer = int.from_bytes(payload, "little")
    if code in _NUMBERS:
        number: float = struct.unpack_from(_NUMBERS[code], payload)[0]
        return number
    if code in (_STRING, _BYTES):
        return _text(heap, code, pointer, is_result=is_result)
    if code == _MOVED_REFERENCE:
        return heap.value_at(pointer, "object")
    if code in (*_OBJECTS, _NDARRAY):
        return heap.reference(pointer - HEADER.size * (code == _NDARRAY))
    plain: dict[int, Value] = {
        _HANDLE: Word("pointer", hex(pointer)),
        _NULL: None,
        _DTYPE: dtype_word(payload),
        _DEVICE: Word("device", device_text(*struct.unpack("<ii", payload))),
    }
    if code not in plain:
        raise PeekError(f"its type code of {code} is not one of TVM's own")
    return plain[code]
