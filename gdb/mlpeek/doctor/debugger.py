"""Causes that lie in the debugger or the process, and not in a library's files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from mlpeek.doctor.contents import Contents
from mlpeek.doctor.findings import GDB, Finding, Fix, gdb_word
from mlpeek.errors import PeekError
from mlpeek.native.doctor import Elf, describe, describe_if_elf
from mlpeek.target.situation import Module, Situation, Skip, is_same_file
from mlpeek.text import quoted

_POINT_AT_FILES = (f"{GDB}set sysroot FOLDER", f"{GDB}set solib-search-path FOLDER")


def out_of_reach(module: Module, situation: Situation) -> Finding | None:
    """If the file that the program loaded is not the one at its path, nothing more can be said."""
    if module.path.startswith("target:"):
        evidence = "gdb reads it through the remote connection, so it is not a file here."
        advice = "Name a local copy of the target's files; / will do if the target is this machine."
        return Finding("not-examined", evidence, Fix(advice, _POINT_AT_FILES[:1]))
    if situation.process == "core":
        advice = "Get the very file that the program had, and say where it is, in either way:"
        fix = Fix(advice, _POINT_AT_FILES)
    else:
        fix = Fix("Start the program again, so that it loads the present file.", (f"{GDB}run",))
    try:
        elf = describe(module.path)
    except PeekError as error:
        advice = "Put the file back, or say where a copy is, in either way:"
        return Finding(
            "file-replaced", f"It was loaded, but {error}.", Fix(advice, _POINT_AT_FILES)
        )
    loaded_id = module.mapped_id or module.read_id
    if loaded_id and situation.process != "none" and loaded_id != elf.build_id:
        evidence = (
            f"The build id of what the program loaded is {loaded_id}, but that of the file is"
            f" {elf.build_id or 'none'}."
        )
        return Finding("file-replaced", evidence, fix)
    if module.is_deleted and not loaded_id:
        evidence = "The memory map marks it as deleted, so the file there now is another."
        return Finding("file-replaced", evidence, fix)
    return None


def not_loaded() -> Finding:
    return Finding(
        "not-loaded",
        "It is not loaded yet, so gdb knows none of its functions.",
        Fix(
            "Let breakpoints wait for it, then set one and run:",
            (f"{GDB}set breakpoint pending on",),
        ),
    )


def _unread(module: Module, holder: str, situation: Situation) -> Finding | None:
    is_separate = holder != "" and not is_same_file(holder, module.path)
    if holder and situation.reads_no_dwarf:
        evidence, fix = "gdb was started with --readnever.", Fix("Start gdb without it.")
    elif module.symbols == "unread":
        evidence = "gdb has not read its symbols, as with `set auto-solib-add off`."
        pattern = re.sub(r"[^\w-]", ".", os.path.basename(module.path), flags=re.ASCII)
        fix = Fix("Read them:", (f"{GDB}sharedlibrary {pattern}",))
    elif (is_separate and not module.debug_file) or (holder and module.symbols != "read"):
        evidence = f"gdb has not read the DWARF in {quoted(holder)}. Did it come after the load?"
        again = [f"symbol-file {gdb_word(module.path)}"]
        commands = again if module.is_program else ["nosharedlibrary", "sharedlibrary"]
        fix = Fix("Read the symbols again:", tuple(GDB + command for command in commands))
    else:
        return None
    return Finding("symbols-not-read", evidence, fix)


def _skips_file(skip: Skip, path: str) -> bool:
    """As in gdb, the name or pattern must match whole names at the end of the path."""
    if skip.is_glob:
        return PurePosixPath(path).match(skip.file)
    return path == skip.file or path.endswith(f"/{skip.file}")


def _skipped(module: Module, contents: Contents, situation: Situation) -> Iterator[Finding]:
    # People skip the standard library's headers on purpose.
    sources = [path for path in contents.sources if "/usr/include/" not in os.path.normpath(path)]
    for skip in situation.skips:
        has_file = not skip.file or any(_skips_file(skip, path) for path in sources)
        has_function = not skip.function or module.path in skip.function_modules
        if has_file and has_function:
            what = quoted(skip.function or skip.file)
            evidence = f"Entry {skip.number} of `info skip` makes `step` pass over {what}."
            fix = Fix("Turn it off:", (f"{GDB}skip disable {skip.number}",))
            yield Finding("skipped", evidence, fix)


def _at_frame(module: Module, elf: Elf, situation: Situation) -> Iterator[Finding]:
    place = situation.place
    if not place or not place.module:
        return
    function = quoted(place.function) if place.function else "the current function"
    if not is_same_file(place.module, module.path):
        caller = describe_if_elf(place.module)
        names = {elf.soname, os.path.basename(module.path)}
        is_bare = not place.has_line and not place.section.startswith(".plt")
        if is_bare and caller and not names.isdisjoint(caller.needed):
            yield Finding(
                "caller-no-debug-info",
                f"The frame is in {function} of {quoted(place.module)}, which has no lines, so"
                " `step` runs to the end of it and enters no call.",
                Fix("Compile the caller with -g too, or `break` on the library's function."),
            )
        return
    if place.section.startswith(".plt"):
        yield Finding(
            "plt-stub",
            f"The frame is in {place.section[:8]!a}, at a stub that jumps to {function}. A stub has"
            " no source.",
            Fix("Go on into the function itself:", (f"{GDB}step",)),
        )
    elif situation.has_step_mode and not place.has_line:
        evidence = "`step-mode` is on, so `step` stops inside functions that have no lines."
        yield Finding("step-mode", evidence, Fix("Step over them:", (f"{GDB}set step-mode off",)))
    if situation.shows_only_assembly:
        evidence = "The TUI's layout has an assembly window and no source window."
        yield Finding("assembly-view", evidence, Fix("Show the source:", (f"{GDB}layout src",)))


def debugger_findings(
    module: Module, elf: Elf, contents: Contents, situation: Situation
) -> Iterator[Finding]:
    if unread := _unread(module, contents.holder, situation):
        yield unread
    yield from _skipped(module, contents, situation)
    yield from _at_frame(module, elf, situation)
