"""The statements of TIR, apart from blocks, loops and attributes."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import call, call_with, optional
from mlpeek.runtimes.tvm.script.types import tir_type
from mlpeek.runtimes.tvm.script.variables import buffer_arguments, subscript
from mlpeek.text import escaped


def _rest(printer: Printer, node: Node) -> Piece:
    """In older releases a statement that binds something holds all that follows it."""
    return printer.statement(node["body"]) if "body" in node.fields else ""


def _is_followed(printer: Printer, node: Node) -> bool:
    """Then only a `with` can show where the body of the statement ends."""
    return node is printer.followed and "body" in node.fields


def scoped(printer: Printer, node: Node, opening: Piece, variable: Node) -> Pieces:
    printer.line()
    if _is_followed(printer, node):
        yield "with ", opening, " as ", printer.define(variable, inside=True)
        yield printer.suite(node["body"])
    else:
        yield printer.define(variable), " = ", opening, _rest(printer, node)


def _sequence(printer: Printer, node: Node) -> Pieces:
    statements = node["seq"]
    last = statements.size - (node is not printer.followed)
    for position, statement in enumerate(statements.items()):
        printer.followed = statement if position < last else None
        yield printer.statement(statement)


def _store(printer: Printer, node: Node) -> Pieces:
    printer.line()
    if node.fields.get("predicate") is None:
        yield from (subscript(node["buffer"], node["indices"]), " = ", node["value"])
    else:
        predicate = optional("predicate", node["predicate"])
        yield call_with((node["buffer"], ".vstore"), [node["indices"], node["value"]], predicate)


def _evaluate(printer: Printer, node: Node) -> Pieces:
    printer.line()
    value = node["value"]
    yield value if value.kind == "Call" else call("T.evaluate", value)


def _bind(printer: Printer, node: Node) -> Pieces:
    variable = node["var"]
    if _is_followed(printer, node):
        yield scoped(printer, node, call("T.LetStmt", node["value"], tir_type(variable)), variable)
        return
    printer.line()
    is_declared = printer.names.is_lasting(variable) and not printer.is_brief
    type_ = variable if is_declared else tir_type(variable)
    annotation = type_ if "body" in node.fields else ("T.let[", type_, "]")
    yield printer.define(variable), ": ", annotation, " = ", node["value"]
    yield _rest(printer, node)


def _assert(printer: Printer, node: Node) -> Pieces:
    printer.line()
    if _is_followed(printer, node):
        opening = call("T.Assert", node["condition"], node["message"])
        yield "with ", opening, printer.suite(node["body"])
        return
    yield "assert ", node["condition"], ", "
    if "message_parts" in node.fields:
        yield "(", node["error_kind"], ", ", node["message_parts"], ")"
    else:
        yield node["message"]
    yield _rest(printer, node)


def _if(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield "if ", node["condition"], printer.suite(node["then_case"])
    if not node["else_case"].is_null:
        printer.line()
        yield "else", printer.suite(node["else_case"])


def _while(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield "while ", node["condition"], printer.suite(node["body"])


def _declare_buffer(printer: Printer, node: Node) -> Pieces:
    buffer = node["buffer"]
    if buffer in printer.free_buffers and not printer.is_brief:
        # It was used before this point, so its name has to exist before this point too.
        statement = call_with(f"tvm.{escaped(node.key)}", [buffer], optional("data", node["data"]))
        yield printer.on_a_line(call("T.add_to_parent", statement)), _rest(printer, node)
    else:
        arguments = buffer_arguments(printer, buffer, owns_data=False)
        opening = call_with("T.decl_buffer", arguments, optional("data", node["data"]))
        yield scoped(printer, node, opening, buffer)


def _allocate_buffer(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield printer.define(node["buffer"]), " = "
    arguments = buffer_arguments(printer, node["buffer"], owns_data=True)
    yield call_with("T.alloc_buffer", arguments, optional("annotations", node["annotations"]))
    yield _rest(printer, node)


def _jump(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield node.kind.lower()
    if "value" in node.fields:
        yield " ", node["value"]


RULES = {
    kind: Rule(write, needs, is_statement=True)
    for kind, write, needs in (
        ("SeqStmt", _sequence, "seq"),
        ("BufferStore", _store, "buffer indices value"),
        ("Evaluate", _evaluate, "value"),
        ("Bind", _bind, "var value"),
        ("AssertStmt", _assert, "condition"),
        ("IfThenElse", _if, "condition then_case"),
        ("While", _while, "condition body"),
        ("DeclBuffer", _declare_buffer, "buffer"),
        ("AllocBuffer", _allocate_buffer, "buffer"),
        ("Return", _jump, "value"),
        ("Break", _jump, ""),
        ("Continue", _jump, ""),
    )
}
