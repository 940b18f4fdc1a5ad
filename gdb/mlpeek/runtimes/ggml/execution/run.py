"""One run of a graph: how far it has come, and so what each tensor's memory holds."""

from __future__ import annotations

import copy
import functools

from mlpeek.runtimes.ggml.execution.gauge import Gauge
from mlpeek.runtimes.ggml.execution.identity import identities
from mlpeek.runtimes.ggml.execution.plan import Plan
from mlpeek.runtimes.ggml.execution.reuse import overlap, overwriters
from mlpeek.runtimes.ggml.header import Header
from mlpeek.views.tensor import Standing, State


class Run:
    def __init__(self, plan: Plan, number: int | None = None) -> None:
        self.plan = plan
        self.number = number
        self.done = 0  # The nodes before this one are finished.
        self.running: int | None = None
        self.is_placed = True  # False if it is running, but at an unknown node
        self.is_assumed = False  # True if it is idle, and may never have run
        self.fused: set[int] = set()
        self.gauge = Gauge(plan)
        self._overwriters: tuple[int, dict[int, int]] = (-1, {})

    def reread(self) -> Run:
        """The same progress, with the nodes as they are in memory now."""
        run = copy.copy(self)
        run.plan, run._overwriters = Plan(self.plan.graph), (-1, {})
        return run

    @functools.cached_property
    def identities(self) -> list[tuple[str, int]]:
        return identities(self.plan)

    def overwriter(self, header: Header) -> int | None:
        if self._overwriters[0] != self.done:
            self._overwriters = self.done, overwriters(self.plan, range(self.done), self.fused)
        return self._overwriters[1].get(header.address or 0)

    def standing(self, header: Header) -> Standing | None:
        """None if nothing is known against the tensor's values."""
        plan, index = self.plan, self.plan.index.get(header.address or 0)
        if not self.is_placed:
            return None
        if index is not None:
            if index in self.fused:
                return Standing("fused", f"never written: fused into {plan.label(index + 1)}", True)
            if index == self.running:
                return Standing("running", "being computed", False)
            if index >= self.done or not plan.is_selected[index]:
                # A view of a weight or a cache is good at any time.
                return Standing("pending", "not yet computed", not plan.is_persistent(header))
        if (writer := self.overwriter(header)) is not None:
            if index is None and self.is_assumed:
                text = f"overwritten by {plan.label(writer)} if the graph has run"
                return Standing("unknown", text, False)
            return Standing("overwritten", f"overwritten by {plan.label(writer)}", True)
        if self.running is not None and overlap(plan, header, plan.nodes[self.running]):
            return Standing("unknown", f"{plan.label(self.running)} is writing over it", False)
        return None

    def state(self, index: int) -> State:
        if standing := self.standing(self.plan.nodes[index]):
            return standing.state
        return "valid" if self.is_placed and not self.is_assumed else "unknown"
