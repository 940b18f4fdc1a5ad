"""The graph that the stopped program is computing, or computed last."""

from __future__ import annotations

import functools
from collections import Counter
from contextlib import suppress
from typing import cast

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.execution.plan import Plan, inputs_of
from mlpeek.runtimes.ggml.execution.position import locate
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.execution.tracker import FUSED_HOOK, TRACKER
from mlpeek.runtimes.ggml.graph import Graph, graphs_near, read_graph, whole_graph
from mlpeek.runtimes.ggml.header import FLAG_OUTPUT, Header, read_header
from mlpeek.runtimes.ggml.library import libraries
from mlpeek.runtimes.ggml.search import Inventory
from mlpeek.runtimes.ggml.tensor import tensor_view
from mlpeek.target.protocol import Target
from mlpeek.views.graph import GraphNode, GraphView
from mlpeek.views.tensor import Memo, Standing, Tensor
from mlpeek.views.tensor_text import nonfinite_text, survey


def _fusable(plan: Plan) -> set[int]:
    """The norms that the CPU folds into the MUL after them, by ggml's own conditions."""
    uses = Counter(address for node in plan.nodes for address in node.src)
    found = {
        index
        for index, (norm, mul) in enumerate(zip(plan.nodes, plan.nodes[1:]))
        if (norm.op_name, mul.op_name) == ("RMS_NORM", "MUL")
        and norm.address in mul.src
        and uses[norm.address] == 1
        and norm.ne == mul.ne
        and not (norm.view_src or norm.flags & FLAG_OUTPUT)
    }
    return found if found and plan.graph.target.function_addresses(FUSED_HOOK) else set()


class Situation:
    """Where the program is. The hooks know best; without them the stacks tell."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._watched, is_exact = TRACKER.latest_run()
        self.running = self._watched.reread() if self._watched and is_exact else None
        self.stacks = [] if is_exact else target.stacks()
        self._position = locate(target, self.stacks)
        self._runs: dict[int, Run] = {}
        if self._position and (part := self._position.part):
            run = self.running = self._new_run(whole_graph(part))
            start = (run.plan.graph.place_of(part) or range(0)).start
            run.done = start + (self._position.node or 0)
            run.is_placed = self._position.is_at_start or self._position.node is not None
            if self._position.node is not None:
                run.running = run.done + (run.done in run.fused)
            run.fused = {index for index in run.fused if index <= run.done}

    def _new_run(self, graph: Graph) -> Run:
        run = Run(Plan(graph))
        run.fused = _fusable(run.plan)
        if (watched := self._watched) and watched.plan.nodes == run.plan.nodes:
            run.number, run.gauge, run.fused = watched.number, watched.gauge, watched.fused
        return run

    def run_of(self, graph: Graph) -> Run:
        """Memory does not say whether an idle graph has run, but llama.cpp runs what it builds."""
        if graph.address not in self._runs:
            run = self._runs[graph.address] = self._new_run(graph)
            run.done = len(run.plan.nodes)
            run.is_placed = self.running is not None or self._position is None
            in_llama = any("llama_" in f.function for stack in self.stacks for f in stack.frames)
            has_run = run.number or (run.plan.is_llama and not in_llama and self._has_symbols)
            run.is_assumed = not has_run
        return self._runs[graph.address]

    @functools.cached_property
    def _has_symbols(self) -> bool:
        return any("llama" in section.module for section in self._target.sections())

    def run_with(self, address: int) -> Run | None:
        for run in (self.running, *self._runs.values()):
            if run and (address in run.plan.index or address in run.plan.leaves):
                return run
        for graph in graphs_near(self._target, address):
            if graph.address not in self._runs and graph.n_nodes:
                run = self.run_of(graph)
                if address in run.plan.index or address in run.plan.leaves:
                    return run
        return None

    def current_run(self) -> Run:
        """The running graph; else the one watched last; else the largest that has memory."""
        if self.running:
            return self.running
        libraries(self._target)
        graphs = []
        for address in Inventory(self._target).graphs:
            with suppress(PeekError):
                graph = read_graph(self._target, address)
                if graph.n_nodes and read_header(self._target, graph.node_addresses()[-1]).data:
                    graphs.append(graph)
        if not graphs:
            raise PeekError("no graph is running, and none in memory is ready to run")
        watched = self._watched and self._watched.plan.graph.address
        return self.run_of(max(graphs, key=lambda graph: (graph.address == watched, graph.n_nodes)))


def _standing(header: Header, memo: Memo) -> Standing | None:
    target = header.target
    try:
        is_in_compute_buffer = (
            header.buffer and read_buffer(target, header.buffer).usage == "compute"
        )
        if not header.address or not header.data or not (header.op or is_in_compute_buffer):
            return None
        if Situation not in memo:
            memo[Situation] = Situation(target)
        run = cast("Situation", memo[Situation]).run_with(header.address)
        return run.standing(header) if run else None
    except PeekError:
        return None  # A damaged graph says nothing against this tensor.


def located_view(header: Header, *, is_mask: bool = False) -> Tensor:
    """A view that can tell whether its memory still holds its values."""
    return tensor_view(header, lambda memo: _standing(header, memo), is_mask=is_mask)


def _progress_text(run: Run) -> str:
    count = len(run.plan.nodes)
    if not run.is_placed:
        return "running, at a node that the stacks do not show"
    if run.running is not None:
        return f"computing {run.plan.label(run.running)}"
    if run.done < count:
        return f"stopped before {run.plan.label(run.done + (run.done in run.fused))}"
    return "idle; memory does not say whether it has run" if run.is_assumed else "finished"


def _fault(run: Run, index: int) -> str:
    """A view would only repeat what it shows, so it is not read."""
    if not run.is_placed or not run.plan.writes[index] or run.standing(run.plan.nodes[index]):
        return ""
    tensor = run.plan.view(run.plan.nodes[index])
    found = None if tensor.read(Elements.is_finite) else survey(tensor)
    return nonfinite_text(found) if found and found.first_bad >= 0 else ""


def current_graph(target: Target) -> GraphView:
    run = Situation(target).current_run()
    plan = run.plan

    def view(header: Header) -> Tensor:
        return plan.view(header)._replace(standing=lambda _: run.standing(header))

    nodes = [
        GraphNode(
            view(header),
            header.function,
            run.state(index),
            [address for _, address in inputs_of(header)],
            functools.partial(_fault, run, index),
        )
        for index, header in enumerate(plan.nodes)
    ]
    leaves = [view(plan.header(address)) for address in plan.leaves]
    return GraphView(run.number, _progress_text(run), nodes, leaves)
