"""The loaded copies of XGBoost, their classes, and the layouts that fit each."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.target.constants import find_bytes, literal_sections
from mlpeek.target.layouts import LOADED, find_type
from mlpeek.target.memory import rtti_name, section_at, word
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.tables import Table, parse_table
from mlpeek.target.types import Type
from mlpeek.target.values import Context, Value
from mlpeek.text import escaped

HOST_VECTOR = "xgboost::HostDeviceVectorImpl<float>"  # Its layout is that of every item type.

_TABLES = os.path.normpath(os.path.join(__file__, "../../../../layouts"))
_FIX = "build it with -g, or give `ml layouts` an object that has its types"
# The type name of a parameter that is a string gives away the kind of std::string.
_STRING_PARAMETER = b"N4dmlc9parameter10FieldEntryI"
_STORE = re.compile(r"movl +\$(0x\w+),\(%(\w+)\)")


class NoLayoutError(PeekError):
    pass


@functools.cache
def _shipped(release: str) -> Table | None:
    try:
        with open(os.path.join(_TABLES, f"xgboost-{release}.json"), "rb") as file:
            return parse_table(file.read())
    except FileNotFoundError:
        return None


@per_target
def modules(target: Target) -> dict[str, int]:
    """The path of each copy, and the address of its XGBoostVersion."""
    entries = target.function_addresses("XGBoostVersion")
    return {section.module: at for at in entries if (section := section_at(target, at))}


def _release(target: Target, version_function: int) -> str | None:
    """File names mislead: Debian's 1.7.4 is libxgboost.so.1.6.0. The function only stores."""
    stores = []
    for _, text in target.disassemble(version_function, 32):
        if match := _STORE.search(text):
            stores.append((match[2], int(match[1], 16)))
        if re.match(r"(rep\w* )?ret", text) and len(stores) >= 3:
            break
    by_argument = dict(stores)
    if {"rdi", "rsi"} <= by_argument.keys():
        return f"{by_argument['rdi']}.{by_argument['rsi']}"
    return f"{stores[0][1]}.{stores[1][1]}" if len(stores) == 3 else None


class Library:
    """With debug information, nothing needs to know more about it than that."""

    def __init__(self, target: Target, likely_module: str | None) -> None:
        self.target, self._likely_module = target, likely_module
        self.context = Context(target, functools.cache(self._find))

    @functools.cached_property
    def _copy(self) -> tuple[str, int | None]:
        """Its module and its XGBoostVersion. Looking for every copy is far slower than for one."""
        first = self.target.data_symbol("XGBoostVersion")
        section = section_at(self.target, first or 0)
        if section and section.name == ".text" and self._likely_module in (section.module, None):
            return section.module, first
        copies = modules(self.target)
        module = self._likely_module if self._likely_module in copies else next(iter(copies), "")
        return module or "", copies.get(module or "")

    @property
    def module(self) -> str:
        return self._copy[0]

    @functools.cached_property
    def release(self) -> str | None:
        return _release(self.target, self._copy[1]) if self._copy[1] else None

    @functools.cached_property
    def _table(self) -> Table | None:
        return _shipped(self.release) if self.release else None

    @functools.cached_property
    def _is_cuda(self) -> bool:
        return (".nv_fatbin", self.module) in (each[2:] for each in self.target.sections())

    def _has_literal(self, text: bytes) -> bool:
        return any(find_bytes(self.target, literal_sections(self.target, self.module), text))

    @functools.cached_property
    def _variant(self) -> str:
        tables = filter(None, [self._table, *LOADED.values()])
        has_old_strings = any("old-abi" in table.variants for table in tables) and (
            self._has_literal(_STRING_PARAMETER + b"SsEE")
        )
        return " ".join(["cuda"] * self._is_cuda + ["old-abi"] * has_old_strings)

    def _find(self, name: str) -> Type:
        if found := self.target.type(name):
            return found
        found = find_type(self.target, name, self._variant)
        if name == HOST_VECTOR and self._is_cuda and not (found and "gpu_access_" in found.fields):
            # Every release has the same one, and no object that g++ compiles has it.
            any_table = _shipped("3.2")
            found = any_table.type(name, "cuda") if any_table else None
        if not found and self._table:
            found = self._table.type(name, self._variant)
        if found and found.kind != "incomplete":
            return found
        if self._table:
            raise PeekError(f"the layout of {escaped(name)} is unknown; {_FIX}")
        release = f"XGBoost {self.release}" if self.release else "this XGBoost"
        raise NoLayoutError(
            f"{release} has no debug information, and mlpeek no table for it; {_FIX}"
        )

    def value(self, type_name: str, address: int) -> Value:
        return Value(self.context, self.context.find(type_name), address)

    @contextmanager
    def checking(self, type_name: str) -> Iterator[None]:
        """For invariants. A table may be what is at fault if one fails."""
        self.context.find(type_name)
        try:
            yield
        except PeekError as error:
            if self.target.type(type_name):
                raise PeekError(f"{error}: it is damaged or half built") from None
            if self._has_literal(_STRING_PARAMETER + b"NSt3__1"):
                raise PeekError("it is built on libc++, and mlpeek reads only libstdc++") from None
            table = "the loaded" if find_type(self.target, type_name) else f"{self.release}'s"
            raise PeekError(
                f"{error}: it is damaged, or {table} layouts do not fit this library; {_FIX}"
            ) from None


@per_target
def _library_in(target: Target, module: str | None) -> Library:
    return Library(target, module)


def require_loaded(target: Target) -> None:
    if not modules(target):
        raise NotLoadedError("XGBoost is not loaded")


def any_library(target: Target) -> Library:
    """For an object that does not say which copy it belongs to."""
    return _library_in(target, None)


def library_of(target: Target, address: int) -> Library:
    """Of a polymorphic object."""
    section = section_at(target, word(target, address))
    return _library_in(target, section.module if section else None)


def mangled(class_name: str) -> str:
    return "N" + "".join(f"{len(part)}{part}" for part in class_name.split("::")) + "E"


def class_at(target: Target, address: int) -> str:
    """The class of a polymorphic object, with a template's arguments left mangled; else empty."""
    rest, parts = (rtti_name(target, address) or "").removeprefix("N"), []
    while match := re.match(r"\d+", rest):
        end = match.end() + int(match[0])
        parts.append(rest[match.end() : end])
        rest = rest[end:]
    return "::".join(parts) + f"<{rest[1:]}" * rest.startswith("I")


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise PeekError(otherwise)
