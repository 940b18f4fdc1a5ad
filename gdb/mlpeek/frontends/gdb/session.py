"""The Session that commands get from gdb."""

from __future__ import annotations

import gdb

from mlpeek.commands.command import Screen
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console, stacks
from mlpeek.frontends.gdb.hooks import GdbHooks
from mlpeek.frontends.gdb.situation import situation_of
from mlpeek.frontends.gdb.target import GdbTarget, current_target
from mlpeek.frontends.gdb.values import subject_of
from mlpeek.runtimes import GRAPHS
from mlpeek.target.protocol import Subject
from mlpeek.target.situation import Situation
from mlpeek.watch.watcher import Watcher

# Signals that say nothing of a crash.
_ROUTINE_SIGNALS = ("SIGINT", "SIGTRAP", "SIGSTOP", "0")


class GdbSession:
    def __init__(self) -> None:
        self.watcher = Watcher(GRAPHS.tracker, GdbHooks, current_target, console.announce)
        self._pid = 0
        gdb.events.cont.connect(self._resumed)
        gdb.events.stop.connect(self._stopped)
        gdb.events.exited.connect(self._ended)

    def _resumed(self, _event: object) -> None:
        self.watcher.resumed()
        if self._pid != gdb.selected_inferior().pid:
            self._pid = gdb.selected_inferior().pid
            self.watcher.process_started()

    def _stopped(self, event: gdb.StopEvent) -> None:
        if getattr(event, "stop_signal", "0") not in _ROUTINE_SIGNALS:
            self.watcher.last = None

    def _ended(self, event: gdb.ExitedEvent) -> None:
        self._pid = 0
        self.watcher.process_ended(has_exited=hasattr(event, "exit_code"))

    def resume(self) -> None:
        with stacks.switching(allowed=False):
            gdb.execute("continue")

    def screen(self) -> Screen:
        return console.screen()

    def target(self) -> GdbTarget:
        return current_target()

    def situation(self) -> Situation:
        return situation_of(current_target())

    def evaluate(self, expression: str) -> Subject:
        with (
            gdb.with_parameter("may-call-functions", False),
            gdb.with_parameter("may-write-memory", False),
        ):
            try:
                return subject_of(gdb.parse_and_eval(expression))
            except gdb.error as error:
                if not str(error).startswith(("Cannot call functions", "Writing to memory")):
                    raise
        raise PeekError(
            "that expression would call into the program or write to it, which mlpeek never does;"
            " `print` it yourself and pass `$`"
        )


SESSION = GdbSession()
