"""Runs work in a child process, since libdwarf can crash or spin on a corrupt file."""

from __future__ import annotations

import os
import pickle
import resource
import select
import signal
from collections.abc import Callable
from typing import NoReturn, TypeVar

from mlpeek.errors import PeekError

T = TypeVar("T")

# The debugger has handlers for these, which must not run in its copy.
_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGINT)


class CrashError(PeekError):
    pass


def _serve(work: Callable[[], object], pipe: int) -> NoReturn:
    try:
        for number in _FATAL:
            signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            outcome = work()
        except Exception as error:
            outcome = error
        with open(pipe, "wb") as file:
            pickle.dump(outcome, file)
        os._exit(0)
    finally:
        os._exit(1)


def isolated(work: Callable[[], T]) -> T:
    """The work must not use the debugger. What it raises is raised here."""
    reading, writing = os.pipe()
    with open(reading, "rb") as answer:
        try:
            child = os.fork()
            if not child:
                _serve(work, writing)
        finally:
            os.close(writing)
        try:
            while not select.select([answer], [], [], 0.1)[0]:
                pass  # Ctrl-C arrives between calls.
            data = answer.read()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            status = os.waitpid(child, 0)[1]
    if status:
        raise CrashError("libdwarf crashed on its debug information")
    outcome: T | Exception = pickle.loads(data)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
