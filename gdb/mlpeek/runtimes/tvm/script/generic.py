"""Scalars, containers, attributes, and objects that have no rule of their own."""

from __future__ import annotations

from collections.abc import Iterator

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.objects import Unknown, Word
from mlpeek.runtimes.tvm.script.names import identifier
from mlpeek.runtimes.tvm.script.nodes import MAPPING, SCALAR, SEQUENCE, TENSOR, Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import as_dict, as_list, call_with, number, optional
from mlpeek.text import escaped

_DECIMAL_BITS = 4096  # Python refuses to write much longer integers in decimal.


def scalar(printer: Printer, node: Node) -> str:
    value = node.value
    if isinstance(value, Unknown):
        return f"<{escaped(value.reason)}>"
    if isinstance(value, Word):
        is_bare = printer.is_brief or value.kind == "pointer"
        return escaped(node.text) if is_bare else printer.quoted(node.text)
    if isinstance(value, str):
        return printer.quoted(value)
    if isinstance(value, bytes):
        return repr(value[: printer.limit])
    if isinstance(value, int) and value.bit_length() > _DECIMAL_BITS:
        return hex(value)
    return number(value) if isinstance(value, float) and not printer.is_brief else repr(value)


def typed(printer: Printer, node: Node) -> Piece:
    """For places where the parser takes a bare `1` as something other than an int32 constant."""
    is_parsed = printer.is_python and not printer.is_brief
    if is_parsed and node.kind == "IntImm" and node.dtype == "int32":
        return "T.int32(", node, ")"
    return node


def _element(printer: Printer, node: Node) -> Piece:
    if printer.is_brief or not printer.rule(node).is_statement:
        return typed(printer, node)
    return printer.indented(node), printer.on_a_line()


def _sequence(printer: Printer, node: Node) -> Piece:
    return as_list(_element(printer, item) for item in node.items())


def _mapping(printer: Printer, node: Node) -> Piece:
    return as_dict((key, _element(printer, value)) for key, value in node.pairs(printer.limit))


def _tensor(_: Printer, node: Node) -> str:
    try:
        return f"<tensor {node.object.tensor().type_text} at {node.object.address:#x}>"
    except PeekError as error:
        return f"<tensor at {node.object.address:#x}: {escaped(str(error))}>"


def keywords(printer: Printer, node: Node) -> Pieces:
    """An object's fields, or the entries of DictAttrs, as keyword arguments."""
    if node.kind == "DictAttrs":
        for key, value in attributes(printer, node):
            yield identifier(key.text) if key.text else key, "=", typed(printer, value)
    elif node.kind in (SCALAR, SEQUENCE, MAPPING, TENSOR):
        yield from optional("attrs", node)
    else:
        for name, raw in node.fields.items():
            if raw is not None or name != "span":
                yield f"{escaped(name)}=", _element(printer, node[name])


def attributes(printer: Printer, attrs: Node) -> Iterator[tuple[Node, Node]]:
    return (attrs["__dict__"] if "__dict__" in attrs.fields else attrs).pairs(printer.limit)


def _record(printer: Printer, node: Node) -> Piece:
    fields = keywords(printer, node) if node.fields else ["<no reflected fields>"]
    return call_with(escaped(node.key), fields)


def _dict_attrs(_: Printer, node: Node) -> Piece:
    return node["__dict__"]


def _target(printer: Printer, node: Node) -> Piece:
    def entries() -> Iterator[tuple[Piece, Piece]]:
        kind = node["kind"]
        yield '"kind"', kind["name"] if kind.fields else kind
        if node["tag"].text:
            yield '"tag"', node["tag"]
        yield '"keys"', node["keys"]
        yield from node["attrs"].pairs(printer.limit)

    return call_with("T.target", [as_dict(entries())], optional("host", node["host"]))


GENERIC = Rule(_record)
RULES = {
    SCALAR: Rule(scalar),
    SEQUENCE: Rule(_sequence),
    MAPPING: Rule(_mapping),
    TENSOR: Rule(_tensor),
    "DictAttrs": Rule(_dict_attrs, "__dict__"),
    "Target": Rule(_target, "kind keys attrs"),
}
