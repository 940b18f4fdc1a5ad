"""Constants: a literal where Relay has one, and otherwise a reference with a description."""

from __future__ import annotations

import math
import struct

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.script.nodes import TENSOR, Node
from mlpeek.runtimes.tvm.script.printer import Piece
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter, rule
from mlpeek.runtimes.tvm.script.relay.types import tensor_type
from mlpeek.runtimes.tvm.script.relay.values import LARGEST_FLOAT32, SUFFIXES, literal
from mlpeek.runtimes.tvm.script.syntax import call, nested_lists
from mlpeek.text import escaped
from mlpeek.views.tensor import Tensor

_MOST_ELEMENTS = 16


def _shortest(value: float, dtype: str) -> float:
    """With the fewest digits that still give these bits."""
    code = {"float16": "e", "float32": "f"}.get(dtype)
    if code and math.isfinite(value):
        largest = 65504 if code == "e" else LARGEST_FLOAT32
        for digits in range(1, 10):
            short = float(f"{value:.{digits}g}")
            if abs(short) <= largest and struct.pack(code, short) == struct.pack(code, value):
                return short
    return value


def _numbers(tensor: Tensor, dtype: str) -> list[float]:
    return [_shortest(value, dtype) for value in tensor.read(lambda elements: elements.values())]


def _constant(printer: RelayPrinter, node: Node) -> Piece:
    data = node["data"]
    if data.kind != TENSOR:
        return call("relay.Constant", data)
    try:
        tensor = data.object.tensor()
    except PeekError:
        return call("relay.Constant", data)
    dtype, contents = escaped(tensor.dtype), ""
    if 0 < tensor.elements <= _MOST_ELEMENTS:
        try:
            numbers = _numbers(tensor, dtype)
        except PeekError as error:
            contents = f" <{escaped(str(error))}>"
        else:
            if not tensor.shape and dtype in SUFFIXES:
                return literal(numbers[0], dtype)
            contents = f" {nested_lists(list(map(repr, numbers)), tensor.shape)}"
    name = printer.constants.setdefault(node, f"meta[relay.Constant][{len(printer.constants)}]")
    type_ = tensor_type(map(str, tensor.shape), dtype) if tensor.shape else dtype
    place = "" if printer.is_brief else f" at {data.object.address:#x}"
    return f"{name} /* ty=", type_, f"{contents}{place} */"


RULES = {"relay.Constant": rule(_constant, "data")}
