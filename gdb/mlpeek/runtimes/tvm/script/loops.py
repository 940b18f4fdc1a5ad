"""Loops, and the attribute statements that launch threads or annotate a loop."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.expressions import end_of
from mlpeek.runtimes.tvm.script.names import hint_of
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import call, call_with, commas, optional

_KINDS: dict[int | None, str] = {
    0: "T.serial",
    1: "T.parallel",
    2: "T.vectorized",
    3: "T.unroll",
    4: "T.thread_binding",
}
_LOOKAHEAD = 16  # statements


def _options(loop: Node) -> list[Piece]:
    thread = loop["thread_binding"]
    options = optional("thread", thread["thread_tag"] if thread.kind == "IterVar" else thread)
    options += optional("step", loop["step"]) + optional("annotations", loop["annotations"])
    return options if loop["kind"].integer in _KINDS else options + optional("kind", loop["kind"])


def _iterable(loop: Node, *, may_be_range: bool) -> Piece:
    start, extent, options = loop["min"], loop["extent"], _options(loop)
    bounds = [extent] if start.integer == 0 else [start, end_of(start, extent)]
    function = _KINDS.get(loop["kind"].integer, "T.serial")
    is_range = may_be_range and function == "T.serial" and not options
    return call_with("range" if is_range else function, bounds, options)


def _fits_a_grid(loop: Node) -> bool:
    if loop.kind != "For" or loop["kind"].integer != 0 or loop["min"].integer != 0:
        return False
    return loop["extent"].kind == "IntImm" and not _options(loop)


def _for(printer: Printer, node: Node) -> Pieces:
    printer.line()
    early = printer.early_loops.pop(node["loop_var"], None)
    nest = [node]
    if not early and _fits_a_grid(node):
        while len(nest) < _LOOKAHEAD and _fits_a_grid(inner := nest[-1]["body"]):
            if inner in nest or inner["loop_var"] in printer.early_loops:
                break
            nest.append(inner)
    yield "for ", commas([printer.define(loop["loop_var"], inside=True) for loop in nest]), " in "
    if len(nest) > 1:
        yield call_with("T.grid", (loop["extent"] for loop in nest))
    else:
        yield early or _iterable(node, may_be_range=True)
    yield printer.suite(nest[-1]["body"])


def _loop_ahead(attribute: Node, variable: Node) -> Node | None:
    inner = attribute
    for _ in range(_LOOKAHEAD):
        inner = inner["body"]
        if inner.kind == "SeqStmt" and inner["seq"].size:
            inner = inner["seq"].head(_LOOKAHEAD)[-1]
        if inner.kind == "For" and inner["loop_var"] is variable:
            return inner
    return None


def _launches(printer: Printer, subject: Node, key: str) -> bool:
    """Whether T.launch_thread would make this very attribute."""
    if subject.kind != "IterVar" or printer.names.is_lasting(subject["var"]):
        return False
    is_virtual = subject["thread_tag"].text in ("vthread", "cthread")
    return key == ("virtual_thread" if is_virtual else "thread_extent")


def _attribute(printer: Printer, node: Node) -> Pieces:
    subject, key = node["node"], node["attr_key"]
    # A pragma names the variable of a loop inside it. Making the loop first lets it do so.
    is_new = subject.kind == "Var" and subject not in printer.early_loops and not printer.is_brief
    if is_new and (loop := _loop_ahead(node, subject)):
        name = printer.early_loops[subject] = printer.names.fresh(f"{hint_of(subject)}_loop")
        yield printer.on_a_line(
            f"{name} = ", call("T.meta_var", _iterable(loop, may_be_range=False))
        )
    printer.line()
    if _launches(printer, subject, key.text):
        yield "with ", call("T.launch_thread", subject["thread_tag"], node["value"])
        yield " as ", printer.define(subject["var"], inside=True)
    else:
        early = printer.early_loops.get(subject)
        yield "with ", call("T.attr", f"{early}.vars[0]" if early else subject, key, node["value"])
    yield printer.suite(node["body"])


RULES = {
    "For": Rule(_for, "loop_var min extent kind body", is_statement=True),
    "AttrStmt": Rule(_attribute, "node attr_key value body", is_statement=True),
}
