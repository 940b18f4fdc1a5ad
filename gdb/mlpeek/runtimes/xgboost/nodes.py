"""Any XGBoost value as a Node. It needs none of libstdc++'s printers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from mlpeek.errors import PeekError
from mlpeek.runtimes.xgboost import arrays
from mlpeek.target.values import NUMBERS, POINTERS, Array, Value
from mlpeek.text import bracketed, counted, escaped, number
from mlpeek.views.node import Child, Children, Display, Node, Single, child_text, sequence
from mlpeek.views.tensor_node import array_node

_PREVIEW = 4

# The types that have a form of their own, by template. internals.py adds most.
FORMS: dict[str, Callable[[Value], Child]] = {
    "std::basic_string": lambda value: escaped(value.text()) or '""',
    "xgboost::common::ParamArray": lambda value: bracketed(
        map(number, value["values_"].array().unpacked("f"))
    ),
    **dict.fromkeys(
        (arrays.TENSOR, arrays.TENSOR_VIEW), lambda value: array_node(arrays.tensor_of(value))
    ),
    **dict.fromkeys(
        ("std::vector", *arrays.OWN_FLAT), lambda value: array_child(arrays.array_of(value))
    ),
}


def guarded(make: Callable[[], Child]) -> Child:
    """One bad member must not hide the others."""
    try:
        return make()
    except PeekError as error:
        return f"<{error}>"


def _number(value: Value) -> Child:
    if value.type.kind == "float":
        return Single(value) if value.type.size == 4 else float(value)
    if value.type.kind == "bool":
        return {0: "false", 1: "true"}.get(int(value), int(value))
    names = value.type.enumerators() if value.type.kind == "enum" else {}
    return next((escaped(name) for name in names if names[name] == int(value)), int(value))


def preview(count: int, items: Iterable[str], limit: int = _PREVIEW) -> str:
    return ", ".join([*islice(items, limit), *["..."] * (count > limit)])


def list_node(count: int, load: Callable[[range], Sequence[Child]]) -> Node:
    def text(display: Display) -> str:
        brief = Display(None)
        shown = range(min(count, _PREVIEW if display.budget else 0))
        items = preview(count, (child_text(item, brief) for item in load(shown)))
        return counted(count, "item") + f" = {{{items}}}" * bool(shown)

    return sequence("", count, load)._replace(text=text)


def array_child(array: Array) -> Node:
    if arrays.is_numeric(array.item):
        return array_node(arrays.flat_tensor(array))
    return list_node(array.length, lambda indexes: [child_of(array.at(i)) for i in indexes])


def table_node(count: int, entries: Callable[[], Children]) -> Node:
    def text(_: Display) -> str:
        lines = (f"{name}={child_text(child, Display(None))}" for name, child in entries())
        return f"{{{preview(count, lines)}}}"

    return Node(text, entries)


def map_entries(value: Value) -> Children:
    for key, item in value.entries():
        yield child_text(child_of(key), Display(None)), child_of(item)


def members(value: Value, skip: Iterable[str] = ()) -> Iterator[tuple[str, Child]]:
    for name in value.type.fields:
        if name not in skip and not name.startswith("_vptr"):
            yield escaped(name), guarded(lambda name=name: unguarded_child(value[name]))  # type: ignore[misc]


def unguarded_child(value: Value) -> Child:
    type_ = value.type
    if type_.kind in NUMBERS:
        return _number(value)
    if type_.template in FORMS:
        return FORMS[type_.template](value)
    if type_.kind == "array":
        return array_child(value.array())
    if type_.template == "std::map":
        return table_node(value.entry_count(), lambda: map_entries(value))
    if type_.kind == "pointer" or type_.template in POINTERS:
        return f"{value.pointer():#x}"
    if type_.name.startswith("std::") or not type_.fields:
        return f"<{escaped(type_.template)}>"
    return table_node(len(type_.fields), lambda: members(value))


def child_of(value: Value) -> Child:
    return guarded(lambda: unguarded_child(value))
