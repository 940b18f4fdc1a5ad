"""Small reads: words, strings and the sections that addresses fall in."""

from __future__ import annotations

import bisect
import struct

from mlpeek.errors import UnreadableError
from mlpeek.target.protocol import Section, Target, per_target

PAGE = 4096


def words(target: Target, address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}Q", target.read(address, 8 * count))


def word(target: Target, address: int) -> int:
    return words(target, address, 1)[0]


def is_readable(target: Target, address: int) -> bool:
    try:
        target.read(address, 1)
    except UnreadableError:
        return False
    return True


def decode_text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def c_string(target: Target, address: int, limit: int = 256) -> str | None:
    """None unless a string of fewer than `limit` bytes can be read there."""
    try:
        raw = target.read(address, min(limit, PAGE - address % PAGE))
        if b"\0" not in raw and len(raw) < limit:
            raw += target.read(address + len(raw), limit - len(raw))
    except UnreadableError:
        return None
    text, end, _ = raw.partition(b"\0")
    return decode_text(text) if end else None


@per_target
def _section_starts(target: Target) -> list[int]:
    return [section.start for section in target.sections()]


def section_at(target: Target, address: int) -> Section | None:
    index = bisect.bisect_right(_section_starts(target), address) - 1
    if index >= 0 and address < target.sections()[index].end:
        return target.sections()[index]
    return None


def is_code(target: Target, address: int) -> bool:
    section = section_at(target, address)
    # A program that is not position-independent names a library's function by its PLT entry.
    return section is not None and section.name.startswith((".text", ".plt"))


def rtti_name(target: Target, address: int) -> str | None:
    """The mangled class name of the polymorphic C++ object at an address."""
    try:
        vtable = word(target, address)
        if not section_at(target, vtable):
            return None
        return c_string(target, word(target, word(target, vtable - 8) + 8), limit=1024)
    except UnreadableError:
        return None
