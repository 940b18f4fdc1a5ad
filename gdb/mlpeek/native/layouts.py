"""Type layouts from an object's DWARF."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64
from typing import Any

from mlpeek.native.library import call

KINDS = tuple("other struct enum typedef pointer array signed unsigned float bool".split())
_MEMBER, _BASE, _ARGUMENT, _ENUMERATOR = range(4)

# One type, as a layout table stores it. docs/layouts.md has the keys.
Record = dict[str, Any]


class _Part(ctypes.Structure):
    _fields_ = (
        ("role", c_int),
        ("name", c_char_p),
        ("type", c_char_p),
        ("value", c_int64),
        ("bits", c_int64),
    )


class _Type(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("size", c_uint64),
        ("target", c_char_p),
        ("parts", POINTER(_Part)),
        ("part_count", c_size_t),
    )


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _record(type_: _Type, rename: Callable[[str], str]) -> Record:
    record: Record = {"kind": KINDS[type_.kind], "size": type_.size}
    if type_.target:
        record["target"] = rename(_text(type_.target))
    for part in type_.parts[: type_.part_count]:
        if part.role == _ENUMERATOR:
            record.setdefault("enumerators", {})[_text(part.name)] = part.value
        elif part.role == _ARGUMENT:
            record.setdefault("arguments", []).append(rename(_text(part.type)))
        else:
            member = [_text(part.name), rename(_text(part.type)), part.value // 8]
            bit_field = [part.value % 8, part.bits] if part.bits else []
            record.setdefault("members", []).append(member + bit_field)
    return record


def read_layouts(
    path: str, is_wanted: Callable[[str], bool], rename: Callable[[str], str]
) -> dict[str, Record]:
    """The wanted types and those that they refer to."""
    records: dict[str, Record] = {}

    def ask(name: bytes, yes: Any) -> None:
        yes[0] = is_wanted(_text(name))

    def found(type_: Any) -> None:
        records[rename(_text(type_.contents.name))] = _record(type_.contents, rename)

    call(
        "layouts_read",
        os.fsencode(path),
        ctypes.CFUNCTYPE(None, c_char_p, POINTER(c_bool))(ask),
        ctypes.CFUNCTYPE(None, POINTER(_Type))(found),
        invalid="it is not a whole ELF file, or its DWARF is corrupt",
    )
    return records
