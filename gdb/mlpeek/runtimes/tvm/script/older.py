"""The parts of TIR that only the releases with Relay have."""

from __future__ import annotations

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.script.nodes import TENSOR, Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.statements import scoped
from mlpeek.runtimes.tvm.script.syntax import (
    as_list,
    call,
    call_with,
    nested_lists,
    number,
    optional,
)
from mlpeek.runtimes.tvm.script.variables import indexed, producer, region_of
from mlpeek.text import quoted

_MOST_ELEMENTS = 256


def _unless_true(keyword: str, condition: Node) -> list[Piece]:
    is_true = (condition["value"] if condition.kind == "Broadcast" else condition).integer == 1
    return [] if is_true else optional(keyword, condition)


def _allocate(printer: Printer, node: Node) -> Piece:
    variable = node["buffer_var"]
    arguments = [as_list(node["extents"].items()), node["dtype"], variable["ty"]["storage_scope"]]
    options = _unless_true("condition", node["condition"])
    options += optional("annotations", node["annotations"])
    return scoped(printer, node, call_with("T.allocate", arguments, options), variable)


def _values(data: Node) -> Piece:
    try:
        if data.kind == TENSOR and 0 < (tensor := data.object.tensor()).elements <= _MOST_ELEMENTS:
            values = tensor.read(lambda elements: elements.values())
            return nested_lists(list(map(number, values)), [len(values)])
    except PeekError:
        pass
    return data


def _allocate_constant(printer: Printer, node: Node) -> Piece:
    arguments = [_values(node["data"]), node["dtype"], as_list(node["extents"].items())]
    options = optional("annotations", node["annotations"])
    options += optional("irmod_storage_idx", node["irmod_storage_idx"])
    opening = call_with("T.allocate_const", arguments, options)
    return scoped(printer, node, opening, node["buffer_var"])


def _realize(printer: Printer, node: Node) -> Piece:
    subject = producer(node["producer"]) if "producer" in node.fields else node["buffer"]
    arguments = [region_of(subject, node["bounds"]), printer.quoted(node["storage_scope"].text)]
    # Left out, the condition would be an int32.
    opening = call("T.realize", *arguments, node["condition"])
    return printer.on_a_line("with ", opening, printer.suite(node["body"]))


def _prefetch(printer: Printer, node: Node) -> Piece:
    return printer.on_a_line(call("T.prefetch", node["buffer"], node["bounds"]))


def _producer_store(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield indexed(producer(node["producer"]), node["indices"]), " = ", node["value"]


def _store(printer: Printer, node: Node) -> Piece:
    arguments = [node["buffer_var"], node["index"], node["value"]]
    predicate = _unless_true("predicate", node["predicate"])
    return printer.on_a_line(call_with("T.store", arguments, predicate))


def _load(_: Printer, node: Node) -> Piece:
    arguments: list[Piece] = [quoted(node.dtype), node["buffer_var"], node["index"]]
    return call_with("T.load", arguments, _unless_true("predicate", node["predicate"]))


RULES = {
    "Load": Rule(_load, "buffer_var index"),
    "Any": Rule(lambda _printer, _node: "tvm.tir.Any()"),
    **{
        kind: Rule(write, needs, is_statement=True)
        for kind, write, needs in (
            ("Allocate", _allocate, "buffer_var dtype extents body"),
            ("AllocateConst", _allocate_constant, "buffer_var data dtype extents body"),
            ("BufferRealize", _realize, "buffer bounds body"),
            ("ProducerRealize", _realize, "producer bounds body"),
            ("ProducerStore", _producer_store, "producer indices value"),
            ("Prefetch", _prefetch, "buffer bounds"),
            ("Store", _store, "buffer_var index value"),
        )
    },
}
