"""ggml's objects in `print` and in a variables view."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from mlpeek.errors import PeekError
from mlpeek.native.codec import Format, formats
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.context import TENSOR, read_context
from mlpeek.runtimes.ggml.execution.current import located_view
from mlpeek.runtimes.ggml.graph import read_graph
from mlpeek.runtimes.ggml.grids import any_grid
from mlpeek.runtimes.ggml.header import Header, read_header
from mlpeek.runtimes.ggml.tensor import sources, tensor_view
from mlpeek.target.protocol import Subject, Target
from mlpeek.text import bracketed, byte_size, counted, number, quoted
from mlpeek.views.node import Child, Children, Display, Node, Single, listing, sequence
from mlpeek.views.tensor_node import tensor_text, values_node


def header_of(target: Target, subject: Subject) -> Header:
    raw = subject.contents() if subject.address is None and subject.contents else None
    return read_header(target, subject.address, subject.type.layout if subject.type else None, raw)


def _address(subject: Subject) -> int:
    if subject.address is None:
        raise PeekError("a copy in the debugger; print the original")
    return subject.address


def _behind(address: int, make: Callable[[int], Node]) -> Child:
    """The object that a member points to, or why there is none."""
    try:
        return make(address) if address else "0x0"
    except PeekError as error:
        return f"{address:#x} <{error}>"


def _tensor_members(header: Header) -> Children:
    def linked(address: int) -> Child:
        return _behind(address, lambda at: tensor_node(header.follow(at)))

    tensor = located_view(header)
    yield "values", values_node(tensor)
    used = max((slot + 1 for slot, _ in sources(header)), default=0)
    inputs = sequence(tensor.origin, used, lambda slots: [linked(header.src[i]) for i in slots])
    yield "src", inputs if used else "none"
    yield "name", quoted(header.label)
    yield "type", tensor.type_text.partition("[")[0]
    yield "ne", listing(bracketed(header.ne), header.ne)
    yield "nb", listing(bracketed(header.nb), header.nb)
    yield "op", header.function
    yield "op_params", listing(bracketed(header.op_params), header.op_params)
    yield "flags", header.flags
    yield "buffer", _behind(header.buffer, functools.partial(buffer_node, header.target))
    yield "view_src", linked(header.view_src)
    yield "view_offs", header.view_offs
    yield "data", f"{header.data:#x}"
    yield "extra", f"{header.extra:#x}"


def tensor_node(header: Header) -> Node:
    return Node(
        lambda display: tensor_text(located_view(header), display),
        lambda: _tensor_members(header),
        lists_members=True,
    )


def _tensors(target: Target, addresses: Sequence[int], noun: str) -> Node:
    def load(indexes: range) -> list[Child]:
        return [
            _behind(addresses[i], lambda at: tensor_node(read_header(target, at))) for i in indexes
        ]

    return sequence(counted(len(addresses), noun), len(addresses), load)


def buffer_node(target: Target, address: int) -> Node:
    buffer = read_buffer(target, address)
    text = f"{buffer.name} buffer of {byte_size(buffer.size)}"
    if buffer.usage in ("weights", "compute"):
        text += f" for {buffer.usage}"

    def members() -> Children:
        yield "context", f"{buffer.context:#x}"
        yield "size", buffer.size
        yield "usage", buffer.usage

    return Node(lambda _: text, members, lists_members=True)


def context_node(target: Target, address: int) -> Node:
    context = read_context(target, address)
    text = (
        f"context of {counted(context.n_objects, 'tensor')},"
        f" {byte_size(context.used)} of {byte_size(context.mem_size)} used"
    )

    def members() -> Children:
        addresses = [found.address for found in context.objects() if found.kind == TENSOR]
        yield "tensors", _tensors(target, addresses, "tensor")
        yield "mem_size", context.mem_size
        yield "mem_buffer", f"{context.mem_buffer:#x}"
        yield "no_alloc", context.no_alloc

    return Node(lambda _: text + ", no_alloc" * context.no_alloc, members, lists_members=True)


def graph_node(target: Target, address: int) -> Node:
    graph = read_graph(target, address)

    def text(_: Display) -> str:
        nodes = counted(graph.n_nodes, "node")
        if not graph.size:
            line = f"part of a graph, {nodes}"
        else:
            line = f"graph of {nodes} and {counted(graph.n_leafs, 'leaf')}"
        if graph.n_nodes:
            last = read_header(target, graph.node_addresses()[-1])
            line += f", ending in {tensor_view(last).title}"
        return line

    def members() -> Children:
        yield "nodes", _tensors(target, graph.node_addresses(), "node")
        yield "leafs", _tensors(target, graph.leaf_addresses(), "leaf")
        yield "size", graph.size

    return Node(text, members, lists_members=True)


def at_address(make: Callable[[Target, int], Node]) -> Callable[[Target, Subject], Node]:
    return lambda target, subject: make(target, _address(subject))


def _decode(target: Target, subject: Subject, format_: Format) -> tuple[float, ...]:
    raw = subject.contents() if subject.contents else b""
    if len(raw) != format_.block_bytes:
        raise PeekError(f"{len(raw)} bytes, where {format_.name} has {format_.block_bytes}")
    return format_.decode_block(raw, any_grid(target, format_))


def half_node(name: str, target: Target, subject: Subject) -> Node:
    (value,) = _decode(target, subject, formats()[name])
    return Node(lambda _: f"{value:.5g}")  # Five digits tell any two halves apart.


def block_node(name: str, target: Target, subject: Subject) -> Node:
    values = _decode(target, subject, formats()[name])
    shown = [*map(number, values[:3]), "...", *map(number, values[-3:])]

    def members() -> Children:
        yield "values", listing(bracketed(shown), [Single(value) for value in values])

    return Node(lambda _: f"{name} block {bracketed(shown)}", members, lists_members=True)
