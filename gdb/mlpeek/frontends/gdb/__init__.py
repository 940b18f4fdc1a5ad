"""mlpeek in gdb."""

from __future__ import annotations

import gdb

from mlpeek.errors import PeekError
from mlpeek.native import library


class _Unavailable(gdb.Command):
    """mlpeek could not be loaded. Run `ml` to see why."""

    def __init__(self, reason: str) -> None:
        super().__init__("ml", gdb.COMMAND_DATA)
        self._reason = reason

    def invoke(self, argument: str, from_tty: bool) -> None:
        raise gdb.GdbError(self._reason)


def register() -> None:
    """Registers globally, since gdb drops a library's own printers on a second `run`."""
    if any(getattr(printer, "name", None) == "mlpeek" for printer in gdb.pretty_printers):
        return
    try:
        library.load()
    except PeekError as error:
        gdb.write(f"mlpeek: {error}\n", gdb.STDERR)
        _Unavailable(f"mlpeek: {error}")
        return

    from mlpeek.frontends.gdb import commands, functions, parameters, printers, target, types

    for part in (target, types, printers, commands, functions, parameters):
        part.register()
