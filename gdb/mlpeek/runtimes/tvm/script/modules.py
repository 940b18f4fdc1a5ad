"""IRModule."""

from __future__ import annotations

from collections import Counter

from mlpeek.runtimes.tvm.script.aliases import is_older
from mlpeek.runtimes.tvm.script.functions import named
from mlpeek.runtimes.tvm.script.generic import attributes
from mlpeek.runtimes.tvm.script.names import Names
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import call, call_with
from mlpeek.text import quoted


def _name_devices(printer: Printer, infos: Node) -> None:
    """Types refer to a module's devices by the kind of target and a count."""
    counts: Counter[str] = Counter()
    for _, listed in infos.pairs(None):
        for device in listed.items():
            if device.kind == "VDevice":
                kind = device["target"]["kind"]["name"].text
                printer.globals[device] = quoted(f"{kind}:{counts[kind]}")
                counts[kind] += 1


def members(module: Node, field: str, limit: int | None = None) -> list[tuple[Node, Node]]:
    """The older releases keep them in an order that changes from run to run."""
    pairs = list(module[field].pairs(limit))
    return sorted(pairs, key=lambda pair: pair[0]["name"].text) if is_older(module.key) else pairs


def _body(printer: Printer, module: Node) -> Pieces:
    functions, infos = members(module, "functions"), module["global_infos"]
    names = Names()
    for variable, _ in functions:
        printer.globals[variable] = names.add(variable)
    if any(attributes(printer, module["attrs"])):
        yield printer.on_a_line(call("I.module_attrs", module["attrs"]))
    if not infos.is_empty:
        yield printer.on_a_line(call("I.module_global_infos", infos))
        _name_devices(printer, infos)
    for position, (variable, function) in enumerate(functions):
        if position:
            printer.line()
        printer.start_function()
        if function.kind in ("PrimFunc", "relax.Function") and printer.rule(function).is_statement:
            yield named(printer, function, printer.globals[variable])
        else:
            yield printer.on_a_line(printer.globals[variable], " = ", function)


def summary(printer: Printer, module: Node) -> Piece:
    return call_with("IRModule", (key for key, _ in members(module, "functions", printer.limit)))


def _module(printer: Printer, node: Node) -> Piece:
    if printer.is_brief:
        return summary(printer, node)
    return printer.on_a_line("@I.ir_module\nclass Module:", printer.indented(_body(printer, node)))


RULES = {"IRModule": Rule(_module, "functions", is_statement=True)}
