"""Finds a library's singletons without symbols, among its zero-initialised variables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from mlpeek.native.memory import WordRule
from mlpeek.target.constants import sections_of
from mlpeek.target.memory import words
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.provenance import open_source


def static_matches(target: Target, module: str, rules: Sequence[WordRule]) -> Iterator[int]:
    for section in sections_of(target, module, ".bss"):
        start = section.start + -section.start % 8
        with open_source(target, start, section.end) as source:
            hits = source.reader.search(start, section.end - start, rules)
        yield from hits


def static_pointers(target: Target, module: str) -> Iterator[int]:
    for section in sections_of(target, module, ".bss"):
        start = section.start + -section.start % 8
        values = dict.fromkeys(words(target, start, (section.end - start) // 8))
        yield from (value for value in values if 2**16 <= value <= 2**56)


@per_target
def modules_with(target: Target, usual_name: str, function: str) -> list[str]:
    """The libraries that hold some code, whatever they are called."""
    modules = {section.module for section in target.sections()}
    if named := [each for each in modules if os.path.basename(each).startswith(usual_name)]:
        return named
    entries = target.function_addresses(function)
    return [s.module for s in target.sections() if any(s.start <= at < s.end for at in entries)]
