"""Finds constants without symbols, by their contents or by the code that uses them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mlpeek.errors import UnreadableError
from mlpeek.target.memory import c_string, section_at
from mlpeek.target.protocol import Section, Target, per_target

_WINDOW = 1 << 20


def find_bytes(target: Target, sections: list[Section], needle: bytes) -> Iterator[int]:
    for section in sections:
        for start in range(section.start, section.end, _WINDOW):
            try:
                window = target.read(start, min(_WINDOW + len(needle) - 1, section.end - start))
            except UnreadableError:
                break
            at = window.find(needle)
            while at >= 0:
                yield start + at
                at = window.find(needle, at + 1)


@per_target
def _by_module(target: Target) -> dict[str, list[Section]]:
    grouped: dict[str, list[Section]] = {}
    for section in target.sections():
        grouped.setdefault(section.module, []).append(section)
    return grouped


def sections_of(target: Target, module: str, *names: str) -> list[Section]:
    return [section for section in _by_module(target).get(module, ()) if section.name in names]


def literal_sections(target: Target, module: str) -> list[Section]:
    return sections_of(target, module, ".rodata")


def table_sections(target: Target, module: str) -> list[Section]:
    """Where constant tables of pointers go. Only a fixed-address program has them in .rodata."""
    names = (".data.rel.ro", ".data") if module else (".data.rel.ro", ".data", ".rodata")
    return sections_of(target, module, *names)


@per_target
def returned_literal(target: Target, function: int) -> str | None:
    """The string of a function whose body is `return "text";`, read from its machine code."""
    literals: list[str | None] = []
    for _, instruction in target.disassemble(function, 12):
        if re.match(r"(rep\w* )?ret", instruction):
            return literals[0] if len(literals) == 1 else None
        if re.match(r"j|call", instruction):
            break
        for number in re.findall(r"0x[0-9a-f]+", instruction):
            section = section_at(target, int(number, 16))
            if section and section.name == ".rodata":
                literals.append(c_string(target, int(number, 16)))
    return None
