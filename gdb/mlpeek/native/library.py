"""Loads libmlpeek.so, and turns its errors into exceptions."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from typing import Any

from mlpeek.errors import PeekError, UnreadableError

ABI = 3  # MLPEEK_ABI in include/mlpeek/base.h

_CHECKOUT = os.path.normpath(os.path.join(__file__, "../../../.."))
_OK, _UNREADABLE, _INVALID, _TOO_LARGE, _CANCELLED, _SYSTEM = range(6)


class _Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("detail", ctypes.c_uint64))


@functools.cache
def load() -> ctypes.CDLL:
    path = os.path.join(_CHECKOUT, "build", "libmlpeek.so")
    fix = f"run `make` in {_CHECKOUT}"
    try:
        library = ctypes.CDLL(path)
        built_for = library.mlpeek_abi()
    except (OSError, AttributeError) as error:
        raise PeekError(f"cannot load the C library ({error}); {fix}") from None
    if built_for != ABI:
        raise PeekError(f"{path} is from another version of mlpeek; {fix} and restart gdb")
    return library


@functools.cache
def function(name: str, result: Any = _Error) -> Any:
    """A function of the library. Arguments wider than a C int must be ctypes objects."""
    found = load()[f"mlpeek_{name}"]
    found.restype = result
    return found


def call(name: str, *arguments: object, invalid: str) -> None:
    """Calls a function that returns mlpeek_error. `invalid` is the reason for MLPEEK_INVALID."""
    # ctypes would print and drop what a callback raises, which is how Ctrl-C arrives.
    raised: list[BaseException | None] = []
    usual_hook = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: raised.append(unraisable.exc_value)
    try:
        error = function(name)(*arguments)
    finally:
        sys.unraisablehook = usual_hook

    if raised and raised[0]:
        raise raised[0]
    if error.code == _UNREADABLE:
        raise UnreadableError(error.detail)
    if error.code == _TOO_LARGE:
        raise PeekError(f"that is over the limit of {error.detail} values")
    if error.code == _SYSTEM:
        raise OSError(error.detail, os.strerror(error.detail))
    if error.code != _OK:
        raise PeekError(invalid)


def instruction_sets() -> list[str]:
    """Those that this CPU can run, slowest first."""
    names: list[str] = []
    while name := function("isa_name", ctypes.c_char_p)(len(names)):
        names.append(name.decode())
    return names


def select_instruction_set(name: str) -> None:
    if not function("isa_select", ctypes.c_bool)(name.encode()):
        raise PeekError(f"this CPU cannot run {name}")
