"""The copies of a library that a program could load, in the order that they are tried."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from mlpeek.doctor.debug_files import find_debug_file
from mlpeek.doctor.findings import GDB, Finding, Fix, gdb_setting, shell, shell_word
from mlpeek.native.doctor import Elf, describe_if_elf
from mlpeek.target.situation import Situation, is_same_file
from mlpeek.text import quoted

_CACHED = re.compile(r"^\t(\S+) \(.*\) => (.*)$", re.MULTILINE)
_BY_PATH = "opened by its path"


class Copy(NamedTuple):
    path: str
    via: str
    is_loaded: bool
    has_dwarf: bool
    soname: str


def stem(path: str) -> str:
    return re.sub(r"\.so(\.\d+)*$", "", os.path.basename(path))


def _callers(name: str, situation: Situation) -> list[tuple[str, Elf]]:
    """The loaded files that are linked to a library."""
    described = ((module.path, describe_if_elf(module.path)) for module in situation.modules)
    return [(path, elf) for path, elf in described if elf and name in map(stem, elf.needed)]


def _folders(paths: str, owner: str) -> list[str]:
    home = os.path.dirname(owner)
    expanded = re.sub(r"\$ORIGIN\b|\$\{ORIGIN\}", lambda _: home, paths)
    return [folder or "." for folder in expanded.split(":") if paths]


def _cached(names: list[str], *, is_any_version: bool) -> list[str]:
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin")
    listing = ldconfig and subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout
    return [
        path
        for name, path in _CACHED.findall(os.fsdecode(listing or b""))
        if (f"{stem(name)}.so" if is_any_version else name) in names
    ]


def _python_folders(path: str, situation: Situation) -> Iterator[tuple[str, str]]:
    """The order of xgboost's libpath.py. llama_cpp and tvm each add a variable."""
    home = os.path.dirname(path)
    if os.path.isfile(f"{home}/../__init__.py"):
        yield home, "the Python package"
        yield f"{home}/../../../lib", "the checkout around the Python package"
    for variable in ("LLAMA_CPP_LIB_PATH", "TVM_LIBRARY_PATH"):
        if folder := situation.environment.get(variable):
            yield folder, variable
    for module in situation.modules:
        if module.is_program and os.path.basename(module.path).startswith("python"):
            yield f"{os.path.dirname(os.path.realpath(module.path))}/../lib", "Python's prefix"


def _linker_folders(name: str, situation: Situation) -> Iterator[tuple[str, str]]:
    """The order of ld.so(8). A RUNPATH turns off every RPATH, the program's included."""
    callers = _callers(name, situation)
    owners = list(callers) if any(not elf.runpath for _, elf in callers) else []
    for module in situation.modules:
        if owners and module.is_program and (program := describe_if_elf(module.path)):
            owners.append((module.path, program))
    for path, elf in owners:
        for folder in _folders("" if elf.runpath else elf.rpath, path):
            yield folder, f"RPATH of {quoted(os.path.basename(path))}"
    for folder in _folders(situation.environment.get("LD_LIBRARY_PATH", ""), ""):
        yield folder, "LD_LIBRARY_PATH"
    for path, elf in callers:
        for folder in _folders(elf.runpath, path):
            yield folder, f"RUNPATH of {quoted(os.path.basename(path))}"


def _candidates(path: str, soname: str, situation: Situation) -> Iterator[tuple[str, str]]:
    names = list(filter(None, dict.fromkeys([soname, os.path.basename(path), f"{stem(path)}.so"])))
    for preloaded in re.split(r"[ :]", situation.environment.get("LD_PRELOAD", "")):
        if stem(preloaded) == stem(path):
            yield preloaded, "LD_PRELOAD"
    if situation.is_local:
        folders = [*_python_folders(path, situation), *_linker_folders(stem(path), situation)]
        yield from ((f"{folder}/{name}", via) for folder, via in folders for name in names)
        cached = _cached(names, is_any_version=path == stem(path))
        yield from ((each, "ldconfig's cache") for each in cached)
    for module in situation.modules:
        if stem(module.path) == stem(path):
            yield module.path, _BY_PATH


def _is_rival(path: str, elf: Elf, own_path: str, own: Elf) -> bool:
    """A wheel cannot hold links, so it has the same build under each of its names."""
    is_beside = path != own_path and os.path.dirname(path) == os.path.dirname(own_path)
    return elf.machine == own.machine and not (is_beside and elf.build_id and elf == own)


def copies_of(path: str, elf: Elf | None, situation: Situation) -> list[Copy]:
    """`elf` is None if `path` is only a name."""
    found: dict[str, Copy] = {}
    for candidate, via in _candidates(path, elf.soname if elf else "", situation):
        real = os.path.realpath(candidate)
        other = None if real in found else describe_if_elf(real)
        if other and (not elf or _is_rival(real, other, os.path.realpath(path), elf)):
            has_dwarf = other.has_dwarf or find_debug_file(real, other, situation.search).found
            shown = os.path.normpath(candidate)
            is_loaded = situation.module(real) is not None
            found[real] = Copy(shown, via, is_loaded, bool(has_dwarf), other.soname)
    return list(found.values())


def _how_to_load(wanted: str, loaded: Copy, situation: Situation) -> Fix:
    callers = _callers(stem(loaded.path), situation)
    if not callers or loaded.via == "the Python package":
        return Fix(
            "The program opens it by its path, whatever LD_LIBRARY_PATH says. If both are of one"
            " release, replace the file, and run again:",
            (shell("cp", "--remove-destination", "--", wanted, loaded.path),),
        )
    folder = os.path.dirname(wanted)
    needed = next(name for name in callers[0][1].needed if stem(name) == stem(loaded.path))
    is_outranked = loaded.via.startswith(("RPATH", "LD_PRELOAD"))
    if is_outranked or not is_same_file(os.path.join(folder, needed), wanted):
        wrapper = f"{GDB}set exec-wrapper env {shell_word(f'LD_PRELOAD={wanted}')}"
        return Fix("LD_LIBRARY_PATH cannot choose it, so preload it, and run again:", (wrapper,))
    folders = filter(None, [folder, situation.environment.get("LD_LIBRARY_PATH")])
    setting = gdb_setting("environment LD_LIBRARY_PATH", ":".join(folders))
    return Fix("Put its folder first, and run again:", (setting,))


def wrong_copy(path: str, copies: list[Copy], situation: Situation) -> Finding | None:
    """If another copy is loaded in place of `path`, or if one with DWARF is passed over for it."""
    loaded = [copy for copy in copies if copy.is_loaded]
    own = next((copy for copy in loaded if is_same_file(copy.path, path)), None)
    # Another soname is another major release, which could not stand in.
    rivals = [copy for copy in copies if own and copy.soname == own.soname and not copy.is_loaded]
    better = next((copy for copy in rivals if copy.has_dwarf), None)
    if loaded and not own:
        evidence = f"The program has loaded {quoted(loaded[0].path)} instead ({loaded[0].via})."
        return Finding("wrong-copy", evidence, _how_to_load(path, loaded[0], situation))
    if own and not own.has_dwarf and better:
        evidence = (
            f"This copy is loaded ({own.via}), but {quoted(better.path)} ({better.via}) is the one"
            " with debug information."
        )
        return Finding("wrong-copy", evidence, _how_to_load(better.path, own, situation))
    return None
