"""Hooks, as gdb's internal breakpoints.

They are set by address, since only at a function's first instruction are its arguments sure to be
in their registers. gdb does not move such a breakpoint when libraries change, so this module does.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping

import gdb

from mlpeek.frontends.gdb import console
from mlpeek.frontends.gdb.registers import convention
from mlpeek.frontends.gdb.stacks import own_frames
from mlpeek.frontends.gdb.target import GdbTarget, current_target, loading_a_library
from mlpeek.target.hooks import Handler, Hit, ReturnPoint
from mlpeek.target.memory import word
from mlpeek.target.protocol import Frame


@functools.cache
def _serves_an_ide() -> bool:
    """A silent stop spares a console user ggml's frame, but would not tell an IDE the thread."""
    with open("/proc/self/cmdline", "rb") as file:
        return bool(re.search(rb"\0--?i(nterpreter)?[=\0](mi|dap)", file.read()))


def _thread() -> int:
    thread = gdb.selected_thread()
    return thread.global_num if thread else 0


def _register(name: str) -> int:
    """Asking for a gdb.Frame would unwind the stack, which costs a sixth of the whole stop."""
    return int(gdb.parse_and_eval(f"${name}")) % 2**64


class _Breakpoint(gdb.Breakpoint):
    """It is also its own Hit."""

    def __init__(self, address: int, on_hit: Callable[[Hit], bool]) -> None:
        self._calls = convention()
        super().__init__(f"*{address:#x}", internal=True)
        self.silent = not _serves_an_ide()
        self.module = gdb.solib_name(address) or gdb.selected_inferior().progspace.filename
        self._address, self._on_hit = address, on_hit

    def stop(self) -> bool:
        try:
            try:
                return self._on_hit(self)
            except KeyboardInterrupt:
                self._on_hit(self)  # Ctrl-C must not cost a node its check.
                raise
        except KeyboardInterrupt:
            console.announce("Quit\n")
            return True
        except Exception as error:
            console.announce(f"mlpeek: {console.reason(error)}\n")
            return True

    def target(self) -> GdbTarget:
        return current_target()

    def thread_id(self) -> int:
        return _thread()

    def address(self) -> int:
        return self._address

    def stops_one_thread(self) -> bool:
        return bool(gdb.parameter("non-stop"))

    def frames(self) -> list[Frame]:
        return own_frames()

    def argument(self, index: int) -> int:
        return _register(self._calls.arguments[index])

    def return_point(self) -> ReturnPoint:
        link = self._calls.link
        value = _register(link or "sp")
        return ReturnPoint(_thread(), value if link else word(current_target(), value))

    def status(self) -> int:
        return _register(self._calls.result) % 2**32

    def switch(self, *, on: bool) -> None:
        if self.enabled != on:
            self.enabled = on


class GdbHooks:
    """One runtime's hooks. A handler may change them, so they are disabled and not deleted."""

    def __init__(self) -> None:
        self._handlers: dict[str, Handler] = {}
        self._entries: dict[str, dict[int, _Breakpoint]] = {}
        self._returns: dict[int, _Breakpoint] = {}
        self._awaited: dict[ReturnPoint, Handler] = {}
        gdb.events.new_objfile.connect(self._module_loaded)
        gdb.events.free_objfile.connect(self._module_freed)
        gdb.events.exited.connect(self._process_ended)

    def at_entries(self, handlers: Mapping[str, Handler]) -> None:
        added = [name for name in handlers if name not in self._handlers]
        self._handlers = dict(handlers)
        self._arm(added)
        if not handlers:
            self._awaited.clear()
        for name, breakpoints in self._entries.items():
            for breakpoint in breakpoints.values():
                breakpoint.switch(on=name in handlers)
        awaited = {point.address for point in self._awaited}
        for address, breakpoint in self._returns.items():
            breakpoint.switch(on=address in awaited)

    def at_return(self, point: ReturnPoint, handler: Handler) -> None:
        def on_hit(hit: Hit) -> bool:
            reached = ReturnPoint(_thread(), point.address)
            should_stop = reached in self._awaited and self._awaited[reached](hit)
            self._awaited.pop(reached, None)
            return should_stop

        if point.address not in self._returns:
            self._returns[point.address] = _Breakpoint(point.address, on_hit)
        self._returns[point.address].switch(on=True)
        self._awaited[point] = handler

    def _arm(self, names: list[str]) -> None:
        if not names or not gdb.selected_inferior().pid or current_target().kind == "core":
            return
        for name in names:
            addresses = current_target().function_addresses(name)
            breakpoints = self._entries.setdefault(name, {})
            # A program's own addresses change when it is relocated, just after it is read.
            for address in breakpoints.keys() - addresses:
                breakpoints.pop(address).delete()
            for address in addresses - breakpoints.keys():
                breakpoints[address] = _Breakpoint(address, self._dispatcher(name))

    def _dispatcher(self, name: str) -> Handler:
        return lambda hit: name in self._handlers and self._handlers[name](hit)

    def _delete(self, is_doomed: Callable[[_Breakpoint], bool]) -> None:
        for breakpoints in (*self._entries.values(), self._returns):
            for address, breakpoint in list(breakpoints.items()):
                if is_doomed(breakpoint):
                    breakpoints.pop(address).delete()

    def _module_loaded(self, _event: object) -> None:
        with loading_a_library():
            self._arm(list(self._handlers))

    def _module_freed(self, event: gdb.FreeObjFileEvent) -> None:
        names = (event.objfile.filename, event.objfile.username)
        self._delete(lambda breakpoint: breakpoint.module in names)

    def _process_ended(self, _event: object) -> None:
        self._awaited.clear()
        self._delete(lambda _: True)
