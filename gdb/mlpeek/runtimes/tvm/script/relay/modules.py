"""Modules that hold Relay, and the whole text around any other node."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script import modules, variables
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces
from mlpeek.runtimes.tvm.script.relay.blocks import declare_free, lines
from mlpeek.runtimes.tvm.script.relay.plan import TOP
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter, rule
from mlpeek.runtimes.tvm.script.relay.values import keywords
from mlpeek.text import escaped


def _definition(printer: RelayPrinter, name: Node, function: Node) -> Pieces:
    inside = printer.below(inside=True)
    if function.kind == "relay.Function" and name.kind == "GlobalVar":
        printer.next_name = f"def @{escaped(name['name'].text)}"
        yield function
        printer.next_name = ""
    else:
        yield "def ", name, " = ", function
    yield declare_free(printer, inside)


def _members(printer: RelayPrinter, module: Node) -> Pieces:
    yield '#[version = "0.0.5"]'
    for attribute in keywords(printer, module["attrs"]):
        yield printer.on_a_line("// ", attribute)  # The format has no place for them.
    for field in ("type_definitions", "functions"):
        for name, member in modules.members(module, field):
            printer.start_function()
            printer.line()
            printer.line()
            yield _definition(printer, name, member) if field == "functions" else member


def _module(printer: RelayPrinter, node: Node) -> Piece:
    return modules.summary(printer, node) if printer.is_brief else _members(printer, node)


def _foreign(printer: RelayPrinter, node: Node) -> Piece:
    """A function of TIR or Relax stays TVMScript."""
    text = printer.script(node, printer.limit)
    if printer.is_brief:
        return text
    return "{", printer.further_in(printer.on_a_line(text)), printer.on_a_line("}")


def document(printer: RelayPrinter, root: Node) -> Pieces:
    printer.plan(root)
    yield lines(printer, (root, TOP), root)
    yield declare_free(printer, variables.TOP)


RULES = {
    "IRModule": rule(_module, "functions"),
    "PrimFunc": rule(_foreign),
    "relax.Function": rule(_foreign),
}
