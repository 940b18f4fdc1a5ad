"""The Target, from gdb."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal

import gdb

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.frontends.gdb import stacks
from mlpeek.frontends.gdb.layouts import GdbType, struct_type
from mlpeek.frontends.gdb.members import members_of
from mlpeek.target.memory import is_code
from mlpeek.target.protocol import Described, Region, Section, Stack
from mlpeek.target.types import Type

# gdb before 15 dies of an internal error if asked for more than it can allocate.
_MAX_READ = 64 << 20

_MI_RECORD = re.compile(r'[~&]"((?:\\.|[^"\\])*)"\n')
_ADDRESS = re.compile(r" at (?:address )?(0x[0-9a-f]+)")
_SYMBOL = re.compile(r"^(0x\w+) +(.*)$", re.MULTILINE)
_SECTION = re.compile(r"^\s*(0x\w+) - (0x\w+) is (\.\S+)(?: in (.*))?$", re.MULTILINE)
_REGION = re.compile(
    r"^\s*(0x\w+) +(0x\w+) +0x\w+ +0x\w+ +([-r][-w][-x][ps]) *(.*?) *$", re.MULTILINE
)


def _unquoted(record: re.Match[str]) -> str:
    return os.fsdecode(os.fsencode(record[1]).decode("unicode_escape").encode("latin-1"))


def output_of(command: str) -> str:
    """Under MI, gdb 18 captures a command's text already wrapped in stream records."""
    gdb.flush()  # It would also capture the unfinished line of a `print`.
    try:
        return _MI_RECORD.sub(_unquoted, gdb.execute(command, to_string=True))
    except gdb.error as error:
        raise PeekError(str(error)) from None


_is_starting = [False]


@contextmanager
def loading_a_library() -> Iterator[None]:
    """gdb calls a thread stopped while it starts the program, though it is waiting for it."""
    _is_starting.append(True)
    try:
        yield
    finally:
        _is_starting.pop()


def _is_stopped() -> bool:
    thread = gdb.selected_thread()
    return not _is_starting[-1] and thread is not None and thread.is_stopped()


def _att_syntax() -> AbstractContextManager[object]:
    is_x86 = gdb.selected_inferior().architecture().name().startswith("i386")
    return gdb.with_parameter("disassembly-flavor", "att") if is_x86 else nullcontext()


class GdbTarget:
    def __init__(self, inferior: gdb.Inferior) -> None:
        self._inferior = inferior
        self.cache: dict[Hashable, Any] = {}
        connection = inferior.connection.type if inferior.connection else "native"
        self.kind: Literal["local", "remote", "core"] = (
            "local" if connection == "native" else "core" if connection == "core" else "remote"
        )
        self._types: dict[str, Type | None] = {}
        self._names: dict[int, str] = {}
        self._functions: dict[str, list[int]] = {}

    def read(self, address: int, size: int) -> bytes:
        if address < 0 or address + size >= 2**64 or size > _MAX_READ:
            raise UnreadableError(address % 2**64)
        try:
            return bytes(self._inferior.read_memory(address, size)) if size else b""
        except gdb.MemoryError:
            raise UnreadableError(address) from None

    @functools.cached_property
    def _is_own_child(self) -> bool:
        """In another pid namespace, the same number is another process."""
        try:
            with open(f"/proc/{self._inferior.pid}/status", "rb") as status:
                return b"\nTracerPid:\t%d\n" % os.getpid() in status.read()
        except OSError:
            return False

    def direct_pid(self) -> int:
        is_safe = self.kind == "local" and self._is_own_child and not gdb.current_recording()
        return self._inferior.pid if is_safe else 0

    @functools.cached_property
    def _files(self) -> str:
        return output_of("info files")

    def is_running(self) -> bool:
        return bool(self._inferior.pid)

    def core_path(self) -> str:
        match = re.search(r"core dump file:\s*`(.*?)',\s+file type", self._files, re.DOTALL)
        if not match:
            raise PeekError("gdb does not say which core it has open")
        return match[1]

    def regions(self) -> list[Region]:
        if not self._inferior.pid:
            raise PeekError("the program is not running")
        return [
            Region(int(start, 16), int(end, 16), access.startswith("rw"), path, access[0] == "r")
            for start, end, access, path in _REGION.findall(output_of("info proc mappings"))
        ]

    @functools.cached_property
    def _sections(self) -> list[Section]:
        return sorted(
            Section(int(start, 16), int(end, 16), name, module)
            for start, end, name, module in _SECTION.findall(self._files)
            if name != ".tbss"  # It takes no room, and overlaps what follows it.
        )

    def sections(self) -> list[Section]:
        return self._sections

    def data_symbol(self, name: str) -> int | None:
        """An expression is also tried as a file name, which can take 40 ms. But a command that
        fails while the program runs makes gdb stop waiting for it."""
        try:
            if not _is_stopped():
                return int(gdb.parse_and_eval(f"&'{name}'"))
            match = _ADDRESS.search(output_of(f"info address {name}"))
        except (gdb.error, PeekError):
            return None
        return int(match[1], 16) if match else None

    def function_addresses(self, name: str) -> list[int]:
        if name not in self._functions:
            self._functions[name] = self._find_functions(name)
        return self._functions[name]

    def _find_functions(self, name: str) -> list[int]:
        if _is_stopped() and not self.data_symbol(name):
            return []
        try:
            addresses = {place.pc for place in gdb.decode_line(name)[1] or () if place.pc}
        except gdb.error:
            addresses = self._misfiled_functions(name)
        # gdb also lists inlined copies, clones and PLT stubs, whose arguments are elsewhere.
        whole = re.compile(rf"{re.escape(name)}(\(.*\)( const)?)?")
        return sorted(at for at in addresses if whole.fullmatch(self.function_at(at)))

    def _misfiled_functions(self, name: str) -> set[int]:
        """patchelf can give symbols the wrong section, and gdb then takes them for variables."""
        if not (first := self.data_symbol(name)) or not is_code(self, first):
            return set()
        listed = _SYMBOL.findall(output_of(f"info variables -q ^{name}"))
        names = {int(address, 16): text for address, text in listed}
        self._names.update(names)
        return set(names)

    def function_at(self, address: int) -> str:
        if address not in self._names:
            match = re.match(r"(.*) in section \.text", output_of(f"info symbol {address:#x}"))
            self._names[address] = (
                match[1] if match and not re.search(r" \+ \d+$", match[1]) else ""
            )
        return self._names[address]

    def members(self, type_name: str, anchor: str, address: int) -> list[Described]:
        return members_of(type_name, anchor, address)

    def stacks(self) -> list[Stack]:
        return stacks.read_stacks(self._inferior)

    def type(self, name: str) -> Type | None:
        if name not in self._types:
            found = struct_type(name)
            self._types[name] = GdbType(found) if found else None
        return self._types[name]

    def disassemble(self, address: int, count: int) -> list[tuple[int, str]]:
        try:
            with gdb.with_parameter("print asm-demangle", False), _att_syntax():
                listing = self._inferior.architecture().disassemble(address, count=count)
        except gdb.error:
            return []
        return [(each["addr"], each["asm"]) for each in listing]


_targets: dict[tuple[int, int, int | None], GdbTarget] = {}


def current_target() -> GdbTarget:
    inferior = gdb.selected_inferior()
    key = (inferior.num, inferior.pid, inferior.connection_num)
    if key not in _targets:
        _targets[key] = GdbTarget(inferior)
    return _targets[key]


def register() -> None:
    events = gdb.events
    for event in (events.new_objfile, events.free_objfile, events.clear_objfiles, events.exited):
        event.connect(lambda _: _targets.clear())
