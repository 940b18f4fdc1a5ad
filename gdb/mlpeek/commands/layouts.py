"""`ml layouts`."""

from __future__ import annotations

import os

from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError
from mlpeek.target.layouts import LOADED
from mlpeek.target.tables import read_table
from mlpeek.text import counted, quoted


def _layouts(session: Session, arguments: Arguments) -> Report:
    """Use the types in a file for a library that has no debug information.
    Usage: ml layouts [-json] [FILE]
           ml layouts -clear

    FILE is an object with DWARF, or a table that `mlpeek layouts` wrote. A library's
    own debug information still comes first. With no FILE, it lists those in use.
    """
    words = arguments.words()
    if len(words) > 1:
        raise PeekError("give one file; put a name with spaces in quotes")
    if "-clear" in arguments.options:
        LOADED.clear()
    for path in (os.path.abspath(os.path.expanduser(word)) for word in words):
        table = read_table(path)
        LOADED.pop(path, None)
        LOADED[path] = table
    session.target().cache.clear()
    counts = {path: len(table.types) for path, table in LOADED.items()}
    lines = [
        f"Using {counted(count, 'type')} from {quoted(path)}" for path, count in counts.items()
    ]
    data = {"files": [{"path": path, "types": count} for path, count in counts.items()]}
    return Report(lines or ["No layouts are loaded"], data)


LAYOUTS = Command("layouts", _layouts, {"-clear": ""}, "file")
