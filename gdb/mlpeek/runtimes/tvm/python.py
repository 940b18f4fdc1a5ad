"""The object behind a Python-side TVM object."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from mlpeek.errors import UnreadableError
from mlpeek.target.memory import c_string, word
from mlpeek.target.protocol import Target

# Offsets in CPython's PyObject and PyTypeObject, and of the first field after the former.
_TYPE, _TYPE_NAME, _BASE_TYPE, _HANDLE = 8, 24, 256, 16
_MAX_BASES = 32


def held_word(target: Target, address: int, holders: Collection[str]) -> int | None:
    """None unless the address is a `PyObject *` of one of these classes or of a subclass."""
    with suppress(UnreadableError):
        type_ = word(target, address + _TYPE)
        for _ in range(_MAX_BASES):
            if c_string(target, word(target, type_ + _TYPE_NAME)) in holders:
                return word(target, address + _HANDLE)
            type_ = word(target, type_ + _BASE_TYPE)
    return None
