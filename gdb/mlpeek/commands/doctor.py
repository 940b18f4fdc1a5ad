"""`ml doctor`."""

from __future__ import annotations

import os

from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError


def _doctor(session: Session, arguments: Arguments) -> Report:
    """Say why a library shows only assembly, and how to fix that.
    Usage: ml doctor [-json] [LIBRARY]

    LIBRARY is a path, or some of the name of a loaded library. By default it is
    the file at the selected frame, and each ggml, llama.cpp, TVM and XGBoost
    library. Debug files and sources are looked for where gdb would look.
    """
    from mlpeek.doctor.report import diagnose  # Here, so that gdb starts sooner.

    names = [os.path.expanduser(word) for word in arguments.words()]
    if len(names) > 1:
        raise PeekError("usage: ml doctor [LIBRARY]; put a path with spaces in quotes")
    return Report(*diagnose(session.situation(), "".join(names)))


DOCTOR = Command("doctor", _doctor, {}, "file")
