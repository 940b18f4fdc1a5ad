"""The lines between braces, and the places where a variable is bound."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.page import Place
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces
from mlpeek.runtimes.tvm.script.relay.plan import Block
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter
from mlpeek.runtimes.tvm.script.relay.values import device_of
from mlpeek.text import escaped

_REMARKED = ("relay.Call", "relay.Tuple", "relay.TupleGetItem", "relay.RefRead")


def operand(printer: RelayPrinter, node: Node) -> Piece:
    """The parser takes `let` and `match` bare only as the result of a block."""
    if node.kind not in ("relay.Let", "relay.Match") or printer.is_named(node):
        return node
    if node.kind == "relay.Match" or printer.is_brief:
        return "(", node, ")"
    return "(", printer.further_in(printer.on_a_line(node)), printer.on_a_line(")")


def remarks(printer: RelayPrinter, node: Node) -> Piece:
    """The inferred type, and the place in the model or the source that a node came from."""
    if printer.is_brief or node.kind not in _REMARKED or printer.is_named(node):
        return ""
    type_, span = node["_checked_type_"], node["span"]
    found: list[Piece] = [] if type_.is_null else [" ty=", type_]
    if source := span["source_name"]["name"].text:
        name = escaped(source).replace("*", "\\u002a")  # It must not end the comment.
        found += f" span={name}:", span["line"], ":", span["column"]
    return (" /*", found, " */") if found else ""


def lines(printer: RelayPrinter, block: Block, result: Node) -> Pieces:
    for node in printer.temporaries.pop(block, ()):
        printer.line()
        name = printer.next_temporary()
        yield f"{name} = ", operand(printer, node), remarks(printer, node), ";"
        printer.call_it(node, name)
    printer.line()
    yield result, remarks(printer, result)


def braces(printer: RelayPrinter, owner: Node, field: str) -> Piece:
    inside = printer.further_in(lines(printer, (owner, field), owner[field]))
    return "{", inside, printer.on_a_line("}")


def _described(variable: Node) -> Pieces:
    for device in device_of(variable):
        yield " {", device, "}"
    if not variable["type_annotation"].is_null:
        yield ": ", variable["type_annotation"]


def binding(printer: RelayPrinter, variable: Node) -> Pieces:
    if variable.kind != "relay.Var":
        yield variable
        return
    # TVM's own mark for a variable that is bound twice, or after it was used.
    mark = "-malformed-ir" if printer.names.find(variable) and not printer.is_brief else ""
    printer.in_scope[variable] = None
    yield variable, mark, _described(variable)


def declare_free(printer: RelayPrinter, place: Place) -> Pieces:
    for variable in list(printer.unbound):
        printer.line(place)
        yield "free_var ", variable, _described(variable), ";"
    printer.unbound.clear()
