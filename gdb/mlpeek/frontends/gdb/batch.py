"""The halves of `mlpeek run` and `mlpeek core` that run inside gdb."""

from __future__ import annotations

import os
from collections.abc import Callable

import gdb

from mlpeek.commands.arguments import name_filter
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console
from mlpeek.frontends.gdb.session import SESSION
from mlpeek.frontends.gdb.target import output_of
from mlpeek.frontends.shell import FAILED, FOUND
from mlpeek.text import escaped
from mlpeek.watch.catches import NanCatch
from mlpeek.watch.watch import Scope

_SETUP = (
    "set startup-with-shell off",
    "set disable-randomization off",
    "handle all nostop noprint pass",
    "handle SIGINT nostop noprint pass",
    "handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT stop",
)
_FRAMES = 12


def _why() -> str:
    try:
        return output_of("ml why")
    except PeekError as error:
        return f"mlpeek: {error}\n"


def _signal_of(event: gdb.StopEvent) -> str | None:
    """gdb does not name a SIGTRAP."""
    return (
        None if isinstance(event, gdb.BreakpointEvent) else getattr(event, "stop_signal", "SIGTRAP")
    )


def _hunt(script: int, catch: NanCatch, say: Callable[[str], None]) -> int:
    signals: list[str | None] = []
    gdb.events.stop.connect(lambda event: signals.append(_signal_of(event)))
    SESSION.watcher.write = say
    SESSION.watcher.add(catch)
    output, report = output_of(f"run /proc/{os.getpid()}/fd/{script}"), ""
    while gdb.selected_inferior().pid:
        if catch.hits:
            return FOUND
        if not signals or not signals[-1]:
            raise PeekError(output.strip().rpartition("\n")[2].removeprefix("mlpeek: "))
        # The program may handle the signal, so the report waits until it has died.
        report = _why()
        output = output_of(f"signal {signals[-1]}")
    if (fatal := gdb.convenience_variable("_exitsignal")) is not None:
        say(f"{report}mlpeek: the program died of signal {int(fatal)}\n")
        return 128 + int(fatal)
    status = int(gdb.convenience_variable("_exitcode") or 0)
    return status if status or catch.checked or catch.rounds else FAILED


def run(script: int, errors: int, patterns: list[str], from_graph: int) -> None:
    """`script` is an open file that execs the program, and `errors` the real standard error."""

    def say(text: str) -> None:
        os.write(errors, text.lstrip("\n").encode())

    os.set_inheritable(script, False)
    with open(os.devnull, "wb") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    try:
        for command in _SETUP:
            output_of(command)
        status = _hunt(script, NanCatch(Scope(patterns, name_filter(patterns), from_graph)), say)
    except Exception as error:
        say(f"mlpeek: {console.reason(error)}\n")
        status = FAILED
    if gdb.selected_inferior().pid:
        output_of("kill")
    gdb.execute(f"quit {status}")


def core() -> None:
    if not gdb.selected_inferior().pid:
        gdb.write("mlpeek: gdb cannot open that core\n", gdb.STDERR)
        gdb.execute(f"quit {FAILED}")
    gdb.write("\n")
    for frame in SESSION.target().stacks()[0].frames[:_FRAMES]:
        gdb.write(f"  {frame.pc:#x} in {escaped(frame.function) or '??'}\n")
    gdb.write(f"\n{_why()}")
