"""Shows the catches and the trace what is not a node: errors, splits and gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from mlpeek.errors import PeekError
from mlpeek.runtimes import RUNTIMES, TRAINING
from mlpeek.runtimes.protocol import Raised
from mlpeek.target.hooks import Handler, Hooks
from mlpeek.text import escaped
from mlpeek.views.training import Gradients, Split
from mlpeek.watch.catches import Catch, ErrorCatch, NanCatch, SplitCatch
from mlpeek.watch.trace import Trace
from mlpeek.watch.training import gradient_event, split_event
from mlpeek.watch.watch import Event

C = TypeVar("C", bound=Catch)


def _error_event(error: Raised) -> Event:
    first, *others = (
        escaped(line).replace('\\"', '"') for line in f"{error.kind}: {error.message}".splitlines()
    )
    where = [f"  `ml object {error.address:#x}` shows its backtrace"] if error.address else []
    lines = [first, *(f"  {line}".rstrip() for line in others), *where]
    return Event(lines, {"cause": "error", "error": error._asdict()})


class Events:
    def __init__(
        self,
        make_hooks: Callable[[], Hooks],
        stop: Callable[[int, Event], None],
        tell: Callable[[str], None],
    ) -> None:
        self._stop, self._tell = stop, tell
        self._catches: Mapping[int, Catch] = {}
        self._trace: Trace | None = None
        for_splits = make_hooks()
        self._sources: list[tuple[type[Catch], Hooks, Callable[[], dict[str, Handler]]]] = [
            *((ErrorCatch, make_hooks(), partial(r.error_hooks, self._raised)) for r in RUNTIMES),
            (SplitCatch, for_splits, partial(TRAINING.split_hooks, for_splits, self._split)),
            (NanCatch, make_hooks(), partial(TRAINING.gradient_hooks, self._boosts)),
        ]
        self._armed: set[Hooks] = set()

    def follow(self, catches: Mapping[int, Catch], trace: Trace | None) -> None:
        self._catches = catches
        self._trace = trace if trace and trace.subject == "split" else None
        for kind, hooks, make_handlers in self._sources:
            is_wanted = any(self._of_kind(kind)) or bool(kind is SplitCatch and self._trace)
            if is_wanted != (hooks in self._armed):
                self._armed ^= {hooks}
                hooks.at_entries(make_handlers() if is_wanted else {})

    def _of_kind(self, kind: type[C]) -> Iterator[tuple[int, C]]:
        return ((n, catch) for n, catch in self._catches.items() if isinstance(catch, kind))

    def _raised(self, error: Raised) -> bool:
        for number, catch in self._of_kind(ErrorCatch):
            if catch.scope.passes(error.kind):
                self._stop(number, _error_event(error))
                return True
        return False

    def _split(self, splits: Sequence[Split]) -> bool:
        for split in splits:
            if self._trace and self._trace.scope.passes(split.name):
                self._trace.checked += 1
                self._trace.write(f"{split.text}\n")
        stops = False
        for number, catch in self._of_kind(SplitCatch):
            catch.checked += len(splits)
            if wanted := [
                split
                for split in splits
                if catch.tree in (None, split.tree) and catch.scope.passes(split.name)
            ]:
                self._stop(number, split_event(wanted))
                stops = True
        return stops

    def _boosts(self, read: Callable[[], Gradients]) -> bool:
        catches = [each for each in self._of_kind(NanCatch) if each[1].scope.passes("gradients")]
        try:
            event = gradient_event(read()) if catches else None
        except PeekError as error:
            self._tell(f"could not see the gradients: {error}")
            for _, catch in catches:
                catch.unseen += 1
            return False
        for number, catch in catches:
            catch.rounds += 1
            if event:
                self._stop(number, event)
        return bool(event)
