"""The blocks of schedulable TIR."""

from __future__ import annotations

from collections.abc import Iterator

from mlpeek.runtimes.tvm.script.aliases import block_words
from mlpeek.runtimes.tvm.script.expressions import end_of
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import call, call_with
from mlpeek.runtimes.tvm.script.variables import buffer_arguments

_AXES: dict[int | None, str] = {0: "spatial", 2: "reduce", 3: "scan", 4: "opaque"}


def _axis(printer: Printer, axis: Node, value: Node | None) -> Pieces:
    printer.line()
    values = [] if value is None else [value]
    domain, kind = axis["dom"], _AXES.get(axis["iter_type"].integer)
    if not kind or domain.kind != "Range":
        yield call("T.axis", axis, *values)
        return
    start, extent = domain["min"], domain["extent"]
    bounds: Piece = extent if start.integer == 0 else ("(", start, ", ", end_of(start, extent), ")")
    yield printer.define(axis["var"]), " = ", call(f"T.axis.{kind}", bounds, *values)


def _match(printer: Printer, node: Node) -> Pieces:
    printer.line()
    yield printer.define(node["buffer"]), " = "
    arguments = buffer_arguments(printer, node["buffer"], owns_data=True)
    yield call_with("T.match_buffer", [node["source"]], arguments)


def _contents(printer: Printer, block: Node, realize: Node | None) -> Pieces:
    block_word, allocate_word = block_words(block.key)
    values: Iterator[Node] = realize["iter_values"].items() if realize else iter(())
    for axis in block["iter_vars"].items():
        yield _axis(printer, axis, next(values, None))
    for value in values:
        yield printer.on_a_line(call("T.axis", "None", value))
    if realize and realize["predicate"].integer != 1:
        yield printer.on_a_line(call("T.where", realize["predicate"]))
    for access in ("reads", "writes"):
        yield printer.on_a_line(call_with(f"T.{access}", block[access].items()))
    if not block["annotations"].is_empty:
        yield printer.on_a_line(call(f"T.{block_word}_attr", block["annotations"]))
    for buffer in block["alloc_buffers"].items():
        printer.line()
        yield printer.define(buffer), " = "
        yield call_with(f"T.{allocate_word}", buffer_arguments(printer, buffer, owns_data=True))
    yield map(printer.statement, block["match_buffers"].items())
    if not block["init"].is_null:
        yield printer.on_a_line("with T.init()", printer.suite(block["init"]))
    yield printer.statement(block["body"])


def _block(printer: Printer, block: Node, realize: Node | None = None) -> Pieces:
    printer.line()
    options = [] if realize else ["no_realize=True"]
    yield "with ", call(f"T.{block_words(block.key)[0]}", block["name"], *options), ":"
    yield printer.indented(_contents(printer, block, realize))


def _realize(printer: Printer, node: Node) -> Piece:
    if node["block"].kind == "Block":
        return _block(printer, node["block"], node)
    header = call("T.realize", node["iter_values"], node["predicate"])
    return printer.on_a_line("with ", header, printer.suite(node["block"]))


RULES = {
    "Block": Rule(_block, "iter_vars reads writes name body", is_statement=True),
    "BlockRealize": Rule(_realize, "iter_values predicate block", is_statement=True),
    "MatchBufferRegion": Rule(_match, "buffer source", is_statement=True),
}
