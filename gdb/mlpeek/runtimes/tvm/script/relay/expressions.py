"""Relay's expressions and patterns."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Rule
from mlpeek.runtimes.tvm.script.relay.blocks import binding, braces, lines, operand, remarks
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter, rule
from mlpeek.runtimes.tvm.script.relay.types import bare_name, type_parameters
from mlpeek.runtimes.tvm.script.relay.values import call_attributes, device_of, keywords
from mlpeek.runtimes.tvm.script.syntax import as_tuple, call_with

_CHARACTERS_PER_NESTING = 50


def _variable(printer: RelayPrinter, node: Node) -> str:
    name = printer.names.find(node) or printer.names.add(node)
    if node not in printer.in_scope:
        printer.unbound[node] = None
    return f"%{name}"


def _parameters(printer: RelayPrinter, function: Node) -> Pieces:
    for position, parameter in enumerate(function["params"].items()):
        if position and printer.limit and printer.length > printer.limit // 2:
            yield "..."  # The rest of the line is for the body.
            return
        yield binding(printer, parameter)


def _function(printer: RelayPrinter, node: Node) -> Pieces:
    heading, printer.next_name = printer.next_name or "fn ", ""
    outer = len(printer.in_scope)
    options = keywords(printer, node["attrs"]), device_of(node)
    yield heading, type_parameters(node["type_params"])
    yield call_with("", _parameters(printer, node), *options)
    if not node["ret_type"].is_null:
        yield " -> ", node["ret_type"]
    printer.plan(node)
    yield " ", braces(printer, node, "body")
    printer.leave_scope(outer)


def _call(printer: RelayPrinter, node: Node) -> Pieces:
    callee, arguments = node["op"], node["args"]
    if callee.kind == "relay.Constructor" and callee["inputs"].is_empty and arguments.is_empty:
        yield callee
    elif printer.limit and printer.nesting > printer.limit // _CHARACTERS_PER_NESTING:
        # The first operand of a network's node would fill the line, and hide the others.
        yield operand(printer, callee), "(...)"
    else:
        printer.nesting += 1
        operands = (operand(printer, argument) for argument in arguments.items())
        yield call_with(operand(printer, callee), operands, call_attributes(printer, node))
        printer.nesting -= 1


def _let(printer: RelayPrinter, node: Node) -> Pieces:
    outer, value = len(printer.in_scope), node["value"]
    yield "let ", binding(printer, node["var"]), " = "
    yield operand(printer, value), remarks(printer, value), ";"
    yield lines(printer, (node, "body"), node["body"])
    printer.leave_scope(outer)


def _if(printer: RelayPrinter, node: Node) -> Pieces:
    yield "if (", operand(printer, node["cond"]), ") ", braces(printer, node, "true_branch")
    yield " else ", braces(printer, node, "false_branch")


def _match(printer: RelayPrinter, node: Node) -> Pieces:
    yield "match (" if node["complete"].value else "match? (", operand(printer, node["data"]), ") {"
    clauses = (printer.on_a_line(clause, ",") for clause in node["clauses"].items())
    yield printer.further_in(clauses), printer.on_a_line("}")


def _clause(printer: RelayPrinter, node: Node) -> Pieces:
    outer = len(printer.in_scope)
    yield node["lhs"], " => ", braces(printer, node, "rhs")
    printer.leave_scope(outer)


def _tuple_of(field: str) -> Rule:
    def write(printer: RelayPrinter, node: Node) -> Piece:
        return as_tuple((operand(printer, item) for item in node[field].items()), node[field].size)

    return rule(write, field)


def _tuple_item(printer: RelayPrinter, node: Node) -> Piece:
    return operand(printer, node["tuple_value"]), ".", node["index"]


def _keyword(word: str, fields: str) -> Rule:
    def write(printer: RelayPrinter, node: Node) -> Piece:
        return call_with(word, (operand(printer, node[field]) for field in fields.split()))

    return rule(write, fields)


def _constructor_pattern(_: RelayPrinter, node: Node) -> Piece:
    inner = node["patterns"]
    return node["constructor"] if inner.is_empty else call_with(node["constructor"], inner.items())


RULES = {
    "Op": rule(bare_name, "name"),
    "relay.Constructor": rule(bare_name, "name"),
    "relay.Var": rule(_variable, "vid"),
    "relay.Function": rule(_function, "params body"),
    "relay.Call": rule(_call, "op args"),
    "relay.Let": rule(_let, "var value body"),
    "relay.If": rule(_if, "cond true_branch false_branch"),
    "relay.Match": rule(_match, "data clauses complete"),
    "relay.Clause": rule(_clause, "lhs rhs"),
    "relay.Tuple": _tuple_of("fields"),
    "relay.TupleGetItem": rule(_tuple_item, "tuple_value index"),
    "relay.RefCreate": _keyword("ref", "value"),
    "relay.RefRead": _keyword("ref_read", "ref"),
    "relay.RefWrite": _keyword("ref_write", "ref value"),
    "relay.PatternWildcard": rule(lambda _printer, _node: "_"),
    "relay.PatternVar": rule(lambda printer, node: binding(printer, node["var"]), "var"),
    "relay.PatternTuple": _tuple_of("patterns"),
    "relay.PatternConstructor": rule(_constructor_pattern, "constructor patterns"),
}
