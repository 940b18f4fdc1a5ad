"""`ml graph`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mlpeek import progress
from mlpeek.commands.arguments import Arguments, file_name, name_filter
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError
from mlpeek.files import replacing
from mlpeek.runtimes import GRAPHS
from mlpeek.text import counted, escaped, graphviz_text, quoted, table
from mlpeek.views.graph import GraphNode, GraphView

_STYLES = {"running": "fillcolor=gold", "valid": "fillcolor=white", "unknown": "fillcolor=white"}


class _Row(NamedTuple):
    number: int
    node: GraphNode
    fault: str


def _rows(graph: GraphView, arguments: Arguments) -> Iterator[_Row]:
    passes = name_filter(arguments.words())
    for index, node in enumerate(graph.nodes):
        progress.report(index / len(graph.nodes))
        if passes(node.tensor.name):
            fault = ""
            with suppress(PeekError):
                fault = node.fault()
            yield _Row(index, node, fault)


def _label(*lines: str) -> str:
    return 'label="' + "\\n".join(map(graphviz_text, filter(None, lines))) + '"'


def _dot(graph: GraphView, rows: list[_Row]) -> Iterator[str]:
    yield 'digraph ggml {\n  node [shape=box style=filled fontname="monospace"];'
    used = {address for row in rows for address in row.node.inputs}
    leaves = [leaf for leaf in graph.leaves if leaf.address in used]
    for leaf in leaves:
        label = _label(escaped(leaf.name), leaf.type_text)
        yield f"  t{leaf.address:x} [{label} shape=ellipse fillcolor=lightblue];"
    for index, (tensor, op, state, _, _), fault in rows:
        label = _label(f"#{index} {escaped(tensor.name)}", f"{op} {tensor.type_text}", state, fault)
        style = (
            "fillcolor=tomato color=red penwidth=3"
            if fault
            else _STYLES.get(state, "fillcolor=gray85")
        )
        yield f"  t{tensor.address:x} [{label} {style}];"
    drawn = {tensor.address for tensor in (*leaves, *(row.node.tensor for row in rows))}
    for row in rows:
        for address in row.node.inputs:
            if address in drawn:
                yield f"  t{address:x} -> t{row.node.tensor.address:x};"
    yield "}"


def _graph(session: Session, arguments: Arguments) -> Report:
    """List the nodes of the current graph, each with its state and any NaN or Inf.
    Usage: ml graph [-dot FILE] [-json] [REGEX...]

    A node is valid, overwritten by a later one, running, pending, fused with the
    next and never written, or unknown. Other commands take node N as #N.
    -dot FILE  write Graphviz instead, with bad nodes in red
    """
    graph = GRAPHS.current(session.target())
    rows = list(_rows(graph, arguments))
    name = f"Graph {graph.number}" if graph.number else "The graph"
    lines = [f"{name} has {counted(len(graph.nodes), 'node')} and is {graph.progress}"]
    if "-dot" in arguments.options:
        path = file_name(arguments.options["-dot"])
        with replacing(path) as file:
            file.write("".join(f"{line}\n" for line in _dot(graph, rows)).encode())
        lines.append(f"Wrote {counted(len(rows), 'node')} to {quoted(path)}")
    else:
        lines += table(
            [
                (f"#{index}", state, op, quoted(tensor.name), tensor.type_text, fault)
                for index, (tensor, op, state, _, _), fault in rows
            ]
        )
    nodes = [
        {
            "index": index,
            "name": tensor.name,
            "op": op,
            "dtype": tensor.dtype,
            "shape": tensor.shape,
            "state": state,
            "address": tensor.address,
            "nonfinite": fault or None,
        }
        for index, (tensor, op, state, _, _), fault in rows
    ]
    return Report(lines, {"graph": graph.number, "nodes": nodes})


GRAPH = Command("graph", _graph, {"-dot": "FILE"}, "names")
