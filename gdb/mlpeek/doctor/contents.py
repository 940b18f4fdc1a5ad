"""All that a library's files show, whatever a debugger has made of them."""

from __future__ import annotations

import functools
from typing import NamedTuple

from mlpeek.doctor import recipes
from mlpeek.doctor.debug_files import Lookup, find_debug_file, find_supplement, supplement_missing
from mlpeek.doctor.findings import Finding, Fix, examples, shell
from mlpeek.doctor.flags import flag_findings, own_units
from mlpeek.doctor.origin import Origin
from mlpeek.doctor.sources import source_findings
from mlpeek.doctor.split import join_split_units
from mlpeek.errors import PeekError
from mlpeek.native.doctor import Elf, Survey, describe, survey
from mlpeek.target.situation import Situation
from mlpeek.text import counted, quoted

_WITH_G = "Compile the library itself with -g -O0; the flags of the program do not matter."
_FIRST_GDB_FOR_DEBUG_SUP = 17


class Contents(NamedTuple):
    findings: list[Finding]
    holder: str = ""  # the file with DWARF for the library's code, if there is one
    sources: tuple[str, ...] = ()
    summary: str = ""


def corrupt(evidence: str) -> Finding:
    fix = Fix("Rebuild or reinstall it. If it is whole, build mlpeek with a newer libdwarf.")
    return Finding("debug-info-corrupt", f"{evidence}.", fix)


def _debug_file_finding(path: str, elf: Elf, lookup: Lookup, origin: Origin) -> Finding:
    if origin.kind == "debian":
        fix = recipes.debug_package(path, origin)
    else:
        place = lookup.tried[-1] if not elf.debug_link else _beside(lookup, elf)
        advice = (
            f"Put the debug file of this very build at {quoted(place)}, or under a folder named"
            " by `set debug-file-directory`."
        )
        fix = recipes.rebuild(path, origin, advice) if origin.kind != "cmake" else Fix(advice)
    if lookup.mismatch:
        evidence = f"Its debug file is from another build: {lookup.mismatch}."
        return Finding("debug-file-mismatch", evidence, fix)
    evidence = (
        f"Its DWARF was moved to {quoted(elf.debug_link)}, which is not in any of the"
        f" {len(lookup.tried)} places where gdb looks ({examples(lookup.tried)})."
    )
    return Finding("debug-file-missing", evidence, fix)


def _beside(lookup: Lookup, elf: Elf) -> str:
    return next(each for each in lookup.tried if "/.build-id/" not in each or not elf.build_id)


def _without_dwarf(path: str, elf: Elf, origin: Origin) -> Finding:
    """`elf` is the library, or its debug file if that has no DWARF either."""
    if elf.has_file_symbols:
        evidence = (
            "It has no DWARF, but its symbol table is whole, so it was compiled without -g, as in"
            " a Release build, or linked with -S."
        )
        return Finding("no-debug-info", evidence, recipes.rebuild(path, origin, _WITH_G))
    if elf.has_symbols:
        evidence = "It has no DWARF, and its symbols name no source files, as after `strip -g`."
    else:
        evidence = (
            "It has no DWARF and no symbol table, as after `strip` or linking with -s. Nothing"
            " shows whether it was compiled with -g."
        )
    advice = "Build it with -g -O0 and leave out `strip`, -s and `install --strip`."
    return Finding("stripped", evidence, recipes.rebuild(path, origin, advice))


def _judged(
    path: str, holder: str, found: Survey, situation: Situation, origin: Origin
) -> Contents:
    rebuild = functools.partial(recipes.rebuild, path, origin)
    coverage = found.coverage
    if not found.units or 0 < coverage.functions == coverage.uncovered:
        evidence = (
            "Its DWARF covers none of its functions, so they were compiled without -g."
            f" It has {counted(len(found.units), 'unit')}, linked in from elsewhere."
        )
        return Contents([Finding("no-debug-info", evidence, rebuild(_WITH_G))])
    units, findings = join_split_units(path, holder, found.units, situation)
    units = own_units(units)
    findings += flag_findings(units, coverage, rebuild)
    findings += source_findings(holder, units, found.sources, situation.search, origin)
    where = "" if holder == path else f", in {quoted(holder)}"
    summary = (
        f"It has full debug information for {counted(len(units), 'unit')}{where}. It is not"
        " optimised beyond -Og, and its sources are in place."
    )
    return Contents(findings, holder, tuple(found.sources), summary)


def contents_of(path: str, elf: Elf, situation: Situation, origin: Origin) -> Contents:
    holder = path
    if not elf.has_dwarf:
        # gdb may have one from debuginfod, or from a folder that it no longer searches.
        module = situation.module(path)
        if not (holder := module.debug_file if module else ""):
            lookup = find_debug_file(path, elf, situation.search)
            if not lookup.found and (elf.debug_link or lookup.mismatch):
                return Contents([_debug_file_finding(path, elf, lookup, origin)])
            holder = lookup.found or path
        elf = describe(holder)
    if not elf.has_dwarf:
        return Contents([_without_dwarf(path, elf, origin)])

    supplement = ""
    if elf.supplement:
        lookup = find_supplement(holder, elf, situation.search)
        if not (supplement := lookup.found):
            return Contents([supplement_missing(elf, lookup)])
        if elf.has_debug_sup and situation.version[0] < _FIRST_GDB_FOR_DEBUG_SUP:
            evidence = f"gdb {situation.version[0]} cannot read a supplement named in .debug_sup."
            fix = Fix("Use a newer gdb, or run dwz without --dwarf-5.")
            return Contents([Finding("debugger-too-old", evidence, fix)])
    try:
        found = survey(holder, supplement=supplement)
    except PeekError as error:
        if not elf.has_zstd:
            return Contents([corrupt(str(error))])
        evidence = "Its DWARF is compressed with zstd, which this libdwarf cannot read. gdb may."
        command = shell("objcopy", "--decompress-debug-sections", holder, "plain.so")
        fix = Fix("Build mlpeek with libdwarf 2, or examine a decompressed copy:", (command,))
        return Contents([Finding("not-examined", evidence, fix)], holder)
    return _judged(path, holder, found, situation, origin)
