"""Units compiled with -gsplit-dwarf, whose entries are in .dwo files or in one .dwp."""

from __future__ import annotations

import os
from typing import NamedTuple

from mlpeek.doctor.findings import Finding, Fix, examples, gdb_setting, share
from mlpeek.errors import PeekError
from mlpeek.native.doctor import Unit, survey
from mlpeek.target.situation import Situation
from mlpeek.text import quoted

_FIRST_GDB_FOR_DWARF_5_PACKAGES = 16


class Joined(NamedTuple):
    units: list[Unit]  # each skeleton with what its split unit says; without those that have none
    findings: list[Finding]


def _first_file(name: str, folders: list[str]) -> str:
    return next(filter(os.path.isfile, (os.path.join(each, name) for each in folders)), "")


def _split_units(path: str) -> dict[int, Unit]:
    try:
        return {unit.dwo_id: unit for unit in survey(path, is_split=True).units}
    except PeekError:
        return {}


def _too_old(package: str, situation: Situation) -> Finding:
    return Finding(
        "debugger-too-old",
        f"{quoted(package)} is a package of DWARF 5, on which gdb {situation.version[0]} crashes.",
        Fix("Use a newer gdb, or remove that file and keep the .dwo files."),
    )


def _missing(skeletons: list[Unit], total: int, situation: Situation) -> Finding:
    paths = [os.path.join(unit.directory, unit.dwo_name) for unit in skeletons]
    advice = "Rebuild it and keep the .dwo files, or build without -gsplit-dwarf."
    commands: tuple[str, ...] = ()
    if not os.path.isabs(skeletons[0].dwo_name):
        advice += (
            f" If they have moved, name the folder that holds {quoted(skeletons[0].dwo_name)}"
            " before the library is loaded:"
        )
        folders = ":".join([*situation.search.debug_directories, "FOLDER"])
        commands = (gdb_setting("debug-file-directory", folders),)
    return Finding(
        "dwo-missing",
        f"It was compiled with -gsplit-dwarf. There is no .dwp, and no .dwo file for"
        f" {share(len(skeletons), total, 'unit')}: {examples(paths)}.",
        Fix(advice, commands),
    )


def _stale(files: list[str], total: int) -> Finding:
    return Finding(
        "dwo-stale",
        f"It was compiled with -gsplit-dwarf, but for {share(len(files), total, 'unit')} the file"
        f" holds no unit with the same id: {examples(list(dict.fromkeys(files)))}.",
        Fix("Link it again, and make any .dwp again, so that all come from one compilation."),
    )


def join_split_units(path: str, holder: str, units: list[Unit], situation: Situation) -> Joined:
    """Searches as open_dwo_file and open_dwp_file in gdb's read.c. `holder` has the skeletons."""
    if not any(unit.dwo_name for unit in units):
        return Joined(units, [])
    folders = [os.path.dirname(holder), ".", *situation.search.debug_directories]
    names = [os.path.join(folders[0], os.path.basename(path)), os.path.realpath(path)]
    names += [os.path.basename(name) for name in names]
    elsewhere = situation.search.debug_directories
    package = next(filter(None, (_first_file(f"{name}.dwp", elsewhere) for name in names)), "")
    # With a package, gdb opens no .dwo file.
    packaged = _split_units(package) if package else {}

    joined, missing, stale = [], [], []
    for unit in units:
        if not unit.dwo_name:
            joined.append(unit)
            continue
        recorded = os.path.join(unit.directory, unit.dwo_name)
        file = package or _first_file(recorded, folders) or _first_file(unit.dwo_name, folders)
        if not file:
            missing.append(unit)
        elif split := (packaged if package else _split_units(file)).get(unit.dwo_id):
            joined.append(split._replace(directory=unit.directory))
        else:
            stale.append(file)

    findings = [_missing(missing, len(units), situation)] if missing else []
    if stale:
        findings.append(_stale(stale, len(units)))
    is_old = situation.version[0] < _FIRST_GDB_FOR_DWARF_5_PACKAGES
    if is_old and any(unit.version >= 5 for unit in packaged.values()):
        findings.append(_too_old(package, situation))
    return Joined(joined, findings)
