"""What catches and traces have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mlpeek.text import counted
from mlpeek.views.finding import Finding, spans_text
from mlpeek.views.graph import Step


class Scope(NamedTuple):
    """The nodes that a watch applies to."""

    patterns: list[str]
    passes: Callable[[str], bool]
    from_graph: int = 1


class Stop(NamedTuple):
    heading: str
    finding: Finding
    is_brief: bool = False  # Only `ml why` shows the inputs.


class Event(NamedTuple):
    """A stop that is not at a node."""

    lines: list[str]
    data: dict[str, Any]


class Watch:
    subject = "node"  # Only a watch on nodes sees them.

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.restart()

    def restart(self) -> None:
        """Forgets the last process."""
        self.checked = 0  # nodes
        self.unseen = 0
        self._graph = 0
        self._order: list[int] = []  # the current graph's nodes so far
        self._gaps: dict[str, list[int]] = defaultdict(list)

    def see(self, step: Step) -> Stop | None:
        scope = self.scope
        if step.graph < scope.from_graph or (scope.patterns and not scope.passes(step.name)):
            return None
        if step.graph != self._graph:
            self._graph, self._order, self._gaps = step.graph, [], defaultdict(list)
        return self._examine(step)

    def _examine(self, step: Step) -> Stop | None:
        raise NotImplementedError

    def _unusable(self, step: Step) -> str:
        """Why it can do nothing with a node, if so."""
        return "" if step.stats() else step.hidden

    def _can_read(self, step: Step) -> bool:
        """Keeps the count of what was checked, and of what could not be."""
        reason = self._unusable(step)
        if step.is_computed:
            self._order.append(step.index)
            if reason:
                self.unseen += 1
                self._gaps[reason].append(step.index)
            else:
                self.checked += 1
        return not reason

    def remarks(self) -> list[str]:
        """What else to say when the run ends."""
        return []

    def gaps(self) -> Iterator[tuple[str, str]]:
        """For the current graph, each reason why nodes were not seen, and a line about it."""
        for reason, indexes in self._gaps.items():
            spans = spans_text(indexes, self._order)
            yield reason, f"could not see {counted(len(indexes), 'node')} ({spans}): {reason}"
