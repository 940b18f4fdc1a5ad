"""The conditions that stop the program."""

from __future__ import annotations

from mlpeek.text import number
from mlpeek.views.graph import Step
from mlpeek.watch.watch import Scope, Stop, Watch


class Catch(Watch):
    kind = ""
    hits = 0

    def restart(self) -> None:
        super().restart()
        self.hits = 0

    @property
    def condition(self) -> str:
        return self.kind


class ValueCatch(Catch):
    """It stops once in a graph, since the nodes that follow a bad one are bad too."""

    def restart(self) -> None:
        super().restart()
        self._stopped_in: set[int] = set()

    def _examine(self, step: Step) -> Stop | None:
        if not step.is_computed or step.graph in self._stopped_in or not self._can_read(step):
            return None
        if stop := self._test(step):
            self._stopped_in.add(step.graph)
            stop.finding.notes.extend(line for _, line in self.gaps())
        return stop

    def _test(self, step: Step) -> Stop | None:
        raise NotImplementedError


class NanCatch(ValueCatch):
    kind = "nan"

    def restart(self) -> None:
        super().restart()
        self.rounds = 0  # of training, whose gradients it has checked

    def _test(self, step: Step) -> Stop | None:
        if not step.is_bad() or not (stats := step.stats()):
            return None
        heading = "NaN in" if stats.nan else "Inf in" if stats.nonfinite else "NaN or Inf goes into"
        return Stop(heading, step.explain())


class AboveCatch(ValueCatch):
    kind = "above"

    def __init__(self, scope: Scope, limit: float) -> None:
        super().__init__(scope)
        self._limit = limit

    @property
    def condition(self) -> str:
        return f"above {self._limit:g}"

    def _test(self, step: Step) -> Stop | None:
        stats = step.stats()
        if not stats or isinstance(stats.max, int):  # Integers are indexes, not magnitudes.
            return None
        if stats.posinf or (stats.neginf and not step.tensor().is_mask):
            return Stop("Inf in", step.explain(self._limit))
        if stats.absmax > self._limit:
            return Stop(f"magnitude {number(stats.absmax)} in", step.explain(self._limit))
        return None


class NodeCatch(Catch):
    kind = "node"

    def _examine(self, step: Step) -> Stop | None:
        self.checked += 1
        return Stop("passed", step.explain())


class Countdown(Watch):
    """What `ml next` waits for."""

    def __init__(self, nodes: int) -> None:
        super().__init__(Scope([], lambda _: True))
        self._left = nodes

    def _examine(self, step: Step) -> Stop | None:
        self._left -= step.is_computed
        is_due = step.is_computed and self._left == 0
        return Stop("computed", step.explain(), is_brief=True) if is_due else None


class ErrorCatch(Catch):
    """Its patterns are for an error's kind."""

    kind = subject = "error"


class SplitCatch(Catch):
    """Its patterns are for a feature's name."""

    kind = subject = "split"

    def __init__(self, scope: Scope, tree: int | None) -> None:
        super().__init__(scope)
        self.tree = tree

    @property
    def condition(self) -> str:
        return self.kind if self.tree is None else f"split in tree {self.tree}"
