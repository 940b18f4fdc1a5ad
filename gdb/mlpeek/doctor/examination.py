"""Chooses the libraries to examine, and gathers the findings on each."""

from __future__ import annotations

import os
from typing import NamedTuple

from mlpeek.doctor import debugger
from mlpeek.doctor.contents import Contents, contents_of, corrupt
from mlpeek.doctor.copies import Copy, copies_of, stem, wrong_copy
from mlpeek.doctor.findings import Finding
from mlpeek.doctor.isolation import CrashError, isolated
from mlpeek.doctor.origin import Origin, origin_of
from mlpeek.doctor.recipes import runtime_of
from mlpeek.errors import PeekError
from mlpeek.native.doctor import describe, describe_if_elf
from mlpeek.target.situation import Situation
from mlpeek.text import quoted

_ET_CORE = 4


class Diagnosis(NamedTuple):
    path: str
    origin: Origin
    is_loaded: bool
    findings: list[Finding]
    summary: str  # holds if there are no findings
    copies: list[Copy]  # empty unless there are several


def _examine(path: str, situation: Situation, *, is_awaited: bool = False) -> Diagnosis:
    module = situation.module(path)
    if module and (finding := debugger.out_of_reach(module, situation)):
        return Diagnosis(path, Origin("unknown"), True, [finding], "", [])
    elf = describe(path)
    if elf.type == _ET_CORE:
        raise PeekError(f"{quoted(path)} is a core; open it in gdb, and run `ml doctor` there")
    origin = origin_of(path)
    try:
        contents = isolated(lambda: contents_of(path, elf, situation, origin))
    except CrashError as error:
        contents = Contents([corrupt(str(error))])

    copies = [] if module and module.is_program else copies_of(path, elf, situation)
    findings = list(filter(None, [wrong_copy(path, copies, situation)])) + contents.findings
    if module:
        findings += debugger.debugger_findings(module, elf, contents, situation)
    elif is_awaited:
        findings.append(debugger.not_loaded())
    has_others = any(os.path.realpath(copy.path) != os.path.realpath(path) for copy in copies)
    return Diagnosis(
        path, origin, module is not None, findings, contents.summary, copies if has_others else []
    )


def _linked_names(situation: Situation) -> list[str]:
    """The libraries that a program will load when it starts."""
    programs = (describe_if_elf(each.path) for each in situation.modules if each.is_program)
    return [name for elf in programs if elf and situation.process == "none" for name in elf.needed]


def _awaited(names: list[str], situation: Situation) -> list[Diagnosis]:
    """The copy of each that the dynamic linker would come to first."""
    firsts = [copies[0].path for name in names if (copies := copies_of(name, None, situation))]
    return [_examine(path, situation, is_awaited=bool(situation.modules)) for path in firsts]


def examine_named(name: str, situation: Situation) -> list[Diagnosis]:
    """`name` is a path, or some of the name of a library."""
    if module := next((each for each in situation.modules if each.path == name), None):
        return [_examine(module.path, situation)]
    if "/" in name or name in (".", "..") or os.path.isfile(name):
        return [_examine(os.path.abspath(name), situation)]
    paths = [each.path for each in situation.modules if name in os.path.basename(each.path)]
    paths = [path for path in paths if stem(path) in (stem(name), f"lib{name}")] or paths
    linked = [each for each in _linked_names(situation) if name in each]
    found = [_examine(path, situation) for path in paths]
    found = found or _awaited(linked or [name, f"lib{name}"], situation)
    if not found and os.path.lexists(name):
        describe(name)
    if not found:
        raise PeekError(
            f"{quoted(name)} is no file and no loaded library; give its path, or run until it is"
            " loaded (`catch load`)"
        )
    return found


def examine_current(situation: Situation) -> list[Diagnosis]:
    """The file at the selected frame, else the program; then the runtimes."""
    first = [situation.place.module] if situation.place and situation.place.module else []
    first = [path for path in first if situation.module(path)]
    first = first or [each.path for each in situation.modules if each.is_program]
    runtimes = [each.path for each in situation.modules if runtime_of(each.path)]
    if not first and not runtimes:
        raise PeekError("there is no program; name a library: ml doctor LIBRARY")
    found = [_examine(path, situation) for path in dict.fromkeys(first + runtimes)]
    awaited = [name for name in _linked_names(situation) if runtime_of(name)]
    return found + ([] if runtimes else _awaited(awaited, situation))
