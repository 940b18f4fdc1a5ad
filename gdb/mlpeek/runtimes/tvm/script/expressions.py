"""Scalar expressions."""

from __future__ import annotations

import math

from mlpeek.runtimes.tvm.script.generic import typed
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import as_list, call, constructor, number, tuple_of
from mlpeek.text import escaped, quoted

_COMPARISON, _SUM, _ATOM = 4, 9, 12
# Python's symbol and how tightly it binds.
_OPERATORS = {
    "Or": (" or ", 1),
    "And": (" and ", 2),
    "Not": ("not ", 3),
    "EQ": (" == ", _COMPARISON),
    "NE": (" != ", _COMPARISON),
    "LT": (" < ", _COMPARISON),
    "LE": (" <= ", _COMPARISON),
    "GT": (" > ", _COMPARISON),
    "GE": (" >= ", _COMPARISON),
    "BitwiseOr": (" | ", 5),
    "BitwiseXor": (" ^ ", 6),
    "BitwiseAnd": (" & ", 7),
    "LShift": (" << ", 8),
    "RShift": (" >> ", 8),
    "Add": (" + ", _SUM),
    "Sub": (" - ", _SUM),
    "Mul": (" * ", 10),
    "Div": (" / ", 10),
    "FloorDiv": (" // ", 10),
    "FloorMod": (" % ", 10),
    "BitwiseNot": ("~", 11),
}
# With such a constant on the left or on the right, the parser would simplify the operation away.
_FOLDED: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "Add": ((0,), (0,)),
    "Sub": ((), (0,)),
    "Mul": ((0, 1), (0, 1)),
    "Div": ((0,), (0, 1)),
    "FloorDiv": ((0,), (0, 1)),
    "FloorMod": ((0,), (0, 1)),
    "LShift": ((), (0,)),
    "RShift": ((), (0,)),
}
_CONSTANTS = ("IntImm", "FloatImm")
_ITERATION_KINDS = (
    "DataPar ThreadIndex CommReduce Ordered Opaque Unrolled Vectorized Parallelized Tensorized"
).split()


def _operand(node: Node, binding: int) -> Piece:
    operator = _OPERATORS.get(node.kind)
    return ("(", node, ")") if operator and operator[1] < binding else node


def atom(node: Node) -> Piece:
    return _operand(node, _ATOM)


def _would_fold(kind: str, left: Node, right: Node) -> bool:
    if left.kind in _CONSTANTS:
        return right.kind in _CONSTANTS or (
            kind in _FOLDED and left.fields.get("value") in _FOLDED[kind][0]
        )
    if right.kind in _CONSTANTS and kind in _FOLDED:
        return right.fields.get("value") in _FOLDED[kind][1]
    return False


def _binary(printer: Printer, node: Node) -> Piece:
    kind, left, right = node.kind, node["a"], node["b"]
    # The short form is not parsed, so it has no need to keep the parser from folding.
    if (not printer.is_brief and _would_fold(kind, left, right)) or (
        kind == "Div" and "float" not in node.dtype
    ):
        return f"T.{kind}(", left, ", ", right, ")"
    symbol, binding = _OPERATORS[kind]
    return _operand(left, binding + (binding == _COMPARISON)), symbol, _operand(right, binding + 1)


def _unary(_: Printer, node: Node) -> Piece:
    if node["a"].kind in _CONSTANTS:
        return call(f"T.{node.kind}", node["a"])
    return _OPERATORS[node.kind][0], atom(node["a"])


def _extremum(_: Printer, node: Node) -> Piece:
    left, right = node["a"], node["b"]
    folds = left is right or _would_fold(node.kind, left, right)
    return call(f"T.{node.kind if folds else node.kind.lower()}", left, right)


def _integer(_: Printer, node: Node) -> Piece:
    value, dtype = node.fields.get("value"), node.dtype
    if not isinstance(value, int) or value.bit_length() > 64:
        return call(constructor(dtype), node["value"])
    if dtype == "int32":
        return str(value)
    return f"{constructor(dtype)}({bool(value) if dtype == 'bool' and value in (0, 1) else value})"


def _float(_: Printer, node: Node) -> Piece:
    value = node["value"].value
    if not isinstance(value, float):
        return call(constructor(node.dtype), node["value"])
    text = number(value) if math.isfinite(value) else f'"{value}"'
    return f"{constructor(node.dtype)}({text})"


def _string(_: Printer, node: Node) -> Piece:
    return node["value"]


def _cast(_: Printer, node: Node) -> Piece:
    return f"T.Cast({quoted(node.dtype)}, ", node["value"], ")"


def _constructed(fields: str) -> Rule:
    def write(_: Printer, node: Node) -> Piece:
        return call(f"T.{node.kind}", *(node[field] for field in fields.split()))

    return Rule(write, fields)


def _shuffle(_: Printer, node: Node) -> Piece:
    return call("T.Shuffle", as_list(node["vectors"].items()), as_list(node["indices"].items()))


def _let(_: Printer, node: Node) -> Piece:
    return call("T.Let", node["body"], ("where={", node["var"], ": ", node["value"], "}"))


def end_of(start: Node, extent: Node) -> Piece:
    first, count = start.integer, extent.integer
    if first == 0:
        return extent
    if first is None or count is None or (first + count).bit_length() > 64:
        return _operand(start, _SUM), " + ", _operand(extent, _SUM + 1)
    dtype = extent.dtype
    return str(first + count) if dtype == "int32" else f"{constructor(dtype)}({first + count})"


def _range(_: Printer, node: Node) -> Piece:
    return call("T.Range", node["min"], end_of(node["min"], node["extent"]))


def _iteration_variable(_: Printer, node: Node) -> Piece:
    code = node["iter_type"]
    is_known = code.integer is not None and 0 <= code.integer < len(_ITERATION_KINDS)
    kind = quoted(_ITERATION_KINDS[code.integer or 0]) if is_known else code
    return call("T.iter_var", node["var"], node["dom"], kind, node["thread_tag"])


def _reducer(printer: Printer, node: Node) -> Pieces:
    yield "T.comm_reducer(lambda"
    separator = " "
    for side in ("lhs", "rhs"):
        for variable in node[side].items():
            yield separator, printer.define(variable)
            separator = ", "
    results = node["result"]
    yield ": ", results.head(1) if results.size == 1 else tuple_of(results)
    yield ", ", as_list(typed(printer, item) for item in node["identity_element"].items()), ")"


def _global(printer: Printer, node: Node) -> str:
    if node in printer.globals:
        return f"Module.{printer.globals[node]}"
    return f"@{escaped(node['name'].text[: printer.limit])}"


def _operator(_: Printer, node: Node) -> Piece:
    return call("tvm.ir.Op.get", node["name"])


RULES = {
    **dict.fromkeys(_OPERATORS, Rule(_binary, "a b")),
    **dict.fromkeys(("Not", "BitwiseNot"), Rule(_unary, "a")),
    **dict.fromkeys(("Min", "Max"), Rule(_extremum, "a b")),
    "Mod": _constructed("a b"),
    "Select": _constructed("condition true_value false_value"),
    "Ramp": _constructed("base stride lanes"),
    "Broadcast": _constructed("value lanes"),
    "Reduce": _constructed("combiner source axis condition value_index init"),
    "IntImm": Rule(_integer, "value"),
    "FloatImm": Rule(_float, "value"),
    "StringImm": Rule(_string, "value"),
    "Cast": Rule(_cast, "value"),
    "Shuffle": Rule(_shuffle, "vectors indices"),
    "Let": Rule(_let, "var value body"),
    "Range": Rule(_range, "min extent"),
    "IterVar": Rule(_iteration_variable, "var dom iter_type thread_tag"),
    "CommReducer": Rule(_reducer, "lhs rhs result identity_element"),
    "GlobalVar": Rule(_global, "name"),
    "Op": Rule(_operator, "name"),
}
