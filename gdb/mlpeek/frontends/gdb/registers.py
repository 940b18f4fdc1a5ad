"""Calling conventions."""

from __future__ import annotations

from typing import NamedTuple

import gdb

from mlpeek.errors import PeekError


class Convention(NamedTuple):
    arguments: tuple[str, ...]
    result: str
    link: str | None  # holds the return address at entry; None if that is on the stack
    preserved: tuple[str, ...]


_CONVENTIONS = {
    "i386:x86-64": Convention(
        ("rdi", "rsi", "rdx", "rcx", "r8", "r9"),
        "rax",
        None,
        ("rbx", "rbp", "r12", "r13", "r14", "r15"),
    ),
    "aarch64": Convention(
        tuple(f"x{n}" for n in range(6)), "x0", "x30", tuple(f"x{n}" for n in range(19, 29))
    ),
}


def convention() -> Convention:
    name = gdb.selected_inferior().architecture().name().removesuffix(":intel")
    if name not in _CONVENTIONS:
        raise PeekError(f"mlpeek cannot follow calls on {name}")
    return _CONVENTIONS[name]


def register_value(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % 2**64
