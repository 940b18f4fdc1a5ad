"""What ggml offers to the printers and commands."""

from __future__ import annotations

from functools import partial

from mlpeek.errors import PeekError
from mlpeek.native.codec import formats
from mlpeek.runtimes.ggml import nodes
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.context import read_context
from mlpeek.runtimes.ggml.execution.current import Situation, current_graph, located_view
from mlpeek.runtimes.ggml.execution.inquest import inquest
from mlpeek.runtimes.ggml.execution.tracker import TRACKER
from mlpeek.runtimes.ggml.graph import read_graph
from mlpeek.runtimes.ggml.grids import any_grid
from mlpeek.runtimes.ggml.header import read_header
from mlpeek.runtimes.ggml.library import find_libraries, libraries
from mlpeek.runtimes.ggml.masks import find_masks
from mlpeek.runtimes.ggml.search import Inventory
from mlpeek.runtimes.protocol import Census, Graphs, Printer, Runtime
from mlpeek.target.protocol import Subject, Target


def _printers() -> dict[str, Printer]:
    structs = {
        "ggml_tensor": lambda target, subject: nodes.tensor_node(nodes.header_of(target, subject)),
        "ggml_cgraph": nodes.at_address(nodes.graph_node),
        "ggml_context": nodes.at_address(nodes.context_node),
        "ggml_backend_buffer": nodes.at_address(nodes.buffer_node),
    }
    printers = {name: Printer(name, node) for name, node in structs.items()}
    printers["ggml_fp16_t"] = Printer("ggml_fp16_t", partial(nodes.half_node, "f16"), False)
    printers["ggml_half"] = printers["ggml_fp16_t"]
    printers["ggml_bf16_t"] = Printer("ggml_bf16_t", partial(nodes.half_node, "bf16"), False)
    for name, format_ in formats().items():
        if format_.block_size > 1:
            printers[f"block_{name}"] = Printer(
                "ggml_block", partial(nodes.block_node, name), False
            )
    return printers


def _identify(target: Target, address: int) -> Subject:
    libraries(target)
    readers = {
        "ggml_backend_buffer": read_buffer,
        "ggml_context": read_context,
        "ggml_cgraph": read_graph,
    }
    for type_name, read in readers.items():
        try:
            read(target, address)
        except PeekError:
            continue
        return Subject(type_name, address)
    read_header(target, address)
    return Subject("ggml_tensor", address)


def _census(target: Target) -> Census:
    if not find_libraries(target):
        return Census([], [])
    inventory = Inventory(target)
    headers = inventory.headers
    # Until 2025 llama.cpp freed a graph's context before it ran the graph.
    if not inventory.graphs and (run := Situation(target).running):
        plan = run.plan
        headers.update((at, plan.header(at)) for at in (*plan.leaves, *plan.addresses))
    masks = find_masks(headers)
    tensors = [
        located_view(header, is_mask=address in masks) for address, header in headers.items()
    ]
    return Census(tensors, inventory.gaps)


GGML = Runtime(
    printers=_printers(),
    tensor_types=frozenset({"ggml_tensor"}),
    tensor=lambda target, subject: located_view(nodes.header_of(target, subject)),
    identify=_identify,
    census=_census,
    grid=any_grid,
    graphs=Graphs(TRACKER, current_graph, inquest),
)
