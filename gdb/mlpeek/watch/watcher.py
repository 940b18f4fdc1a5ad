"""Holds the user's catches and trace, shows each node to them, and keeps the last finding."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from mlpeek.runtimes.protocol import Tracker
from mlpeek.target.hooks import Hooks
from mlpeek.target.protocol import Target
from mlpeek.text import counted
from mlpeek.views.finding import finding_lines
from mlpeek.views.graph import Step
from mlpeek.watch.catches import Catch, Countdown, ErrorCatch, NanCatch
from mlpeek.watch.events import Events
from mlpeek.watch.trace import Trace
from mlpeek.watch.watch import Event, Stop, Watch


def stop_lines(stop: Stop) -> list[str]:
    first = f"{stop.heading} {stop.finding.place}"
    return [first[0].upper() + first[1:], *finding_lines(stop.finding)]


class Watcher:
    def __init__(
        self,
        tracker: Tracker,
        make_hooks: Callable[[], Hooks],
        target: Callable[[], Target],
        write: Callable[[str], None],
    ) -> None:
        self._tracker = tracker
        self._hooks = make_hooks()
        self._events = Events(make_hooks, self._stop_for, self.tell)
        self._target = target
        self.write = write
        self.catches: dict[int, Catch] = {}
        self.trace: Trace | None = None
        self.last: Stop | Event | None = None
        self.is_last_current = False  # The program has not moved since.
        self._countdown: Countdown | None = None
        self._numbers = itertools.count(1)
        self._watches: list[tuple[int, Watch]] = []
        self._told: set[str] = set()

    def add(self, catch: Catch) -> int:
        number = next(self._numbers)
        self.catches[number] = catch
        self._update()
        return number

    def delete(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.catches.pop(number, None)
        self._update()

    def set_trace(self, trace: Trace | None) -> None:
        if self.trace:
            self.trace.close()
        self.trace = trace
        self._update()

    def set_countdown(self, countdown: Countdown | None) -> None:
        self._countdown = countdown
        self._update()

    def _update(self) -> None:
        unnumbered = [(0, watch) for watch in (self.trace, self._countdown) if watch]
        watches = [*self.catches.items(), *unnumbered]
        self._watches = [(number, watch) for number, watch in watches if watch.subject == "node"]
        self._events.follow(self.catches, self.trace)
        first = min((watch.scope.from_graph for _, watch in self._watches), default=None)
        self._tracker.follow(self._target(), self._hooks, self, first)

    def tell(self, text: str, topic: str = "") -> None:
        if (topic or text) not in self._told:
            self._told.add(topic or text)
            self.write(f"mlpeek: {text}\n")

    def passed(self, steps: Sequence[Step]) -> bool:
        stops = []
        for step in steps:
            for number, watch in self._watches:
                if stop := watch.see(step):
                    stops.append((number, stop))
                if step.is_last:
                    for reason, line in watch.gaps():
                        self.tell(f"in graph {step.graph}, {line}", reason)
        for number, stop in stops:
            self._report(number, stop)
        if stops:
            self.is_last_current = True
            self.last = next((stop for _, stop in stops if stop.finding.verdict), stops[0][1])
        return bool(stops)

    def _stop_for(self, number: int, event: Event) -> None:
        self.catches[number].hits += 1
        self.last, self.is_last_current = event, True
        self.write(f"\nCatch {number}: " + "".join(f"{line}\n" for line in event.lines))

    def _report(self, number: int, stop: Stop) -> None:
        lines = stop_lines(stop)
        if number:
            self.catches[number].hits += 1
            lines[0] = f"\nCatch {number}: {stop.heading} {stop.finding.place}"
        if stop.is_brief:
            lines = [f"{lines[0]}, {stop.finding.output.text}"]
        self.write("".join(f"{line}\n" for line in lines))

    def _summary(self, watch: Watch) -> str:
        """A watch that checked nothing must not pass for a clean run."""
        graphs = self._tracker.graphs
        rounds = watch.rounds if isinstance(watch, NanCatch) else 0
        if watch.checked or rounds:
            nouns = ((watch.checked, watch.subject), (rounds, "round"))
            text = "checked " + " and ".join(counted(*each) for each in nouns if each[0])
            text += " of gradients" * bool(rounds)
            if isinstance(watch, Catch):
                text += (
                    f" and stopped {counted(watch.hits, 'time')}"
                    if watch.hits
                    else " and found nothing"
                )
            return text + f"; {watch.unseen} more could not be seen" * bool(watch.unseen)
        if watch.unseen:
            reason = "none could be seen"
        elif watch.subject == "split":
            reason = "none that matches was made, or XGBoost has no symbol for RegTree::Expand"
        elif not graphs:
            reason = (
                "no ggml graph was seen to run, nor any XGBoost round (static builds need symbols)"
            )
        elif graphs < watch.scope.from_graph:
            reason = f"only {counted(graphs, 'graph')} ran"
        else:
            reason = "no computed node's name matches (views and fused norms are not computed)"
        return f"checked no {watch.subject}: {reason}"

    def process_started(self) -> None:
        self.last = None
        self._told.clear()
        for watch in (*self.catches.values(), *filter(None, [self.trace])):
            watch.restart()

    def resumed(self) -> None:
        self.is_last_current = False
        self._tracker.resumed()

    def process_ended(self, *, has_exited: bool) -> None:
        subjects: dict[str, Watch] = {
            f"catch {n} ({c.condition})": c
            for n, c in self.catches.items()
            if c.kind != ErrorCatch.kind
        }
        if self.trace:
            subjects["the trace"] = self.trace
        for subject, watch in subjects.items() if has_exited else ():
            self.write(f"mlpeek: {subject} {'; '.join([self._summary(watch), *watch.remarks()])}\n")
        self._tracker.reset()
