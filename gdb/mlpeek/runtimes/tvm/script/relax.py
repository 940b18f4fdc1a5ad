"""The functions, bindings and control flow of Relax."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.functions import Heading, named
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.relax_values import operand
from mlpeek.runtimes.tvm.script.syntax import call, call_with
from mlpeek.runtimes.tvm.script.types import is_missing, relax_type


def _annotated(printer: Printer, variable: Node) -> Pieces:
    yield printer.define(variable)
    if not is_missing(variable["ty"]):
        yield ": ", relax_type(variable["ty"])


def _body(printer: Printer, body: Node, lead: Piece) -> Pieces:
    """The bindings of a body, and then its result after `lead`."""
    if body.kind == "relax.SeqExpr":
        yield map(printer.statement, body["blocks"].items())
        body = body["body"]
    if printer.rule(body).is_statement:
        yield printer.on_a_line(lead, "(", printer.indented(body)), printer.on_a_line(")")
    else:
        yield printer.on_a_line(lead, operand(printer, body))


def _sequence(printer: Printer, node: Node) -> Piece:
    return _body(printer, node, "")


def _if(printer: Printer, node: Node, lead: Piece = "") -> Pieces:
    printer.line()
    yield "if ", node["cond"], ":", printer.indented(_body(printer, node["true_branch"], lead))
    printer.line()
    yield "else:", printer.indented(_body(printer, node["false_branch"], lead))


def _binding(printer: Printer, node: Node) -> Pieces:
    variable, value = node["var"], node["value"]
    if variable.kind == "Var" and printer.rule(value).is_statement:
        name = printer.define(variable)
        if value.kind == "relax.If":
            yield _if(printer, value, f"{name} = ")
        elif value.kind == "relax.Function":
            yield named(printer, value, str(name))
        else:
            yield _body(printer, value, (name, " = "))
        return
    printer.line()
    # The type is the least of it when there is only one line.
    yield printer.define(variable) if printer.is_brief else _annotated(printer, variable)
    yield " = ", operand(printer, value)


def _match_cast(printer: Printer, node: Node) -> Pieces:
    printer.line()
    cast = call("R.match_cast", operand(printer, node["value"]), relax_type(node["ty"]))
    yield printer.define(node["var"]), " = ", cast


def _block(printer: Printer, node: Node) -> Piece:
    return map(printer.statement, node["bindings"].items())


def _outputs(printer: Printer, block: Node) -> Pieces:
    variables = (binding["var"] for binding in block["bindings"].items())
    outputs = (variable for variable in variables if not variable.key.endswith("DataflowVar"))
    yield printer.on_a_line(call_with("R.output", outputs))


def _dataflow(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield "with R.dataflow():", printer.indented(_block(printer, node), _outputs(printer, node))


def _function(printer: Printer, node: Node) -> Pieces:
    heading = Heading(printer, node)
    options = ["private=True"] * heading.is_private + ["pure=False"] * (not node["is_pure"].value)
    parameters = (_annotated(printer, parameter) for parameter in node["params"].items())
    yield heading.signature("@R.function", options, parameters)
    if not is_missing(node["ret_ty"]):
        yield " -> ", relax_type(node["ret_ty"])
    if not printer.is_brief:
        body = _body(printer, node["body"], "return ")
        yield ":", printer.indented(heading.attributes("R.func_attr"), body)


RULES = {
    kind: Rule(write, needs, is_statement=True)
    for kind, write, needs in (
        ("relax.Function", _function, "params body is_pure"),
        ("relax.SeqExpr", _sequence, "blocks body"),
        ("relax.If", _if, "cond true_branch false_branch"),
        ("relax.VarBinding", _binding, "var value"),
        ("relax.MatchCast", _match_cast, "var value ty"),
        ("relax.BindingBlock", _block, "bindings"),
        ("relax.DataflowBlock", _dataflow, "bindings"),
    )
}
