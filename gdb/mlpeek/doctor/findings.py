"""What the doctor says, and the quoting that keeps a file's text harmless in it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from mlpeek.text import escaped, quoted

GDB = "(gdb) "
SHELL = "$ "


class Fix(NamedTuple):
    advice: str
    commands: tuple[str, ...] = ()  # each after its prompt, GDB or SHELL


class Finding(NamedTuple):
    cause: str
    evidence: str
    fix: Fix


def shell_word(text: str) -> str:
    if text.isascii() and text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"


def shell(*words: str) -> str:
    return SHELL + " ".join(map(shell_word, words))


def gdb_word(text: str) -> str:
    """For a command that splits its arguments at spaces."""
    return text if shell_word(text) == text else quoted(text)


def gdb_setting(name: str, value: str) -> str:
    """For one that takes the rest of the line as it is."""
    return f"{GDB}set {name} {escaped(value)}"


def share(part: int, whole: int, noun: str) -> str:
    if part == whole:
        return f"its one {noun}" if whole == 1 else f"all {whole} {noun}s"
    return f"{part} of {whole} {noun}s"


def examples(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:2])) + (" and more" if len(names) > 2 else "")
