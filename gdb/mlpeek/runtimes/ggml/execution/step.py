"""A node that a run has passed, as catches and traces see it."""

from __future__ import annotations

import functools
from contextlib import suppress

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Stats
from mlpeek.runtimes.ggml.execution.explain import explain_node
from mlpeek.runtimes.ggml.execution.gauge import Measure
from mlpeek.runtimes.ggml.execution.plan import inputs_of
from mlpeek.runtimes.ggml.execution.reuse import overwriters
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.header import Header
from mlpeek.views.finding import Finding
from mlpeek.views.graph import Input
from mlpeek.views.tensor import Tensor

_REUSED = "their memory was reused before they could be checked"


class NodeStep:
    def __init__(self, run: Run, index: int, *, is_late: bool) -> None:
        self._run = run
        self._node = run.plan.nodes[index]
        self._is_late = is_late  # Other nodes may have run since, and overwritten its inputs.
        self._measured: Measure | None = None
        self.graph = run.number or 0
        self.index = index
        self.is_computed = run.plan.writes[index] and index not in run.fused
        self.is_last = index == len(run.plan.nodes) - 1
        self.hidden = "it was fused with the next, and never written" if index in run.fused else ""

    @property
    def name(self) -> str:
        return self._node.label

    @property
    def identity(self) -> str:
        return self._run.identities[self.index][0]

    @property
    def occurrence(self) -> int:
        return self._run.identities[self.index][1]

    def inputs(self) -> list[Input]:
        """A norm that was fused into this node was never written, so its input stands for it."""
        plan, found = self._run.plan, []
        for slot, address in inputs_of(self._node):
            is_fused = plan.index.get(address) in self._run.fused
            source = plan.viewed(plan.header(address).src[0] if is_fused else address)
            stats = functools.partial(self._leaf_stats, source)
            found.append(Input(slot, source.label, plan.index.get(source.address or 0), stats))
        return found

    def _leaf_stats(self, leaf: Header) -> Stats | None:
        """A cache is large and changes at each step, and what went into it was a node."""
        run, address = self._run, leaf.address or 0
        if address in run.plan.index or address in run.plan.caches:
            return None
        with suppress(PeekError):
            if address in run.gauge.seen or not run.standing(leaf):
                return run.gauge.leaf_stats(leaf)
        return None

    def tensor(self) -> Tensor:
        return self._run.plan.view(self._node)

    def written(self) -> Tensor:
        return self._run.gauge.written(self._node, is_late=self._is_late)

    def stats(self) -> Stats | None:
        if not self._measured and not self.hidden:
            try:
                self._measured = self._run.gauge.measure_written(self.index, is_late=self._is_late)
            except PeekError as error:
                self.hidden = str(error)
        return self._measured[0] if self._measured else None

    def is_bad(self) -> bool:
        self.stats()
        if not self._measured:
            return False
        return self._measured[1] >= 0 or (
            not self._is_late and self._run.gauge.swallows_bad_input(self._node)
        )

    def explain(self, limit: float | None = None) -> Finding:
        self.stats()
        return explain_node(self._run, self.index, None if self.hidden else self.written(), limit)


def steps_between(run: Run, start: int, end: int, *, is_late: bool) -> list[NodeStep]:
    """Nodes that ran with no stop between them are late: some may be overwritten already."""
    plan = run.plan
    steps = [NodeStep(run, i, is_late=is_late) for i in range(start, end) if plan.is_selected[i]]
    if is_late:
        overwritten = overwriters(plan, range(start, end), run.fused)
        for step in steps:
            if plan.addresses[step.index] in overwritten and plan.is_on_host(
                plan.nodes[step.index]
            ):
                step.hidden = step.hidden or _REUSED
    return steps
