"""The expressions of Relax that fit on one line."""

from __future__ import annotations

import math

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.objects import Word
from mlpeek.runtimes.tvm.script.expressions import atom
from mlpeek.runtimes.tvm.script.generic import typed
from mlpeek.runtimes.tvm.script.nodes import TENSOR, Node
from mlpeek.runtimes.tvm.script.printer import Piece, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import as_list, as_tuple, call, nested_lists, number
from mlpeek.text import quoted

_MOST_ELEMENTS = 256
_MOST_BRIEF_ELEMENTS = 8


def operand(printer: Printer, node: Node) -> Piece:
    """Relax needs to be told what a bare string or number is."""
    if node.kind == "StringImm":
        return call("R.str", node)
    return typed(printer, node)


def _elements(data: Node, type_: Node, most: int) -> str | None:
    """Nested lists, if the tensor is small, readable and of the shape that its type says."""
    try:
        tensor = data.object.tensor()
        if not 0 < tensor.elements <= most:
            return None
        values = tensor.read(lambda elements: elements.values())
    except PeekError:
        return None
    shape = [extent.integer or 0 for extent in type_["shape"]["values"].head(most)]
    if math.prod(shape) != len(values) or min(shape, default=1) < 1:
        return None
    texts = [str(bool(value)) if type_.dtype == "bool" else number(value) for value in values]
    return nested_lists(texts, shape)


def _constant(printer: Printer, node: Node) -> Piece:
    data, type_ = node["value"], node["ty"]
    if isinstance(data.value, Word) and data.value.kind == "dtype":
        return f"R.dtype({quoted(data.text)})"
    if data.kind != TENSOR:
        return call("I.GenericConst", data, type_)
    most = _MOST_BRIEF_ELEMENTS if printer.is_brief else _MOST_ELEMENTS
    return call("R.const", _elements(data, type_, most) or data, quoted(type_.dtype))


def _tuple(printer: Printer, node: Node) -> Piece:
    fields = node["fields"]
    if fields.is_empty:
        return "R.tuple()"
    return as_tuple((operand(printer, field) for field in fields.items()), fields.size)


def _tuple_item(_: Printer, node: Node) -> Piece:
    whole = node["tuple_value"]
    if whole.kind == "Tuple":  # Python itself would pick the item.
        return call("R.TupleGetItem", whole, node["index"])
    return atom(whole), "[", node["index"], "]"


def _shape(_: Printer, node: Node) -> Piece:
    return call("R.shape", as_list(node["values"].items()))


def _primitive_value(printer: Printer, node: Node) -> Piece:
    return call("R.prim_value", typed(printer, node["value"]))


def _external(_: Printer, node: Node) -> Piece:
    return call("R.ExternFunc", node["global_symbol"])


RULES = {
    "Tuple": Rule(_tuple, "fields"),
    "TupleGetItem": Rule(_tuple_item, "tuple_value index"),
    "relax.Constant": Rule(_constant, "value"),
    "relax.ShapeExpr": Rule(_shape, "values"),
    "relax.PrimValue": Rule(_primitive_value, "value"),
    "relax.ExternFunc": Rule(_external, "global_symbol"),
}
