"""Numbers as Relay spells them, and the attributes of calls and functions."""

from __future__ import annotations

import math

from mlpeek.runtimes.tvm.objects import Word
from mlpeek.runtimes.tvm.script import generic
from mlpeek.runtimes.tvm.script.nodes import SCALAR, SEQUENCE, Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter, rule
from mlpeek.runtimes.tvm.script.syntax import call_with
from mlpeek.text import escaped, quoted

SUFFIXES = {
    "bool": "",
    "int16": "i16",
    "int32": "",
    "int64": "i64",
    "float16": "f16",
    "float32": "f",
    "float64": "f64",
}
LARGEST_FLOAT32 = (2 - 2**-23) * 2**127
# Defaults are code, not data. A short line leaves out just these, which change nothing.
_NEUTRAL_AT_ONE = ("strides", "dilation", "groups")
_USUAL_LAYOUTS = {"relay.attrs.Conv2DAttrs": {"data_layout": "NCHW", "kernel_layout": "OIHW"}}
_MOST_AXES = 8


def literal(value: float, dtype: str) -> str:
    if dtype == "bool" and value in (0, 1):
        return str(bool(value))
    # The parser has no infinity but that of float32, and TVM no literals of the other types.
    return repr(value).removesuffix(".0") + SUFFIXES.get(dtype, "f" * isinstance(value, float))


def _scalar(printer: RelayPrinter, node: Node) -> str:
    value = node.value
    if isinstance(value, float):
        return literal(value, "float64" if LARGEST_FLOAT32 < abs(value) < math.inf else "float32")
    if isinstance(value, Word) and value.kind == "dtype":
        return quoted("" if node.text == "void" else node.text)
    return generic.scalar(printer, node)


def _immediate(_: RelayPrinter, node: Node) -> Piece:
    value = node["value"].value
    return literal(value, node.dtype) if isinstance(value, (int, float)) else node["value"]


def keywords(printer: RelayPrinter, attrs: Node) -> Pieces:
    if attrs.kind != "DictAttrs":
        yield from ((f"{escaped(name)}=", attrs[name]) for name in attrs.fields)
        if not attrs.fields and not attrs.is_null and not _is_record(attrs):
            yield "attrs=", attrs
        return
    for key, value in sorted(generic.attributes(printer, attrs), key=lambda pair: pair[0].text):
        yield escaped(key.text[: printer.limit]) or key, "=", value


def _is_record(node: Node) -> bool:
    return not node.kind.startswith("<")


def _says_nothing(attrs: Node, name: str) -> bool:
    value = attrs[name]
    if value.is_null or value.value in ("", Word("dtype", "void")):
        return True
    if name in _NEUTRAL_AT_ONE:
        numbers = value.head(_MOST_AXES) if value.kind == SEQUENCE else [value]
        return len(numbers) < _MOST_AXES and all(each.integer == 1 for each in numbers)
    return _USUAL_LAYOUTS.get(attrs.key, {}).get(name) == value.text


def call_attributes(printer: RelayPrinter, call: Node) -> Pieces:
    attrs = call["attrs"]
    if printer.is_brief and attrs.fields and attrs.kind != "DictAttrs":
        names = (name for name in attrs.fields if not _says_nothing(attrs, name))
        yield from ((f"{escaped(name)}=", attrs[name]) for name in names)
        return
    yield from keywords(printer, attrs)
    if _is_record(attrs) and call["op"]["attrs_type_key"].text != attrs.key:
        yield f"attrs_type_key={quoted(attrs.key)}"


def _constraints(device: Node) -> list[Piece]:
    found: list[Piece] = []
    for field, unset in (
        ("device_type_int", (-1, 0)),
        ("virtual_device_id", (-1,)),
        ("target", (None,)),
        ("memory_scope", ("",)),
    ):
        if device[field].value not in unset:
            found.append((field.removesuffix("_int"), "=", device[field]))
    return found


def device_of(expression: Node) -> list[Piece]:
    device = expression["virtual_device_"]
    is_free = device.is_null or (device.kind == "VirtualDevice" and not _constraints(device))
    return [] if is_free else [("virtual_device=", device)]


RULES = {
    SCALAR: rule(_scalar),
    "IntImm": rule(_immediate, "value"),
    "FloatImm": rule(_immediate, "value"),
    "VirtualDevice": rule(
        lambda _, node: call_with("VirtualDevice", _constraints(node)),
        "device_type_int virtual_device_id target memory_scope",
    ),
}
