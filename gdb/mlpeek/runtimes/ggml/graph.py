"""struct ggml_cgraph."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.context import MAX_OBJECTS, graphs_beside
from mlpeek.runtimes.ggml.header import read_header
from mlpeek.target.memory import words
from mlpeek.target.protocol import Target


class Graph(NamedTuple):
    target: Target
    address: int
    size: int  # 0 for a view of part of another graph
    n_nodes: int
    n_leafs: int
    nodes: int
    leafs: int
    caller: int = 0  # code that is running it, which tells one copy of ggml from another

    def node_addresses(self) -> tuple[int, ...]:
        return words(self.target, self.nodes, self.n_nodes)

    def place_of(self, part: Graph) -> range | None:
        """Which of these nodes make up `part`, if it is a view of this graph."""
        first = (part.nodes - self.nodes) // 8
        is_within = first >= 0 and first + part.n_nodes <= self.n_nodes
        return range(first, first + part.n_nodes) if is_within else None

    def leaf_addresses(self) -> tuple[int, ...]:
        return words(self.target, self.leafs, self.n_leafs)


def _candidate(target: Target, address: int, start: int, is_certain: bool) -> Graph | None:
    size, n_nodes, n_leafs, nodes, _, third, fourth = struct.unpack(
        "<3i4x4Q", target.read(address + start, 48)
    )
    # `leafs` was the third pointer until grad_accs went in before it. It always follows `nodes`.
    leafs = next((array for array in (third, fourth) if array == nodes + 8 * size), 0)
    is_plausible = (
        min(size, n_nodes, n_leafs) >= 0
        and max(size, n_nodes) <= MAX_OBJECTS
        and (leafs and max(n_nodes, n_leafs) <= size if size else not n_leafs)
    )
    if not is_plausible or not nodes:
        return None
    try:
        if n_nodes and not is_certain:
            read_header(target, words(target, nodes + 8 * (n_nodes - 1), 1)[0])
        target.read(nodes, 1)
    except PeekError:
        return None
    return Graph(target, address, size, n_nodes, n_leafs, nodes, leafs)


def read_graph(target: Target, address: int, *, is_certain: bool = False) -> Graph:
    """The struct is private to ggml, so its layout is probed. ik_llama.cpp puts an id first.

    Unless it is certain that a graph is there, its last node must also be a tensor.
    """
    graph = _candidate(target, address, 0, is_certain) or _candidate(target, address, 8, is_certain)
    if not graph:
        raise PeekError("freed, or not a ggml_cgraph")
    return graph


def graphs_near(target: Target, tensor: int) -> Iterator[Graph]:
    """Those that were made in the same context as a tensor."""
    for address in graphs_beside(target, tensor):
        with suppress(PeekError):
            yield read_graph(target, address)


def whole_graph(part: Graph) -> Graph:
    """A back end is handed a view of some of the nodes, which does not lead back to its graph."""
    if part.size or not part.n_nodes:
        return part
    near = graphs_near(part.target, part.node_addresses()[0])
    return next((graph for graph in near if graph.place_of(part)), part)._replace(
        caller=part.caller
    )
