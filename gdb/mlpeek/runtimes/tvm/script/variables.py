"""Variables and buffers: their uses, and the declarations of those that nothing binds."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.expressions import atom, end_of
from mlpeek.runtimes.tvm.script.names import identifier
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.page import Place
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.syntax import call, call_with, commas, optional, tuple_of
from mlpeek.runtimes.tvm.script.types import tir_type
from mlpeek.text import escaped, quoted

TOP = Place(-1, 0)
_DEFAULT_ALIGNMENT = 64
_MOST_AXES = 32


def is_buffer(node: Node) -> bool:
    return node.kind == "Buffer" or (node.kind == "Var" and node["ty"].kind == "BufferType")


def _description(buffer: Node) -> Node:
    return buffer["ty"] if buffer.kind == "Var" else buffer


def _variable(printer: Printer, node: Node) -> str:
    name = printer.names.find(node)
    if name:
        return name
    if is_buffer(node):
        printer.free_buffers[node] = None
        return printer.names.add(node)
    printer.free_variables.append(node)
    return printer.names.add(node, lasting=True)


def _plain_axes(layout: Node) -> list[Node] | None:
    """The axes of a layout that is no more than extents and strides in memory."""
    if layout.kind != "TileLayout" or layout["replica"].size or layout["offset"].size:
        return None
    axes = layout["shard"].head(_MOST_AXES)
    is_plain = all(axis["axis"]["name"].text == "m" for axis in axes)
    return axes if is_plain and len(axes) < _MOST_AXES else None


def _is_row_major(layout: Node, shape: Node) -> bool:
    axes = _plain_axes(layout)
    if axes is None or len(axes) != shape.size:
        return False
    stride = 1
    for axis, extent in zip(reversed(axes), reversed(shape.head(_MOST_AXES))):
        count = extent.integer
        if count is None or (axis["extent"].integer, axis["stride"].integer) != (count, stride):
            return False
        stride *= count
    return True


def _layout(_: Printer, node: Node) -> Piece:
    axes = _plain_axes(node)
    if not axes:
        fields = (node["shard"], node["replica"], node["offset"])
        return call("T.TileLayout.from_iters", *fields)
    extents, strides = (commas([axis[field] for axis in axes]) for field in ("extent", "stride"))
    close = ",)" if len(axes) == 1 else ")"
    return "T.TileLayout(T.S[(", extents, close, ":(", strides, close, "])"


def buffer_arguments(printer: Printer, buffer: Node, *, owns_data: bool) -> Pieces:
    """What follows `T.Buffer(` and its like, without what the parser assumes."""
    described = _description(buffer)
    if "shape" not in described.fields:
        yield described
        return
    yield tuple_of(described["shape"])
    yield quoted(described.dtype) if described.dtype else described["dtype"]
    data = described["data"]
    if owns_data and data.kind == "Var" and not printer.names.find(data):
        printer.names.alias(data, f"{printer.names.find(buffer)}.data")
        printer.definitions[data] = printer.definitions.get(buffer, TOP)
    else:
        yield from optional("data", data)
    if not described["strides"].is_empty:
        yield "strides=", tuple_of(described["strides"])
    offset = described["elem_offset"]
    factor = described["offset_factor"].integer
    first = described["shape"].head(1)
    index_type = first[0].dtype if first else "int32"
    if offset.integer != 0 or factor != 1 or offset.dtype != index_type:
        yield from optional("elem_offset", offset)
    scope = described["storage_scope"].text or data["ty"]["storage_scope"].text
    if scope not in ("", "global"):
        yield f"scope={printer.quoted(scope)}"
    if described["data_alignment"].integer != _DEFAULT_ALIGNMENT:
        yield from optional("align", described["data_alignment"])
    if factor != 1:
        yield from optional("offset_factor", described["offset_factor"])
    if described["buffer_type"].integer == 2:
        yield 'buffer_type="auto"'
    yield from optional("axis_separators", described["axis_separators"])
    yield from optional("allocated_addr", described["allocated_addr"])
    if "layout" in described.fields and not printer.is_brief:
        layout = described["layout"]
        if not (
            _is_row_major(layout, described["shape"]) if printer.has_layouts else layout.is_null
        ):
            yield "layout=", layout


def _buffer_type(printer: Printer, node: Node) -> Piece:
    return call_with("T.Buffer", buffer_arguments(printer, node, owns_data=False))


def indexed(subject: Piece, indexes: Node) -> Piece:
    return subject, "[", commas(indexes.items()) if indexes.size else "()", "]"


def subscript(buffer: Node, indexes: Node) -> Piece:
    return indexed(atom(buffer), indexes)


def producer(tensor: Node) -> Piece:
    """A tensor of `te` goes by the name of its operation, and the number of a further result."""
    name, result = tensor["op"]["name"].text, tensor["value_index"].integer
    return (identifier(name), f".v{result}" if result else "") if name else tensor


def _load(_: Printer, node: Node) -> Piece:
    if node.fields.get("predicate") is None:
        return subscript(node["buffer"], node["indices"])
    predicate = optional("predicate", node["predicate"])
    return call_with((node["buffer"], ".vload"), [node["indices"]], predicate)


def _producer_load(_: Printer, node: Node) -> Piece:
    return indexed(producer(node["producer"]), node["indices"])


def _slice(range_: Node) -> Piece:
    if range_.kind != "Range":
        return range_
    start, extent = range_["min"], range_["extent"]
    return start if extent.integer == 1 else (start, ":", end_of(start, extent))


def region_of(subject: Piece, ranges: Node) -> Piece:
    return subject, "[", commas(map(_slice, ranges.items())) if ranges.size else "()", "]"


def _region(_: Printer, node: Node) -> Piece:
    return region_of(node["buffer"], node["region"])


def declare_free_buffers(printer: Printer, start: Place) -> Pieces:
    """Each goes at the start of its function, or below the last variable that it needs."""
    while printer.free_buffers:
        buffer, _ = printer.free_buffers.popitem()
        described = _description(buffer)
        used = [described["data"], described["elem_offset"]]
        used += described["shape"].head(_MOST_AXES) + described["strides"].head(_MOST_AXES)
        printer.line(max(start, *(printer.definitions.get(node, start) for node in used)))
        arguments = buffer_arguments(printer, buffer, owns_data=False)
        yield buffer, " = ", call_with("T.Buffer", arguments)


def _new_variable(variable: Node) -> Piece:
    if variable.key.endswith("SizeVar"):
        return call(f"tvm.{escaped(variable.key)}", variable["name"], quoted(variable.dtype))
    type_ = tir_type(variable)
    if isinstance(type_, str):
        return f"{type_}()"
    if variable["ty"].kind == "PointerType":
        return type_
    return call("tvm.relax.Var", variable["name"] if variable.spelling("name") else '""', type_)


def declare_free(printer: Printer) -> Pieces:
    """Puts what the text uses but does not bind at its top."""
    place = TOP
    while printer.free_buffers or printer.free_variables:
        yield declare_free_buffers(printer, place)
        # Their types may name further variables, which then go above them.
        variables, printer.free_variables = printer.free_variables, []
        for variable in variables:
            printer.line(Place(place.order - 1, 0))
            yield variable, " = ", _new_variable(variable)
        place = Place(place.order - 2, 0)


RULES = {
    "Var": Rule(_variable),
    "Buffer": Rule(_variable),
    "BufferType": Rule(_buffer_type, "shape"),
    "BufferLoad": Rule(_load, "buffer indices"),
    "ProducerLoad": Rule(_producer_load, "producer indices"),
    "BufferRegion": Rule(_region, "buffer region"),
    "TileLayout": Rule(_layout, "shard replica offset"),
}
