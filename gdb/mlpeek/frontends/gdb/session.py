"""The Session that commands get from gdb."""

from __future__ import annotations

import gdb

from mlpeek.errors import PeekError
from mlpeek.frontends.gdb.target import GdbTarget, current_target
from mlpeek.frontends.gdb.values import subject_of
from mlpeek.target.protocol import Subject


class GdbSession:
    def target(self) -> GdbTarget:
        return current_target()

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
