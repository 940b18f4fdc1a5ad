"""The table of type keys, and that of VisitAttrs functions. Both are found by their contents."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable
from contextlib import suppress

from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.native.memory import WordRule
from mlpeek.runtimes.tvm.statics import modules_with, static_matches
from mlpeek.target.constants import find_bytes, literal_sections
from mlpeek.target.memory import is_code, word, words
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.values import std_string
from mlpeek.text import escaped

_ROOT = "runtime.Object"
_MAX_TYPES = 2**20
_MAX_DEPTH = 256
_NAME = 24  # its offset in a TypeInfo, where a hash follows it
_VECTORS = 5  # in ReflectionVTable, all of one length; the first has VisitAttrs
_SOME_TYPES = 10  # Even the runtime library alone has this many.


def _vector(item_size: int) -> tuple[WordRule, ...]:
    return (
        WordRule(1, 0, _SOME_TYPES * item_size, _MAX_TYPES * item_size),
        WordRule(2, 1, 0, _MAX_TYPES * item_size),
        WordRule(0, -1, 2**16, 2**56),
    )


class Table:
    def __init__(self, target: Target, module: str, vector: int, string_words: int) -> None:
        self.target, self.module, self.string_words = target, module, string_words
        self._vector, self._entry_size = vector, _NAME + 8 * string_words + 8
        self._lineages: dict[int, tuple[str, ...]] = {}
        self._reflection: int | None = None
        self.registry: tuple[int, int] | None = None  # of functions, once it has been found

    def string_at(self, read: Callable[[int, int], bytes], address: int) -> str:
        """A std::string, in the layout that this library was built with."""
        own = struct.unpack(f"<{self.string_words}Q", read(address, 8 * self.string_words))
        return std_string(read, address, own)

    def count(self) -> int:
        """The vector moves as classes are registered."""
        start, end = words(self.target, self._vector, 2)
        return min((end - start) // self._entry_size, _MAX_TYPES)

    def entry(self, index: int) -> tuple[str, int]:
        """The key, which is empty for a slot that is only reserved, and the parent's index."""
        at = word(self.target, self._vector) + index * self._entry_size
        own, parent = struct.unpack("<II", self.target.read(at, 8))
        return escaped(self.string_at(self.target.read, at + _NAME)) if own == index else "", parent

    def lineage(self, index: int) -> tuple[str, ...]:
        """Empty if there is no such class."""
        chain: list[str] = []
        at = index
        while at not in self._lineages and at < self.count() and len(chain) < _MAX_DEPTH:
            key, parent = self.entry(at)
            if not key:
                break
            chain.append(key)
            if at == 0:
                return self._lineages.setdefault(index, tuple(chain))
            at = parent
        if at not in self._lineages:
            return ()
        return self._lineages.setdefault(index, (*chain, *self._lineages[at]))

    def _is_reflection(self, address: int) -> bool:
        bounds = words(self.target, address, 3 * _VECTORS)
        sizes = {end - start for start, end in zip(bounds[::3], bounds[1::3])}
        if len(sizes) > 1 or sizes.pop() > 8 * self.count():
            return False
        functions = set(words(self.target, bounds[0], (bounds[1] - bounds[0]) // 8)) - {0}
        return bool(functions) and all(is_code(self.target, each) for each in functions)

    def visit_attrs(self, index: int) -> int:
        """The function that shows a class's fields to a visitor; 0 if it has none."""
        if not self._reflection:
            for address in static_matches(self.target, self.module, _vector(8)):
                with suppress(PeekError):
                    if self._is_reflection(address):
                        self._reflection = address
                        break
        start, end = words(self.target, self._reflection, 2) if self._reflection else (0, 0)
        return word(self.target, start + 8 * index) if 8 * index < end - start else 0

    @functools.cached_property
    def maps_have_markers(self) -> bool:
        """TVM_LOG_DEBUG, which USE_RELAY_DEBUG sets, adds a member to each Map, and this check."""
        sections = literal_sections(self.target, self.module)
        return any(find_bytes(self.target, sections, b"Concurrent modification of the Map"))


@per_target
def type_table(target: Target) -> Table:
    tables = []
    for module in modules_with(target, "libtvm.", "TVMObjectGetTypeIndex"):
        for address in static_matches(target, module, _vector(40)):
            for string_words in (4, 1):
                with suppress(PeekError):
                    table = Table(target, module, address, string_words)
                    tables += [table] * (table.entry(0) == (_ROOT, 0))
    if len(tables) > 1:
        raise PeekError(
            "several copies of TVM are loaded, and an object does not say which made it"
        )
    if not tables:
        raise NotLoadedError("TVM is not loaded, or has not yet made its table of types")
    return tables[0]
