"""The `mlpeek` collection of pretty-printers: Nodes, for `print` and for variables views."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gdb
import gdb.printing

from mlpeek.commands.operands import node_of
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console, values
from mlpeek.frontends.gdb.layouts import data_fields
from mlpeek.frontends.gdb.target import current_target
from mlpeek.frontends.gdb.types import PRINTERS
from mlpeek.views.budget import Budget
from mlpeek.views.node import Child, Display, Node, Single

# gdb before 14 shows `{...}` in a variables view instead of the text of a printer with children.
_HIDES_TEXT_OF_PARENTS = int(gdb.VERSION.split(".")[0]) < 14
_print_options: Callable[[], dict[str, Any]] = gdb.print_options  # type: ignore[attr-defined]


class _Stop:
    """What lasts from one stop or command to the next."""

    def __init__(self) -> None:
        self._budget = Budget()
        self._history = 0

    def renew_budget(self, _event: object = None) -> None:
        self._budget = Budget()

    def budget(self) -> Budget:
        # A script shows no prompt between its `print` commands, but each adds to the history.
        if self._history != gdb.history_count():
            self._history, self._budget = gdb.history_count(), Budget()
        return self._budget


_stop = _Stop()


def _reason(error: Exception) -> str:
    """An exception that escaped would blank the whole variables view."""
    return f"<{console.reason(error)}>"


def _text_node(text: str) -> Node:
    return Node(lambda _: text)


def child_value(child: Child) -> gdb.Value | float:
    if isinstance(child, Single):
        return gdb.Value(child).cast(gdb.lookup_type("float"))
    if isinstance(child, (int, float)):
        return child
    # A Python string would become an array that shows no value and opens into characters.
    return values.node_value(_text_node(child) if isinstance(child, str) else child)


class _Printer:
    """Flat in `print`; a line with children in a variables view.

    gdb does not say which it wants, but only flat printing starts by asking for `display_hint`.
    Hiding `children` then keeps `print` from walking a whole graph.
    """

    def __init__(self, value: gdb.Value, *, is_pointer: bool):
        self._value = value
        self._is_pointer = is_pointer
        self._is_flat: bool | None = None
        self._hides_children = False

    def __getattr__(self, name: str) -> Any:
        if name not in ("display_hint", "to_string", "children"):
            raise AttributeError(name)
        if self._is_flat is None:
            self._is_flat = self._hides_children = name == "display_hint"
        if name == "to_string":
            return self._text
        if name == "children" and not self._hides_children and self._node.children:
            return self._children
        raise AttributeError(name)

    @functools.cached_property
    def _node(self) -> Node:
        try:
            return _node_for(self._value)
        except Exception as error:
            return _text_node(_reason(error))

    def _text(self) -> str:
        options = _print_options()
        display = Display(None if options.get("summary") else _stop.budget())
        if display.budget and self._is_flat and not self._is_pointer:
            display = display._replace(max_values=options["max_elements"] or sys.maxsize)
        try:
            text = self._node.text(display)
        except Exception as error:
            text = _reason(error)
        if self._is_pointer and options["address"]:
            return f"{int(values.dereferenced(self._value)):#x} {text}"
        return text

    def _children(self) -> Iterator[tuple[str, gdb.Value | float]]:
        # gdb keeps the iterator, so the view gets both the text and the children.
        self._hides_children = _HIDES_TEXT_OF_PARENTS
        return self._each_child()

    def _each_child(self) -> Iterator[tuple[str, gdb.Value | float]]:
        assert self._node.children
        names = set()
        try:
            for name, child in self._node.children():
                names.add(name)
                yield name, child_value(child)
            if self._node.lists_members:
                yield from _other_members(self._value, names)
        except Exception as error:
            yield "error", child_value(_reason(error))


def _other_members(value: gdb.Value, shown: set[str]) -> Iterator[tuple[str, gdb.Value]]:
    value = values.dereferenced(value)
    type_ = value.type.strip_typedefs()
    if type_.code == gdb.TYPE_CODE_PTR and type_.target().code != gdb.TYPE_CODE_VOID:
        value = value.dereference()
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        for field, _, _ in data_fields(value.type.strip_typedefs()):
            if field.name not in shown and field.name != "padding" and not field.is_base_class:
                yield field.name or "anonymous", value[field]


def _node_for(value: gdb.Value) -> Node:
    subject = values.subject_of(value)
    if subject.address == 0:
        raise PeekError("null")
    return node_of(current_target(), subject)


class _Collection(gdb.printing.PrettyPrinter):
    def __init__(self) -> None:
        names = {printer.name for printer in PRINTERS.values()}
        self._by_name = {name: gdb.printing.SubPrettyPrinter(name) for name in sorted(names)}
        super().__init__("mlpeek", list(self._by_name.values()))

    def __call__(self, value: gdb.Value) -> Any:
        if values.read_token(value):
            return _Printer(value, is_pointer=False)
        try:
            known = values.printed_type(value)
            if not known or not self._by_name[PRINTERS[known[0].name].name].enabled:
                return None
            # gdb has its own words for a value that it cannot fetch, and /x asks for the bits.
            if values.dereferenced(value).is_optimized_out or "format" in _print_options():
                return None
        except gdb.error:
            return None
        return _Printer(value, is_pointer=known[1])


def register() -> None:
    gdb.printing.register_pretty_printer(None, _Collection())
    gdb.events.stop.connect(_stop.renew_budget)
    gdb.events.before_prompt.connect(_stop.renew_budget)
