"""What an ELF file says about its debug information."""

from __future__ import annotations

import ctypes
import enum
import os
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char, c_char_p, c_uint16, c_uint32, c_uint64
from typing import Any, NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.library import call
from mlpeek.text import quoted

# enum mlpeek_file_fault
_FAULTS = ("is not a regular file", "is not an ELF file", "is cut short", "has corrupt DWARF")


class Elf(NamedTuple):
    """struct mlpeek_elf. What the file lacks is empty, and ids are in hexadecimal."""

    type: int
    machine: int
    has_dwarf: bool
    has_zstd: bool
    has_symbols: bool
    has_file_symbols: bool
    has_debug_sup: bool
    debug_link_crc: int
    debug_link: str
    build_id: str
    supplement: str
    supplement_id: str
    soname: str
    rpath: str
    runpath: str
    needed: tuple[str, ...]


class Trait(enum.IntFlag):
    TYPES = 1
    DECLARED_LINES = 2
    CALL_SITES = 4
    ALL_CALLS = 8
    LOCATION_LISTS = 16


class Unit(NamedTuple):
    name: str
    directory: str
    producer: str
    dwo_name: str
    dwo_id: int
    traits: int
    version: int
    is_assembly: bool


class Coverage(NamedTuple):
    functions: int
    uncovered: int
    example: str
    example_file: str


class Survey(NamedTuple):
    units: list[Unit]
    sources: dict[str, bytes]  # each path, to its MD5 if that is known
    coverage: Coverage


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))


class _Elf(ctypes.Structure):
    _fields_ = (
        ("type", c_uint16),
        ("machine", c_uint16),
        *((name, c_bool) for name in Elf._fields if name.startswith("has_")),
        ("debug_link_crc", c_uint32),
        ("debug_link", c_char_p),
        ("build_id", _Bytes),
        ("supplement", c_char_p),
        ("supplement_id", _Bytes),
        *((name, c_char_p) for name in ("soname", "rpath", "runpath")),
    )


class _Unit(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("name", "directory", "producer", "dwo_name")),
        ("dwo_id", c_uint64),
        ("traits", c_uint32),
        ("version", c_uint16),
        ("is_assembly", c_bool),
    )


_OnUnit = CFUNCTYPE(None, POINTER(_Unit))
_OnSource = CFUNCTYPE(None, c_char_p, ctypes.c_void_p)


class _Survey(ctypes.Structure):
    _fields_ = (
        ("is_split", c_bool),
        ("supplement", c_char_p),
        ("unit", _OnUnit),
        ("source", _OnSource),
    )


class _Coverage(ctypes.Structure):
    _fields_ = (
        ("functions", c_uint64),
        ("uncovered", c_uint64),
        ("example", c_char * 256),
        ("example_file", c_char * 256),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, _Bytes):
        return ctypes.string_at(value.data, value.size).hex() if value.size else ""
    return value if isinstance(value, int) else os.fsdecode(value or b"")


def _copied(struct: ctypes.Structure) -> dict[str, Any]:
    return {field[0]: _plain(getattr(struct, field[0])) for field in struct._fields_}


def _read(name: str, path: str, *arguments: object) -> None:
    try:
        call(name, os.fsencode(path), *arguments, invalid=[f"{quoted(path)} {f}" for f in _FAULTS])
    except OSError as error:
        raise PeekError(f"cannot open {quoted(path)}: {error.strerror}") from None


def describe(path: str) -> Elf:
    needed: list[str] = []
    facts: dict[str, Any] = {}
    _read(
        "elf_describe",
        path,
        CFUNCTYPE(None, c_char_p)(lambda name: needed.append(os.fsdecode(name))),
        CFUNCTYPE(None, POINTER(_Elf))(lambda elf: facts.update(_copied(elf.contents))),
    )
    return Elf(**facts, needed=tuple(needed))


def describe_if_elf(path: str) -> Elf | None:
    try:
        return describe(path)
    except PeekError:
        return None


def file_crc(path: str) -> int:
    crc = c_uint32()
    _read("file_crc", path, ctypes.byref(crc))
    return crc.value


def survey(path: str, *, supplement: str = "", is_split: bool = False) -> Survey:
    units: list[Unit] = []
    sources: dict[str, bytes] = {}

    def add_source(name: bytes, md5: int | None) -> None:
        sources[os.fsdecode(name)] = ctypes.string_at(md5, 16) if md5 else b""

    request = _Survey(
        is_split,
        os.fsencode(supplement) or None,
        _OnUnit(lambda unit: units.append(Unit(**_copied(unit.contents)))),
        _OnSource(add_source),
    )
    coverage = _Coverage()
    _read("dwarf_survey", path, ctypes.byref(request), ctypes.byref(coverage))
    return Survey(units, sources, Coverage(**_copied(coverage)))
