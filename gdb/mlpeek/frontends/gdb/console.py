"""What commands write to gdb's console: reports, progress and one-line errors."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import gdb

from mlpeek import progress
from mlpeek.commands.command import Screen
from mlpeek.errors import PeekError

_ALARMING = re.compile(r'"(?:\\.|[^"\\])*"|((?:NaN|[-+]Inf)=\d+|-?\b(?:nan|inf)\b(?=[],]))')
_QUIET_SECONDS = 0.5
_USUAL_COLUMNS = 80


def _is_terminal() -> bool:
    return os.isatty(1) and os.environ.get("TERM") != "dumb"


def _is_styled() -> bool:
    return _is_terminal() and bool(gdb.parameter("style enabled"))


def screen() -> Screen:
    width = gdb.parameter("width")
    return Screen(width if isinstance(width, int) and width else _USUAL_COLUMNS, _is_styled())


def write(text: str, *, from_tty: bool) -> None:
    if from_tty and _is_styled():
        text = _ALARMING.sub(lambda m: f"\033[31m{m[1]}\033[m" if m[1] else m[0], text)
    gdb.write(text)


def announce(text: str) -> None:
    """For text that comes while the program runs, which the pager must not hold up."""
    is_paged = gdb.parameter("pagination") and gdb.parameter("height")
    with gdb.with_parameter("pagination", False) if is_paged else nullcontext():
        write(text, from_tty=True)
    gdb.flush()


def reason(error: Exception) -> str:
    is_expected = isinstance(error, (PeekError, gdb.error, OSError))
    return str(error) if is_expected else f"mlpeek failed: {error!r}"


@contextmanager
def one_line_errors() -> Iterator[None]:
    """gdb shows any other exception as a Python error."""
    try:
        yield
    except (PeekError, gdb.error, OSError) as error:
        raise gdb.GdbError(str(error)) from None


@contextmanager
def showing_progress(label: str) -> Iterator[None]:
    """Rewrites one line on a terminal; elsewhere adds a line every two seconds."""
    in_place = _is_terminal()
    due = time.monotonic() + _QUIET_SECONDS
    width = 0

    def show(fraction: float) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if in_place else 2)
            line = f"{label}: {fraction:4.0%} (Ctrl-C stops it)"
            width = len(line)
            gdb.write(f"\r{line}" if in_place else f"{line}\n", gdb.STDERR)
            gdb.flush(gdb.STDERR)

    try:
        with progress.listening(show):
            yield
    finally:
        if width and in_place:
            gdb.write(f"\r{' ' * width}\r", gdb.STDERR)
