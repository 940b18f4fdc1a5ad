"""The types of TIR and of Relax."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import (
    as_list,
    as_tuple,
    call,
    call_with,
    constructor,
    optional,
    tuple_of,
)
from mlpeek.text import quoted


def is_missing(type_: Node) -> bool:
    return type_.is_null or type_.kind == "MissingType"


def tir_type(expression: Node) -> Piece:
    """The annotation of a TIR variable. It is a str if it still needs `()` to make a variable."""
    type_ = expression["ty"]
    if type_.kind == "PointerType" and "dtype" not in expression.fields:
        # Where types have replaced data types, a plain handle is a pointer to void.
        is_plain = type_["element_type"].dtype == "void"
        if is_plain and type_["storage_scope"].text in ("", "global"):
            return "T.handle"
    if type_.kind == "PrimType" or (type_.is_null and expression.dtype):
        return constructor(expression.dtype)
    return type_


def relax_type(type_: Node) -> Piece:
    return f"R.Prim({quoted(type_.dtype)})" if type_.kind == "PrimType" else type_


def _primitive(_: Printer, node: Node) -> Piece:
    return constructor(node.dtype) if node.dtype else node["dtype"]


def _pointer(_: Printer, node: Node) -> Piece:
    element = node["element_type"]
    pointee = quoted(element.dtype) if element.kind == "PrimType" else element
    return call("T.handle", pointee, node["storage_scope"])


def _tuple(_: Printer, node: Node) -> Piece:
    return call_with("R.Tuple", map(relax_type, node["fields"].items()))


def _rank(node: Node) -> list[Piece]:
    return [] if node["ndim"].integer == -1 else optional("ndim", node["ndim"])


def _tensor_arguments(printer: Printer, node: Node) -> Pieces:
    shape, device = node["shape"], node["vdevice"]
    if not shape.is_null:
        yield tuple_of(shape["values"]) if shape.kind == "relax.ShapeExpr" else shape
    if not node.dtype:
        yield from optional("dtype", node["dtype"])
    elif node.dtype != "void":
        yield f"{'dtype=' * shape.is_null}{quoted(node.dtype)}"
    if shape.is_null:
        yield from _rank(node)
    if not device.is_null:
        yield "vdevice=", printer.globals.get(device, device)


def _tensor(printer: Printer, node: Node) -> Piece:
    return call_with("R.Tensor", _tensor_arguments(printer, node))


def _shape(_: Printer, node: Node) -> Piece:
    values = node["values"]
    return call_with("R.Shape", _rank(node) if values.is_null else [as_list(values.items())])


def _relax_primitive(_: Printer, node: Node) -> Piece:
    return call_with("R.Prim", optional("value", node["value"]) or [quoted(node.dtype)])


def _callable(_: Printer, node: Node) -> Piece:
    parameters, derive = node["params"], node["derive_func"]
    if not derive.is_null:
        return call_with("R.Callable", optional("derive_func", derive["name"]))
    listed = as_tuple(map(relax_type, parameters.items()), parameters.size)
    result = relax_type(node["ret"])
    return call("R.Callable", parameters if parameters.is_null else listed, result, node["purity"])


def _device(_: Printer, node: Node) -> Piece:
    return call("I.vdevice", node["target"], node["vdevice_id"], node["memory_scope"])


def _word(text: str) -> Rule:
    return Rule(lambda _printer, _node: text)


RULES = {
    "PrimType": Rule(_primitive, "dtype"),
    "PointerType": Rule(_pointer, "element_type storage_scope"),
    "TupleType": Rule(_tuple, "fields"),
    "TensorMapType": _word("T.TensorMap()"),
    "VDevice": Rule(_device, "target vdevice_id memory_scope"),
    "relax.AnyType": _word("R.Any"),
    "relax.ObjectType": _word("R.Object"),
    "relax.TensorType": Rule(_tensor, "shape dtype ndim"),
    "relax.ShapeType": Rule(_shape, "ndim"),
    "relax.PrimStructInfo": Rule(_relax_primitive, "dtype"),
    "relax.FuncType": Rule(_callable, "params ret purity"),
}
