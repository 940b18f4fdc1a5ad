"""Separate debug files and dwz's supplements, looked for where gdb looks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from mlpeek.doctor.findings import Finding, Fix, examples
from mlpeek.native.doctor import Elf, describe_if_elf, file_crc
from mlpeek.target.situation import Search, is_same_file
from mlpeek.text import quoted


class Lookup(NamedTuple):
    found: str
    tried: list[str]
    mismatch: str  # how the first file that is there differs from the one wanted


def _by_build_id(build_id: str, search: Search) -> list[str]:
    """As build_id_to_bfd_suffix in gdb's build-id.c."""
    return [
        f"{root}{folder}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        for folder in search.debug_directories
        for root in dict.fromkeys(("", search.sysroot))
        if build_id
    ]


def _by_link(path: str, link: str, search: Search) -> Iterator[str]:
    """As find_separate_debug_file in gdb's symfile.c."""
    sysroot = search.sysroot and os.path.realpath(search.sysroot)
    for home in map(os.path.dirname, (path, os.path.realpath(path))):
        yield from (f"{home}/{link}", f"{home}/.debug/{link}")
        real = os.path.realpath(home)
        for folder in search.debug_directories:
            yield f"{folder}{home}/{link}"
            if sysroot and real.startswith(f"{sysroot}/"):
                inside = f"{folder}{real.removeprefix(sysroot)}/{link}"
                yield from (inside, search.sysroot + inside)


def _id_mismatch(path: str, wanted: str) -> str:
    elf = describe_if_elf(path)
    if not elf:
        return f"{quoted(path)} is not a whole ELF file"
    # DWARF 5's supplement has a checksum in place of a build id.
    actual = elf.build_id or (elf.supplement_id if elf.has_debug_sup else "")
    return "" if actual == wanted else f"{quoted(path)} has the id {actual or 'none'}, not {wanted}"


def _crc_mismatch(path: str, wanted: int) -> str:
    if not os.access(path, os.R_OK):
        return f"{quoted(path)} cannot be read"
    crc = file_crc(path)
    return "" if crc == wanted else f"{quoted(path)} has the CRC {crc:08x}, not {wanted:08x}"


def _first_match(owner: str, wanted: dict[str, str | int]) -> Lookup:
    """`wanted` has each candidate's build id or CRC."""
    mismatches = []
    for path, mark in wanted.items():
        if os.path.isfile(path) and not is_same_file(path, owner):
            why = _id_mismatch(path, mark) if isinstance(mark, str) else _crc_mismatch(path, mark)
            if not why:
                return Lookup(path, [], "")
            mismatches.append(why)
    return Lookup("", list(wanted), next(iter(mismatches), ""))


def find_debug_file(path: str, elf: Elf, search: Search) -> Lookup:
    wanted: dict[str, str | int] = dict.fromkeys(_by_build_id(elf.build_id, search), elf.build_id)
    if elf.debug_link:
        wanted |= dict.fromkeys(_by_link(path, elf.debug_link, search), elf.debug_link_crc)
    return _first_match(path, wanted)


def find_supplement(path: str, elf: Elf, search: Search) -> Lookup:
    """As dwarf2_get_dwz_file in gdb's dwz.c."""
    named = os.path.join(os.path.dirname(os.path.realpath(path)), elf.supplement)
    places = [named, *_by_build_id(elf.supplement_id, search)]
    if "/.dwz/" in named:
        tail = named[named.index("/.dwz/") :]
        places += [folder + tail for folder in search.debug_directories]
    return _first_match(path, dict.fromkeys(places, elf.supplement_id))


def supplement_missing(elf: Elf, lookup: Lookup) -> Finding:
    where = lookup.mismatch or f"it is not at {examples(lookup.tried)}"
    return Finding(
        "dwz-missing",
        f"dwz moved part of its DWARF to {quoted(elf.supplement)}, and {where}."
        " Without that file gdb reads none of the DWARF.",
        Fix(
            f"Put the file from the same build at {quoted(lookup.tried[0])}. A distribution ships"
            " it in a debug package of the same source and version."
        ),
    )
