"""Each copy of ggml in the target, and the names of its types and ops.

Ids change between releases and forks, so they are looked up in the target's own tables. Those are
found by their contents, which works the same with symbols, stripped, or linked statically.
"""

from __future__ import annotations

import functools
import re
import struct
from typing import NamedTuple

from mlpeek.errors import NotLoadedError, UnreadableError
from mlpeek.target.constants import find_bytes, literal_sections, table_sections
from mlpeek.target.memory import c_string, section_at, word, words
from mlpeek.target.protocol import Target, per_target

_MAX_ID = 1024
_MAX_ROW_WORDS = 32

# How each table of names starts. Tables can lie back to back, so each also ends another.
_OPS, _UNARY_OPS, _GLU_OPS = ("NONE", "DUP"), ("ABS", "SGN"), ("REGLU", "GEGLU")


class TypeTraits(NamedTuple):
    name: str
    block_size: int
    block_bytes: int


class Library:
    def __init__(self, target: Target, module: str, table: int, row_words: int, bytes_word: int):
        self.target = target
        self.module = module
        self.row_bytes = 8 * row_words
        self._table = table
        self._bytes_word = bytes_word
        self._types: dict[int, TypeTraits | None] = {}

    def type_traits(self, type_id: int) -> TypeTraits | None:
        if type_id not in self._types:
            self._types[type_id] = self._read_type(type_id) if 0 <= type_id < _MAX_ID else None
        return self._types[type_id]

    def _read_type(self, type_id: int) -> TypeTraits | None:
        try:
            row = words(self.target, self._table + type_id * self.row_bytes, 4)
        except UnreadableError:
            return None
        name, block_size, block_bytes = self._literal(row[0]), row[1], row[self._bytes_word]
        if name and 0 < block_size <= 4096 and 0 < block_bytes <= 65536:
            return TypeTraits(name, block_size, block_bytes)
        return None

    def _literal(self, address: int) -> str | None:
        section = section_at(self.target, address)
        return c_string(self.target, address) if section and section.name == ".rodata" else None

    def _names(self, first_two: tuple[str, str]) -> list[str]:
        literals = literal_sections(self.target, self.module)
        tables = table_sections(self.target, self.module)
        for literal in find_bytes(self.target, literals, first_two[1].encode() + b"\0"):
            for second in find_bytes(self.target, tables, struct.pack("<Q", literal)):
                if self._literal(word(self.target, second - 8)) == first_two[0]:
                    return self._read_names(second - 8)
        return []

    def _read_names(self, table: int) -> list[str]:
        names: list[str] = []
        while len(names) < _MAX_ID:
            name = self._literal(word(self.target, table + 8 * len(names))) or ""
            if not re.fullmatch(r"[A-Z]\w*", name, re.ASCII):
                break
            names.append(name)
            if len(names) > 2 and tuple(names[-2:]) in (_OPS, _UNARY_OPS, _GLU_OPS):
                return names[:-2]
        return names

    @functools.cached_property
    def ops(self) -> list[str]:
        return self._names(_OPS)

    @functools.cached_property
    def variants(self) -> dict[str, list[str]]:
        """The ops whose first parameter says which function they are."""
        return {"UNARY": self._names(_UNARY_OPS), "GLU": self._names(_GLU_OPS)}


def _find_library(target: Target, module: str) -> Library | None:
    """The type table opens with ("f32", 1, 4) and ("f16", 1, 2); newer rows add a 0 after 1."""
    for bytes_word, sizes in ((3, (1, 0, 4)), (2, (1, 4))):
        needle = struct.pack(f"<{len(sizes)}Q", *sizes)
        for hit in find_bytes(target, table_sections(target, module), needle):
            if hit % 8 or c_string(target, word(target, hit - 8)) != "f32":
                continue
            for row_words in range(bytes_word + 1, _MAX_ROW_WORDS):
                library = Library(target, module, hit - 8, row_words, bytes_word)
                if library.type_traits(1) == ("f16", 1, 2):
                    return library
    return None


@per_target
def find_libraries(target: Target) -> list[Library]:
    modules = sorted({section.module for section in target.sections()})
    # Searching every library of a remote process would take seconds.
    named = [module for module in modules if "ggml" in module.rpartition("/")[2]]
    for candidates in (named, modules) if target.kind == "remote" else (modules,):
        if found := list(filter(None, (_find_library(target, module) for module in candidates))):
            return found
    return []


def libraries(target: Target) -> list[Library]:
    if found := find_libraries(target):
        return found
    raise NotLoadedError("ggml is not loaded: no library of the program has its table of types")
