"""A PackedFunc does not know its name, but the global registry does."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.legacy.containers import words
from mlpeek.runtimes.tvm.legacy.table import type_table
from mlpeek.runtimes.tvm.objects import Heap, Object
from mlpeek.runtimes.tvm.statics import static_pointers

_MAX_FUNCTIONS = 2**17
_SOME_FUNCTIONS = 20


def _name(heap: Heap, address: int, size: int) -> object:
    if size == 8 and isinstance(text := heap.reference(words(heap, address, 1)[0]), str):
        return text
    return type_table(heap.target).string_at(heap.read, address)


def _names(heap: Heap, manager: int, name_size: int) -> dict[int, str]:
    """It is a std::unordered_map from a name to an entry that has the name and the function."""
    _, buckets, node, count = words(heap, manager, 4)
    names: dict[int, str] = {}
    for _ in range(count if _SOME_FUNCTIONS <= count <= min(buckets, _MAX_FUNCTIONS) else 0):
        entry = words(heap, node + 8 + name_size, 1)[0]
        name, function = _name(heap, entry, name_size), words(heap, entry + name_size, 1)[0]
        if not names:
            first = heap.reference(function)
            if not isinstance(first, Object) or name != _name(heap, node + 8, name_size):
                break
        names.setdefault(function, str(name))
        node = words(heap, node, 1)[0]
    return names


def function_names(heap: Heap) -> dict[int, str]:
    """A name is a runtime::String, or in earlier releases a std::string."""
    table = type_table(heap.target)
    pointers = static_pointers(heap.target, table.module)
    for registry in [table.registry] if table.registry else product(pointers, (8, 32)):
        with suppress(PeekError):
            if names := _names(heap, *registry):
                table.registry = registry
                return names
    return {}
