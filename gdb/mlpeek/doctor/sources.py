"""Whether gdb will find a library's sources, and whether they are the ones compiled."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator

from mlpeek.doctor.findings import GDB, Finding, Fix, examples, gdb_word, share, shell
from mlpeek.doctor.origin import Origin, ancestors
from mlpeek.doctor.recipes import pip_command, source_package
from mlpeek.native.doctor import Unit
from mlpeek.target.situation import Search
from mlpeek.text import counted, quoted

_PIP_BUILD = re.compile(r".*/pip-(install|wheel)-[^/]+/[^/]+(?=/)")
_MADE_UP = re.compile(r"^<|CMakeFiles/.*/(Unity/|cmake_pch)")
# An upgrade gives these new dates, and nobody edits them.
_SYSTEM_HEADERS = ("/usr/include/", "/usr/lib/")
_LARGEST_SOURCE = 64 << 20


def _substituted(path: str, search: Search) -> str:
    for old, new in search.substitutions:
        if path == old or path.startswith(f"{old}/"):
            return new + path.removeprefix(old)
    return path


def _candidates(unit: Unit, search: Search) -> Iterator[tuple[str, bool]]:
    """As find_and_open_source in gdb's source.c. True marks a guess by the last name alone."""
    name, home = _substituted(unit.name, search), _substituted(unit.directory, search)
    if os.path.isabs(name):
        yield name, False
    for tail in (name, f"{home}/{name.lstrip('/')}", os.path.basename(name)):
        for folder in search.source_directories:
            is_guess = folder in ("$cdir", "$cwd") and "/" in name and "/" not in tail
            start = {"$cdir": home, "$cwd": os.getcwd()}.get(folder, folder)
            yield os.path.join(start, tail.lstrip("/")), is_guess


def _find(unit: Unit, search: Search) -> tuple[str, bool]:
    found = (each for each in _candidates(unit, search) if os.path.isfile(each[0]))
    return next(found, ("", False))


def _full_name(unit: Unit) -> str:
    return os.path.normpath(os.path.join(unit.directory, unit.name))


def _compiled_files(units: list[Unit], paths: list[str]) -> list[Unit]:
    """A unit for each. In CMake's unity builds a unit's own file only includes the real ones."""
    real = [unit for unit in units if unit.name and not _MADE_UP.search(unit.name)]
    if unity := next((unit for unit in units if "/Unity/" in unit.name), None):
        included = [path for path in paths if re.search(r"\.c(c|pp|xx)?$", path)]
        real += [unity._replace(name=path) for path in included if not _MADE_UP.search(path)]
    return real


def _moved_to(lost: list[str], library: str) -> tuple[str, str] | None:
    """An old folder, and one near the library or the current folder that has all its files."""
    homes = [os.getcwd(), *ancestors(os.path.realpath(library))]
    for old in reversed(list(ancestors(lost[0]))[:-1]):
        inside = [os.path.relpath(path, old) for path in lost if path.startswith(f"{old}/")]
        for home in homes:
            found = sum(os.path.isfile(os.path.join(home, each)) for each in inside[:20])
            if 2 * found > len(inside[:20]):
                return old, home
    return None


def _substitution(old: str, new: str) -> str:
    return f"{GDB}set substitute-path {gdb_word(old)} {gdb_word(new)}"


def _from_source_package(paths: list[str], search: Search, origin: Origin) -> Fix | None:
    build = next(filter(None, map(_PIP_BUILD.match, paths)), None)
    # tvm-ffi records names relative to its top folder.
    is_relative = not all(map(os.path.isabs, paths)) and pip_command(origin)
    if build and not is_relative and os.path.isdir(_substituted(build[0], search)):
        return Fix("The build made these, and pip deleted them. `pip install --no-clean` does not.")
    if not build and not is_relative:
        return None
    package, version = source_package(origin)
    folder = os.path.abspath(f"{package.replace('-', '_')}-{version}")
    commands = [
        shell("pip", "download", "--no-deps", "--no-binary", package, f"{package}=={version}"),
        shell("tar", "xf", f"./{os.path.basename(folder)}.tar.gz"),
    ]
    if build:
        commands.append(_substitution(build[0], folder))
    if is_relative:
        commands.append(f"{GDB}directory {gdb_word(folder)}")
    return Fix("pip keeps no sources. Unpack them in the current folder:", tuple(commands))


def _recovery(lost: list[Unit], library: str, search: Search, origin: Origin) -> Fix:
    paths = [_full_name(unit) for unit in lost]
    if origin.kind == "pip" and (fix := _from_source_package(paths, search, origin)):
        return fix
    if not all(map(os.path.isabs, paths)):
        return Fix("Say where the sources of this build are:", (f"{GDB}directory FOLDER",))
    # A rule must also apply to the folder that relative names start from.
    starts = [
        os.path.dirname(unit.name) if os.path.isabs(unit.name) else unit.directory for unit in lost
    ]
    shared = os.path.commonpath([os.path.dirname(paths[0]), starts[0]])
    if (moved := _moved_to(paths, library)) and f"{shared}/".startswith(f"{moved[0]}/"):
        return Fix(f"Files of those names are in {quoted(moved[1])}:", (_substitution(*moved),))
    old = os.path.commonpath([*map(os.path.dirname, paths), *starts])
    rule = _substitution(shared if old == "/" else old, "FOLDER")
    return Fix("Get the sources of this build, and say where they are:", (rule,))


def _change(path: str, md5: bytes, built: float) -> str:
    """How a file is known to differ from the one compiled; empty if it is not."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    if any(md5) and os.path.getsize(path) <= _LARGEST_SOURCE:
        with open(path, "rb") as file:
            is_same = hashlib.md5(file.read(), usedforsecurity=False).digest() == md5
        return "" if is_same else "an MD5 other than the one that the compiler recorded"
    return "a later date than the library" if int(os.path.getmtime(path)) > built else ""


def source_findings(
    holder: str, units: list[Unit], checksums: dict[str, bytes], search: Search, origin: Origin
) -> Iterator[Finding]:
    """`holder` has the DWARF. Only a unit's main file counts as missing; any may have changed."""
    named = {_full_name(unit): unit for unit in _compiled_files(units, list(checksums))}
    found = {name: _find(unit, search) for name, unit in named.items()}
    if lost := [name for name, (path, is_guess) in found.items() if not path or is_guess]:
        guesses = [found[name][0] for name in lost if found[name][0]]
        instead = f" gdb would show {examples(guesses)} instead, going by the name alone."
        yield Finding(
            "sources-missing",
            f"Not found: {share(len(lost), len(named), 'source file')}, such as"
            f" {quoted(_substituted(lost[0], search))}." + (instead if guesses else ""),
            _recovery([named[name] for name in lost], holder, search, origin),
        )

    built = os.path.getmtime(holder)
    changes = {}
    for recorded, md5 in checksums.items():
        name = os.path.normpath(recorded)
        path = found[name][0] if name in found else os.path.normpath(_substituted(recorded, search))
        is_checked = name not in lost and not path.startswith(_SYSTEM_HEADERS)
        if is_checked and (change := _change(path, md5, built)):
            changes[path] = change
    if changes:
        yield Finding(
            "sources-changed",
            f"{counted(len(changes), 'source file')} may not be what was compiled:"
            f" {examples(list(changes))}. The first has {next(iter(changes.values()))}.",
            Fix(
                "Rebuild it, or go back to the sources that it was built from.",
                (shell("cmake", "--build", origin.build),) if origin.kind == "cmake" else (),
            ),
        )
