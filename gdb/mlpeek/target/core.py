"""What a core really holds. A debugger fills the holes in one with zeros, or with a newer file."""

from __future__ import annotations

import bisect
import os
import stat
from collections.abc import Callable
from typing import BinaryIO, NamedTuple, TypeVar

from mlpeek.errors import PeekError
from mlpeek.native.files import Mapping, Segment, core_index
from mlpeek.native.memory import Extent
from mlpeek.target.protocol import Region, Target, per_target
from mlpeek.text import quoted

Span = TypeVar("Span", Segment, Mapping)

_LARGEST_PAGE = 65536

# Raises PeekError unless (path, offset in it, address of that byte) holds what the caller expects.
FileCheck = Callable[[str, int, int], None]

# For each core: the paths that it recorded, to those that the user vouches for.
_relocations: dict[tuple[str, int], dict[str, str]] = {}


class Holdings(NamedTuple):
    extents: list[Extent]
    files: list[BinaryIO]  # outside the core; the extents need them open


class Core:
    def __init__(self, path: str) -> None:
        try:
            self._file = open(path, "rb")  # noqa: SIM115 - it lives as long as the Core
        except OSError as error:
            raise PeekError(f"cannot open the core {quoted(path)}: {error.strerror}") from None
        self._written = os.fstat(self._file.fileno()).st_mtime_ns
        self.relocations = _relocations.setdefault((path, self._written), {})
        self._segments, self.mappings = core_index(self._file.fileno())

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def regions(self) -> list[Region]:
        """The memory that the core set out to hold."""
        return [
            Region(s.address, s.address + s.dumped, s.writable, "")
            for s in self._segments
            if s.dumped
        ]

    def extents(self) -> list[Extent]:
        """All that the core itself holds."""
        fd = self._file.fileno()
        return [Extent(s.address, s.present, s.offset, fd) for s in self._segments if s.present]

    def maps(self, address: int) -> bool:
        return _containing(self._segments, address) is not None

    def holdings(self, start: int, end: int, check: FileCheck | None) -> Holdings:
        """Where each byte of a range is, or why one is nowhere."""
        found = Holdings([], [])
        while start < end:
            extent = self._in_core(start) or self._in_mapped_file(start, end, check, found.files)
            found.extents.append(extent)
            start = extent.address + extent.size
        return found

    def _in_core(self, address: int) -> Extent | None:
        segment = _containing(self._segments, address)
        if not segment or address >= segment.address + segment.dumped:
            return None
        if address >= segment.address + segment.present:
            raise PeekError(f"the core is truncated: the bytes at {address:#x} are missing")
        into = address - segment.address
        return Extent(address, segment.present - into, segment.offset + into, self._file.fileno())

    def _in_mapped_file(
        self, start: int, end: int, check: FileCheck | None, files: list[BinaryIO]
    ) -> Extent:
        mapping = _containing(self.mappings, start)
        if not mapping:
            raise PeekError(f"the core does not hold the bytes at {start:#x}")
        path = self.relocations.get(mapping.path, mapping.path)
        offset = mapping.offset + start - mapping.address
        size = min(end, mapping.address + mapping.size) - start
        try:
            self._check_file(path, mapping, offset + size)
            if check:
                check(path, offset, start)
            files.append(open(path, "rb"))  # noqa: SIM115 - the caller reads it
        except (OSError, PeekError) as error:
            fault = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else error
            raise PeekError(
                f"the core left these bytes in {quoted(path)}, which {fault};"
                " `ml relocate FILE` names the right file"
            ) from None
        return Extent(start, size, offset, files[-1].fileno())

    def _check_file(self, path: str, mapping: Mapping, needed: int) -> None:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise PeekError("is not a regular file")
        if status.st_size < max(needed, mapping.offset + mapping.size - _LARGEST_PAGE):
            raise PeekError("is now too short")
        # Moving another file into place keeps its mtime but sets its ctime.
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        if mapping.path not in self.relocations and changed > self._written:
            raise PeekError("changed after the core was written")


def _containing(ranges: list[Span], address: int) -> Span | None:
    index = bisect.bisect_left(ranges, (address + 1,)) - 1
    if index >= 0 and address < ranges[index].address + ranges[index].size:
        return ranges[index]
    return None


@per_target
def core_of(target: Target) -> Core:
    return Core(target.core_path())
