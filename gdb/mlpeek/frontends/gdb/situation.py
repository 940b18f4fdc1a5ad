"""The Situation, from gdb."""

from __future__ import annotations

import os
import re
from contextlib import suppress

import gdb

from mlpeek.errors import PeekError
from mlpeek.frontends.gdb.target import GdbTarget, output_of
from mlpeek.target.mapped import MappedFiles
from mlpeek.target.situation import Module, Place, Search, Situation, Skip

_LIBRARY = re.compile(r"^[ \dxa-f[\]]+ (Yes \(\*\)|Yes|No) +(.+?) *$", re.MULTILINE)
_RULE = re.compile(r"^  `(.*)' -> `(.*)'\.$", re.MULTILINE)
_ENABLED_SKIP = re.compile(r"^(\d+) +y +([yn]) (.*?) +([yn]) (.*?) *$", re.MULTILINE)


def _search() -> Search:
    sysroot = str(gdb.parameter("sysroot")).removeprefix("target:").rstrip("/")
    return Search(
        str(gdb.parameter("debug-file-directory")).split(":"),
        sysroot,
        _RULE.findall(output_of("show substitute-path")),
        str(gdb.parameter("directories")).split(":"),
    )


def _program() -> str:
    return gdb.selected_inferior().progspace.filename or ""


def _modules(target: GdbTarget) -> list[Module]:
    objfiles = [each for each in gdb.objfiles() if each.filename]
    by_path = {os.path.realpath(each.filename or ""): each for each in objfiles}
    debug_files = {each.owner: each.filename for each in objfiles if each.owner}
    mapped = MappedFiles(target)

    def module(path: str, status: str, *, is_program: bool) -> Module:
        objfile = by_path.get(os.path.realpath(path))
        return Module(
            path,
            is_program,
            "unread" if status == "No" else "read" if status == "Yes" else "no debug information",
            (objfile and debug_files.get(objfile)) or "",
            (objfile and objfile.build_id) or "",
            mapped.build_id(path),
            mapped.is_deleted(path),
        )

    return [module(path, "Yes", is_program=True) for path in filter(None, [_program()])] + [
        module(path, status, is_program=False)
        for status, path in _LIBRARY.findall(output_of("info sharedlibrary"))
    ]


def _section_and_module(target: GdbTarget, address: int) -> tuple[str, str]:
    for section in target.sections():
        if section.start <= address < section.end:
            return section.name, section.module or _program()
    return "", gdb.solib_name(address) or ""


def _place(target: GdbTarget) -> Place | None:
    try:
        frame = gdb.selected_frame()
        section, module = _section_and_module(target, frame.pc())
        return Place(module, frame.name() or "", section, frame.find_sal().symtab is not None)
    except gdb.error:
        return None


def _environment(target: GdbTarget) -> dict[str, str]:
    """That of the running process, else the one that `run` would give it."""
    if pid := target.direct_pid():
        with open(f"/proc/{pid}/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
    else:
        entries = output_of("show environment").splitlines() if target.kind == "local" else []
    return dict(entry.partition("=")[::2] for entry in entries)


def _skips(target: GdbTarget) -> list[Skip]:
    skips = []
    for number, glob, *rest in _ENABLED_SKIP.findall(output_of("info skip")):
        file, regex, function = ("" if word == "<none>" else word for word in rest)
        entries = _entries_of(function) if function and regex == "n" else []
        modules = [_section_and_module(target, entry)[1] for entry in entries]
        skips.append(Skip(int(number), file, glob == "y", function, modules))
    return skips


def _entries_of(function: str) -> list[int]:
    try:
        return [place.pc for place in gdb.decode_line(function)[1] or () if place.pc]
    except gdb.error:
        return []


def _shows_only_assembly() -> bool:
    with suppress(PeekError):  # A gdb built without the TUI has no such command.
        windows = re.findall(r"^\w+", output_of("info win"), re.MULTILINE)
        return "asm" in windows and "src" not in windows
    return False


def _reads_no_dwarf() -> bool:
    """No setting shows this option."""
    with open("/proc/self/cmdline", "rb") as file:
        return re.search(rb"\0--?readnever\0", file.read().partition(b"-args\0")[0]) is not None


def _printers_off() -> list[str] | None:
    own = next(
        (each for each in gdb.pretty_printers if getattr(each, "name", "") == "mlpeek"), None
    )
    if not own:
        return None
    parts = [own, *getattr(own, "subprinters", ())]
    return [getattr(part, "name", "") for part in parts if not getattr(part, "enabled", True)]


def situation_of(target: GdbTarget) -> Situation:
    search = _search()
    is_running = gdb.selected_inferior().pid != 0
    return Situation(
        search=search,
        modules=_modules(target),
        place=_place(target),
        process="core" if target.kind == "core" else "live" if is_running else "none",
        is_local=target.kind != "remote" and not search.sysroot,
        environment=_environment(target),
        skips=_skips(target),
        has_step_mode=bool(gdb.parameter("step-mode")),
        shows_only_assembly=_shows_only_assembly(),
        reads_no_dwarf=_reads_no_dwarf(),
        version=tuple(map(int, re.findall(r"\b(\d+)\.(\d+)", gdb.VERSION)[0])),
        printers_off=_printers_off(),
    )
