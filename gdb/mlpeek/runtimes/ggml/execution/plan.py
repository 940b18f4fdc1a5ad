"""The nodes of a graph in the order that they run, and the tensors that they read."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.buffer import Buffer, read_buffer
from mlpeek.runtimes.ggml.graph import Graph
from mlpeek.runtimes.ggml.header import FLAG_COMPUTE, Header, read_header
from mlpeek.runtimes.ggml.masks import find_masks
from mlpeek.runtimes.ggml.tensor import sources, tensor_view
from mlpeek.text import quoted
from mlpeek.views.tensor import Tensor

VIEW_OPS = frozenset({"NONE", "RESHAPE", "VIEW", "PERMUTE", "TRANSPOSE"})
# These ops name the tensor that they write into among their sources.
_DESTINATIONS = {"CPY": 1, "SET_ROWS": 2}


def inputs_of(node: Header) -> Iterator[tuple[int, int]]:
    """The slots and addresses of the sources that a node reads."""
    destination = _DESTINATIONS.get(node.op_name)
    return ((slot, address) for slot, address in sources(node) if slot != destination)


class Plan:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.addresses = graph.node_addresses()
        if not self.addresses:
            raise PeekError("the graph has no nodes")
        first = read_header(graph.target, self.addresses[0], code=graph.caller)
        self.nodes = [first.follow(address) for address in self.addresses]
        self.index = {address: index for index, address in enumerate(self.addresses)}
        self._headers = dict(zip(self.addresses, self.nodes))
        # Since January 2026 a graph can hold branches that are not selected to run.
        selected = FLAG_COMPUTE if any(node.flags & FLAG_COMPUTE for node in self.nodes) else 0
        self.is_selected = [node.flags & selected == selected for node in self.nodes]
        self.writes = [
            is_selected and node.op_name not in VIEW_OPS and all(node.ne)
            for node, is_selected in zip(self.nodes, self.is_selected)
        ]

    def header(self, address: int) -> Header:
        if address not in self._headers:
            self._headers[address] = self.nodes[0].follow(address)
        return self._headers[address]

    def root(self, header: Header) -> Header:
        return self.header(header.view_src) if header.view_src else header

    def viewed(self, address: int) -> Header:
        """The tensor itself or, for a view, the node or leaf whose values it shows."""
        header = self.header(address)
        for _ in self.nodes:
            if not header.op or header.op_name not in VIEW_OPS:
                break
            header = self.header(header.src[0])
        return header

    def buffer(self, header: Header) -> Buffer | None:
        address = self.root(header).buffer
        return read_buffer(header.target, address) if address else None

    def is_on_host(self, header: Header) -> bool:
        buffer = self.buffer(header)
        return not (buffer and buffer.is_device)

    def is_persistent(self, header: Header) -> bool:
        """Whether it lies in a weight or a cache, whose memory the allocator never hands on."""
        buffer = self.buffer(header)
        return self.root(header).address not in self.index and not (
            buffer and buffer.usage == "compute"
        )

    @functools.cached_property
    def leaves(self) -> dict[int, int]:
        """Each source that is not a node, and the first node to use it."""
        first_uses: dict[int, int] = {}
        for index, node in enumerate(self.nodes):
            for address in node.src:
                if address and address not in self.index:
                    first_uses.setdefault(address, index)
        return first_uses

    @functools.cached_property
    def caches(self) -> set[int]:
        """The leaves that nodes write into."""
        written = (node.view_src for node, writes in zip(self.nodes, self.writes) if writes)
        return {address for address in written if address and address not in self.index}

    @functools.cached_property
    def masks(self) -> set[int]:
        return find_masks(dict(zip(self.addresses, self.nodes)))

    @functools.cached_property
    def is_llama(self) -> bool:
        return any(node.name.startswith(b"result_") for node in self.nodes)

    def view(self, header: Header) -> Tensor:
        return tensor_view(header, is_mask=header.address in self.masks)

    def label(self, index: int) -> str:
        return f"#{index} {quoted(self.nodes[index].label)}"


def is_transfer(leaf: Header) -> bool:
    """Whether it is the scheduler's copy, named BACKEND#NAME#N, of another back end's tensor."""
    return not leaf.op and b"#" in leaf.name
