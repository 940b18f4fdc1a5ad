"""What a debugger has loaded, where it is stopped, and where it looks for files."""

from __future__ import annotations

import os
from typing import Literal, NamedTuple


class Search(NamedTuple):
    debug_directories: list[str]
    sysroot: str  # empty if files are where the program says
    substitutions: list[tuple[str, str]]
    source_directories: list[str]  # with gdb's $cdir and $cwd


class Module(NamedTuple):
    """The program or a loaded library."""

    path: str
    is_program: bool
    symbols: Literal["unread", "no debug information", "read"]
    debug_file: str  # the separate one that the debugger read
    read_id: str  # the build id of the file that the debugger read
    mapped_id: str  # the one in the program's memory
    is_deleted: bool


class Place(NamedTuple):
    """The selected frame."""

    module: str
    function: str
    section: str
    has_line: bool


class Skip(NamedTuple):
    """An enabled entry of `info skip`."""

    number: int
    file: str
    is_glob: bool
    function: str
    function_modules: list[str]  # where functions of that name are


class Situation(NamedTuple):
    search: Search
    modules: list[Module]
    place: Place | None
    process: Literal["none", "live", "core"]
    is_local: bool  # This machine's libraries are the ones that the program could load.
    environment: dict[str, str]  # the program's
    skips: list[Skip]
    has_step_mode: bool
    shows_only_assembly: bool
    reads_no_dwarf: bool
    version: tuple[int, ...]
    printers_off: list[str] | None  # those of mlpeek's; None if the debugger has not loaded it

    def module(self, path: str) -> Module | None:
        return next((each for each in self.modules if is_same_file(each.path, path)), None)


def is_same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
