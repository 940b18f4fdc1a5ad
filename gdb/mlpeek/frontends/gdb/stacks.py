"""Threads' stacks, from gdb."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import gdb

from mlpeek.frontends.gdb.registers import convention, register_value
from mlpeek.target.protocol import Frame, Stack

_MAX_FRAMES = 48

# Switching threads frees gdb's frames, which it may be using while it prints or tests a condition.
_may_switch = [False]


@contextmanager
def switching(*, allowed: bool) -> Iterator[None]:
    _may_switch.append(allowed)
    try:
        yield
    finally:
        _may_switch.pop()


def _known_values(frame: gdb.Frame, names: tuple[str, ...]) -> Iterator[int]:
    for name in names:
        with suppress(gdb.error):
            yield register_value(frame, name)


def own_frames() -> list[Frame]:
    """Of the selected thread."""
    frames: list[Frame] = []
    with suppress(gdb.error):  # A damaged stack ends early.
        frame: gdb.Frame | None = gdb.newest_frame()
        calls = convention()
        while frame and len(frames) < _MAX_FRAMES:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                names = calls.preserved if frames else calls.arguments[:3] + calls.preserved
                values = tuple(_known_values(frame, names))
                frames.append(
                    Frame(int(frame.pc()), frame.name() or "", register_value(frame, "sp"), values)
                )
            frame = frame.older()
    return frames


def read_stacks(inferior: gdb.Inferior) -> list[Stack]:
    selected = gdb.selected_thread()
    if not selected or not selected.is_stopped():
        return []
    found = [Stack(selected.global_num, own_frames())]
    others = [thread for thread in inferior.threads() if thread != selected and thread.is_stopped()]
    if others and _may_switch[-1]:
        # gdb warns as it first reads a core's registers, which must not end up in a report.
        gdb.execute("thread apply all -s output $sp", to_string=True)
        frame = gdb.selected_frame()
        try:
            for thread in others:
                thread.switch()
                found.append(Stack(thread.global_num, own_frames()))
        finally:
            selected.switch()
            frame.select()
    return found
