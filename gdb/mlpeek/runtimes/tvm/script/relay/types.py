"""Relay's types, and the definitions of algebraic data types."""

from __future__ import annotations

from collections.abc import Iterable

from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter, rule
from mlpeek.runtimes.tvm.script.syntax import as_list, call, call_with, commas, tuple_of
from mlpeek.text import escaped


def bare_name(printer: RelayPrinter, node: Node) -> Piece:
    name = node["name"]
    return escaped(name.text[: printer.limit]) or name


def type_parameters(variables: Node) -> Piece:
    return "" if variables.is_empty else as_list(variables.items())


def tensor_type(shape: Iterable[Piece], dtype: Piece) -> Piece:
    return "Tensor[(", commas(shape), "), ", dtype, "]"


def _tensor(_: RelayPrinter, node: Node) -> Piece:
    dtype = escaped(node["dtype"].text) or node["dtype"]
    return dtype if node["shape"].is_empty else tensor_type(node["shape"].items(), dtype)


def _variable(printer: RelayPrinter, node: Node) -> str:
    return printer.type_names.find(node) or printer.type_names.add(node)


def _function(_: RelayPrinter, node: Node) -> Pieces:
    yield "fn ", call_with(type_parameters(node["type_params"]), node["arg_types"].items())
    yield " -> ", node["ret_type"]
    if not node["type_constraints"].is_empty:
        yield " /* where ", commas(node["type_constraints"].items()), " */"


def _constructor(node: Node) -> Piece:
    return node if node["inputs"].is_empty else call_with(node, node["inputs"].items())


def _definition(printer: RelayPrinter, node: Node) -> Pieces:
    yield "type ", node["header"], type_parameters(node["type_vars"]), " {"
    constructors = map(_constructor, node["constructors"].items())
    yield printer.further_in(printer.on_a_line(each, ",") for each in constructors)
    yield printer.on_a_line("}")


RULES = {
    "relay.TensorType": rule(_tensor, "shape dtype"),
    "relay.RefType": rule(lambda _, node: call("ref", node["value"]), "value"),
    "relay.TypeData": rule(_definition, "header type_vars constructors"),
    "TupleType": rule(lambda _, node: tuple_of(node["fields"]), "fields"),
    "FuncType": rule(_function, "arg_types ret_type"),
    "TypeVar": rule(_variable, "name"),
    "GlobalTypeVar": rule(bare_name, "name"),
    "TypeCall": rule(lambda _, node: (node["func"], as_list(node["args"].items())), "func args"),
    "IncompleteType": rule(lambda _printer, _node: "_"),
    "Any": rule(lambda _printer, _node: "?"),
}
