"""TIR functions, and the parts of a definition that Relax functions have too."""

from __future__ import annotations

from collections.abc import Iterable

from mlpeek.runtimes.tvm.script.generic import attributes, typed
from mlpeek.runtimes.tvm.script.names import hint_of, identifier
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import as_dict, call, call_with
from mlpeek.runtimes.tvm.script.types import is_missing, tir_type
from mlpeek.runtimes.tvm.script.variables import buffer_arguments, declare_free_buffers


class Heading:
    """A function's name, and its attributes apart from those that its heading implies."""

    def __init__(self, printer: Printer, function: Node) -> None:
        self._printer = printer
        self._entries = list(attributes(printer, function["attrs"]))
        symbol = self._find("global_symbol")
        self.is_private = symbol is None
        self.name = printer.next_name or identifier((symbol and symbol.text) or "main")
        printer.next_name = ""
        if symbol and symbol.text == self.name:
            self._drop("global_symbol")

    def _find(self, name: str) -> Node | None:
        return next((value for key, value in self._entries if key.text == name), None)

    def _drop(self, name: str) -> None:
        self._entries = [entry for entry in self._entries if entry[0].text != name]

    def take_flag(self, name: str) -> bool:
        value = self._find(name)
        is_set = bool(value and value.integer)
        if is_set:
            self._drop(name)
        return is_set

    def signature(self, decorator: str, options: list[str], parameters: Iterable[Piece]) -> Pieces:
        self._printer.line()
        if not self._printer.is_brief:
            # Within one line of the page, so that nothing is ever placed between the two.
            yield call(decorator, *options) if options else decorator, "\n"
        yield call_with(f"def {self.name}", parameters)

    def attributes(self, function: str) -> Pieces:
        if self._entries:
            entries = ((key, typed(self._printer, value)) for key, value in self._entries)
            yield self._printer.on_a_line(call(function, as_dict(entries)))


def named(printer: Printer, function: Node, name: str) -> Pieces:
    """A function does not know the name that it is bound to."""
    printer.next_name = name
    yield function
    printer.next_name = ""


def _parameters(printer: Printer, function: Node) -> Pieces:
    buffers = dict(function["buffer_map"].pairs(printer.limit))
    for parameter in function["params"].items():
        buffer = buffers.pop(parameter, parameter)
        if buffer is not parameter or parameter["ty"].kind == "BufferType":
            name = printer.define(buffer, inside=True)
            if buffer is not parameter and not printer.names.find(parameter):
                handle = (
                    f"<handle {identifier(hint_of(parameter))} of {printer.names.find(buffer)}>"
                )
                printer.names.alias(parameter, handle)
            yield (
                name,
                ": ",
                call_with("T.Buffer", buffer_arguments(printer, buffer, owns_data=True)),
            )
        else:
            # One that an earlier shape has used is declared above, and stands for its own type.
            is_declared = printer.names.is_lasting(parameter) and not printer.is_brief
            type_ = parameter if is_declared else tir_type(parameter)
            yield printer.define(parameter, inside=True), ": ", type_
    if buffers:
        yield "buffer_map=", as_dict(buffers.items())


def _before_flattening(printer: Printer, function: Node) -> Pieces:
    """TVM 0.9 and 0.10 flatten the buffers of parameters too, and keep the originals here."""
    flat = dict(function["buffer_map"].pairs(None))
    original = dict(function["preflattened_buffer_map"].pairs(None))
    for parameter in function["params"].items():
        if parameter in original:
            arguments = buffer_arguments(printer, original[parameter], owns_data=False)
            yield printer.on_a_line(
                call_with("T.preflattened_buffer", [flat.get(parameter, parameter)], arguments)
            )


def _has_layout(function: Node) -> bool:
    described = [buffer for _, buffer in function["buffer_map"].pairs(None)]
    described += [parameter["ty"] for parameter in function["params"].items()]
    return any(not buffer["layout"].is_null for buffer in described)


def _function(printer: Printer, node: Node) -> Pieces:
    heading = Heading(printer, node)
    # Given s_tir=True the parser drops layouts, so a function with one keeps it as an attribute.
    is_schedulable = not printer.is_brief and not _has_layout(node) and heading.take_flag("s_tir")
    had_layouts, printer.has_layouts = printer.has_layouts, not is_schedulable
    outer_buffers, printer.free_buffers = printer.free_buffers, {}
    options = ["private=True"] * heading.is_private + ["s_tir=True"] * is_schedulable
    yield heading.signature("@T.prim_func", options, _parameters(printer, node))
    result = node["ret_ty"]
    if not is_missing(result) and not (result.kind == "TupleType" and result["fields"].is_empty):
        yield " -> ", result
    if not printer.is_brief:
        start = printer.below(inside=True)
        yield ":"
        preamble = heading.attributes("T.func_attr"), _before_flattening(printer, node)
        yield printer.indented(preamble, printer.statement(node["body"]))
        yield declare_free_buffers(printer, start)
    printer.has_layouts, printer.free_buffers = had_layouts, outer_buffers


RULES = {"PrimFunc": Rule(_function, "params body", is_statement=True)}
