"""The half of `mlpeek doctor` that runs inside gdb. It loads no printer or command."""

from __future__ import annotations

import json

import gdb

from mlpeek.doctor.report import diagnose
from mlpeek.frontends.gdb import console
from mlpeek.frontends.gdb.situation import situation_of
from mlpeek.frontends.gdb.target import current_target


def main(library: str, as_json: bool, failure_status: int) -> None:
    try:
        lines, data = diagnose(situation_of(current_target()), library)
    except Exception as error:
        gdb.write(f"mlpeek: {console.reason(error)}\n", gdb.STDERR)
        gdb.execute(f"quit {failure_status}")
    else:
        gdb.write("\n".join([json.dumps(data)] if as_json else lines) + "\n")
