"""Loads libmlpeek.so, and turns its errors into exceptions."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

from mlpeek.errors import PeekError, UnreadableError

ABI = 4  # MLPEEK_ABI in include/mlpeek/base.h

_CHECKOUT = os.path.normpath(os.path.join(__file__, "../../../.."))
_NEW_NAMESPACE = -1  # LM_ID_NEWLM
_OK, _UNREADABLE, _INVALID, _TOO_LARGE, _CANCELLED, _SYSTEM = range(6)


class _Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("detail", ctypes.c_uint64))


_dlmopen = ctypes.CFUNCTYPE(c_void_p, ctypes.c_long, c_char_p, c_int)(("dlmopen", ctypes.pythonapi))
_dlsym = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p)(("dlsym", ctypes.pythonapi))
_dlerror = ctypes.CFUNCTYPE(c_char_p)(("dlerror", ctypes.pythonapi))


def _bound(library: int, name: str, result: Any) -> Any:
    address = _dlsym(library, f"mlpeek_{name}".encode())
    return address and ctypes.CFUNCTYPE(result)(address)


@functools.cache
def load() -> int:
    """Into a namespace of its own, since gdb may hold libdw, whose names are also libdwarf's.

    RTLD_DEEPBIND would mix two allocators in a gdb that was started with jemalloc preloaded.
    """
    path = os.path.join(_CHECKOUT, "build", "libmlpeek.so")
    fix = f"run `make` in {_CHECKOUT}"
    library: int | None = _dlmopen(_NEW_NAMESPACE, os.fsencode(path), os.RTLD_NOW)
    if not library:
        raise PeekError(f"cannot load the C library ({os.fsdecode(_dlerror() or b'')}); {fix}")
    abi = _bound(library, "abi", c_int)
    if not abi or abi() != ABI:
        raise PeekError(f"{path} is from another version of mlpeek; {fix} and restart gdb")
    return library


@functools.cache
def function(name: str, result: Any = _Error) -> Any:
    """A function of the library. Arguments wider than a C int must be ctypes objects."""
    return _bound(load(), name, result)


def call(name: str, *arguments: object, invalid: str | list[str]) -> None:
    """Calls a function that returns mlpeek_error.

    `invalid` is the reason for MLPEEK_INVALID, or a reason for each value of its detail.
    """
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
        raise PeekError(invalid if isinstance(invalid, str) else invalid[error.detail])


def text_from(make: Callable[[object], None]) -> str:
    """`make` passes its argument to a function whose result is text."""
    text = ctypes.c_char_p()
    try:
        make(ctypes.byref(text))
        return (text.value or b"").decode()
    finally:
        function("text_free", None)(text)


def instruction_sets() -> list[str]:
    """Those that this CPU can run, slowest first."""
    names: list[str] = []
    while name := function("isa_name", ctypes.c_char_p)(len(names)):
        names.append(name.decode())
    return names


def select_instruction_set(name: str) -> None:
    if not function("isa_select", ctypes.c_bool)(name.encode()):
        raise PeekError(f"this CPU cannot run {name}")
