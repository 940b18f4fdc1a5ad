"""Says where a range of bytes comes from, before anything reads it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Literal, NamedTuple

from mlpeek.errors import DeviceError, PeekError
from mlpeek.native.memory import Extent, Reader
from mlpeek.target.core import FileCheck, core_of
from mlpeek.target.memory import is_readable
from mlpeek.target.protocol import Region, Target, per_target
from mlpeek.text import byte_size, quoted

# Sanitizers and JITs reserve far more than this, and keep no small objects there.
_MAX_REGION = 64 << 30


class Source(NamedTuple):
    kind: Literal["live", "core", "file"]
    reader: Reader
    file: str | None = None


class DataFile(NamedTuple):
    """Stands in for a target where the bytes are in a file. Its addresses are offsets."""

    path: str
    kind: Literal["file"] = "file"

    def opened(self) -> BinaryIO:
        try:
            if stat.S_ISREG(os.stat(self.path).st_mode):  # Opening a pipe would wait for ever.
                return open(self.path, "rb")
            reason: str | None = "it is not a regular file"
        except OSError as error:
            reason = error.strerror
        raise PeekError(f"cannot read {quoted(self.path)}: {reason}")


@per_target
def _process_reader(target: Target, pid: int) -> Reader:
    return Reader(pid=pid, fallback=target.read)


@per_target
def _core_reader(target: Target) -> Reader:
    return Reader(extents=core_of(target).extents())


def heap_reader(target: Target) -> Reader:
    """For following pointers through memory that no file backs."""
    is_core = target.kind == "core"
    return _core_reader(target) if is_core else _process_reader(target, target.direct_pid())


@contextmanager
def open_source(
    target: Target | DataFile, start: int, end: int, check: FileCheck | None = None
) -> Iterator[Source]:
    """Raises PeekError if some of the bytes are absent, so that they are never read as zeros."""
    if not 0 <= start <= end < 2**64:
        raise PeekError("its strides reach outside the address space")
    if isinstance(target, DataFile):
        with target.opened() as data:
            yield Source("file", Reader(extents=[Extent(0, end, 0, data.fileno())]))
        return
    if target.kind != "core":
        yield Source("live", _process_reader(target, target.direct_pid()))
        return
    extents, files = core_of(target).holdings(start, end, check)
    with ExitStack() as stack:
        for file in files:
            stack.enter_context(file)
        reader = Reader(extents=extents)
        yield Source("file", reader, files[0].name) if files else Source("core", reader)


def is_mapped(target: Target, address: int) -> bool:
    """Whether the process had memory there, even if its core has lost it."""
    return is_readable(target, address) or (target.kind == "core" and core_of(target).maps(address))


def require_host(target: Target, address: int) -> None:
    """A device's addresses are reserved in the process, where a debugger would read zeros."""
    regions = target.regions() if target.kind != "core" and target.is_running() else []
    region = next((each for each in regions if each.start <= address < each.end), None)
    if region and (not region.readable or region.path.startswith("/dev/nvidia")):
        raise DeviceError(f"the program itself cannot read {address:#x}; it may be a GPU's memory")


def memory_map(target: Target) -> list[Region]:
    return core_of(target).regions() if target.kind == "core" else target.regions()


def searchable_regions(target: Target, gaps: list[str]) -> list[Region]:
    """Where objects can be. It adds to `gaps` the reason for each region that it leaves out."""
    regions = []
    for region in memory_map(target):
        # Reading a device's memory can stall or disturb it.
        is_device = region.path.startswith("/dev/") and not region.path.startswith("/dev/zero")
        if not region.writable or is_device:
            continue
        if region.end - region.start > _MAX_REGION:
            amount = byte_size(region.end - region.start)
            gaps.append(f"the {amount} at {region.start:#x} is too large to search")
        else:
            regions.append(region)
    return regions
