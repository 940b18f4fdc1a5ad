"""struct ggml_context: a pool of memory, with a list of the tensors and graphs in it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.native.memory import WordRule
from mlpeek.target.memory import section_at
from mlpeek.target.protocol import Target
from mlpeek.target.provenance import is_mapped

TENSOR, GRAPH = 0, 1  # enum ggml_object_type
OBJECT_BYTES = 32
MAX_OBJECTS = 2**20

_CONTEXT = struct.Struct("<QQBBxxiQQ")
_OBJECT = struct.Struct("<QQQi")

# A context that holds something. The words are mem_size, mem_buffer, two flags below n_objects,
# objects_begin and objects_end.
CONTEXT_PATTERN = (
    WordRule(3, 1, 0, 0),
    WordRule(1, -1, 2**21, 2**56),  # No linker puts data lower, and most strides are.
    WordRule(4, 3, 0, 2**44),
    WordRule(0, -1, 2 * OBJECT_BYTES, 2**44),
    WordRule(2, -1, 0, (MAX_OBJECTS + 1) * 2**32),
)


class PoolObject(NamedTuple):
    kind: int
    address: int
    size: int


class Context(NamedTuple):
    target: Target
    address: int
    mem_size: int
    mem_buffer: int
    no_alloc: bool
    n_objects: int  # ggml counts only the tensors
    objects_begin: int
    objects_end: int

    def _object(self, at: int) -> tuple[PoolObject, int]:
        offset, size, following, kind = _OBJECT.unpack(self.target.read(at, _OBJECT.size))
        end = self.mem_buffer + offset + size
        is_last = at == self.objects_end  # Its `next` may lead to one that is half made.
        if (
            self.mem_buffer + offset != at + OBJECT_BYTES
            or offset + size > self.mem_size
            or not (is_last or following == end)
        ):
            raise PeekError(f"the list of objects is broken at {at:#x}")
        return PoolObject(kind, at + OBJECT_BYTES, size), 0 if is_last else following

    @property
    def used(self) -> int:
        if not self.objects_end:
            return 0
        last, _ = self._object(self.objects_end)
        return last.address + last.size - self.mem_buffer

    def objects(self) -> Iterator[PoolObject]:
        at = self.objects_begin
        for _ in range(MAX_OBJECTS):
            if not at:
                return
            found, at = self._object(at)
            yield found
        raise PeekError(f"the context has more than the limit of {MAX_OBJECTS} objects")


def graphs_beside(target: Target, tensor: int) -> Iterator[int]:
    """The graphs in a tensor's pool. The header before each object has its offset in the pool."""
    try:
        at = pool = tensor - _OBJECT.unpack(target.read(tensor - OBJECT_BYTES, _OBJECT.size))[0]
        for _ in range(MAX_OBJECTS):
            offset, _, following, kind = _OBJECT.unpack(target.read(at, _OBJECT.size))
            if pool + offset != at + OBJECT_BYTES:
                return
            if kind == GRAPH:
                yield pool + offset
            if following <= at:
                return
            at = following
    except UnreadableError:
        return


def _is_freed(target: Target, address: int, mem_size: int) -> bool:
    """ggml_free clears nothing, so this goes by what free() leaves behind."""
    section = section_at(target, address)
    if section and section.name == ".bss":
        # Until October 2024 contexts were slots in a static array, each after a `used` flag.
        return target.read(address - 8, 1) == b"\0"
    return mem_size == address >> 12  # glibc's mark for the end of a free list


def read_context(target: Target, address: int) -> Context:
    raw = target.read(address, _CONTEXT.size)
    mem_size, mem_buffer, owned, no_alloc, n_objects, begin, end = _CONTEXT.unpack(raw)
    if (
        max(owned, no_alloc) > 1
        or not 0 <= n_objects <= mem_size // OBJECT_BYTES
        or begin not in (0, mem_buffer)
        or bool(begin) != bool(end)
        or _is_freed(target, address, mem_size)
        or not is_mapped(target, mem_buffer)
        or not is_mapped(target, mem_buffer + mem_size - 1)
    ):
        raise PeekError("freed, or not a ggml_context")
    return Context(target, address, mem_size, mem_buffer, bool(no_alloc), n_objects, begin, end)
