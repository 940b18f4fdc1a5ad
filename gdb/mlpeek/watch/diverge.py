"""Stops at the first node that differs from a recording by more than rounding explains."""

from __future__ import annotations

import math
import os

from mlpeek.errors import PeekError
from mlpeek.text import bracketed, counted, number, quoted
from mlpeek.views.difference import Difference, compare
from mlpeek.views.finding import Finding, Verdict
from mlpeek.views.graph import Input, Step
from mlpeek.views.npy import npy_tensor
from mlpeek.watch.catches import ValueCatch
from mlpeek.watch.recording import Entry, Key, Recording, fingerprint, key_of
from mlpeek.watch.watch import Scope, Stop

# Rounding grows from layer to layer, so the tolerance grows with what the nodes before have shown.
_LEAST, _PER_DRIFT, _MOST = 0.05, 10, 0.5
# Between builds, a trained and quantized model has reached 1.2 and 25.
_SPREAD_PER_DRIFT, _PEAK_PER_DRIFT = 5, 60
_SAME_STATISTICS = 1e-9


def _is_changed(now: list[float], before: list[float]) -> bool:
    """The order of summing differs between builds, and so do the last digits."""
    scale = max(map(abs, (*now[2:], *before[2:])), default=0) * _SAME_STATISTICS
    return now[:2] != before[:2] or any(abs(a - b) > scale for a, b in zip(now[2:], before[2:]))


def _distance(found: Difference) -> str:
    if not found.max_abs and not found.nonfinite_disagreements:
        return "equal to the recording"
    return f"off by up to {number(found.max_abs)}, NMSE {number(found.nmse)}"


def _measures(found: Difference) -> dict[str, object]:
    return {key: value for key, value in found._asdict().items() if key != "sources"}


class DivergeCatch(ValueCatch):
    kind = "diverge"

    def __init__(self, scope: Scope, recording: Recording, tolerance: float | None) -> None:
        self._recording, self._tolerance = recording, tolerance
        super().__init__(scope)

    def restart(self) -> None:
        super().restart()
        self._drift = 0.0  # the largest relative RMS error of a node that passed
        self._met: set[Key] = set()
        self._passed: dict[int, Difference] = {}  # by node, in the current graph
        self._passed_in = 0

    @property
    def condition(self) -> str:
        return f"diverge from {quoted(self._recording.folder)}"

    def remarks(self) -> list[str]:
        unmet = [key for key in self._recording.entries if key not in self._met]
        if not unmet or self.hits:
            return []
        graph, identity, _ = unmet[0]
        first = f"{quoted(identity)} in graph {graph}"
        return [f"{counted(len(unmet), 'recorded node')} had no match, the first {first}"]

    def _unusable(self, step: Step) -> str:
        if not step.stats() or not step.is_computed:
            return step.hidden
        if not (entry := self._recording.entries.get(key_of(step))):
            return "the recording has no such nodes"
        return "" if entry.shape == step.written().shape else "the recording has other shapes"

    def _compare(self, step: Step, entry: Entry, allowed: float) -> Difference:
        path = os.path.join(self._recording.folder, entry.file)
        try:
            return compare(step.written(), npy_tensor(path), allowed * entry.rms, allowed)
        except PeekError as error:
            self._stopped_in.add(step.graph)
            raise PeekError(f"cannot compare {quoted(step.name)}: {error}") from None

    def _is_rounding(self, step: Step, entry: Entry, found: Difference) -> bool:
        """Attention can turn small differences into large ones for one token, but not for all."""
        if any(self._compared_input(given, entry)[1] for given in step.inputs()):
            return False
        return (
            math.sqrt(found.nmse) <= _LEAST + _SPREAD_PER_DRIFT * self._drift
            and not self._compare(step, entry, _LEAST + _PEAK_PER_DRIFT * self._drift).mismatches
        )

    def _test(self, step: Step) -> Stop | None:
        entry, allowed = self._recording.entries[key_of(step)], self._tolerance
        self._met.add(key_of(step))
        if self._passed_in != step.graph:
            self._passed, self._passed_in = {}, step.graph
        is_index = step.written().storage().encoding.format.is_integer
        may_be_rounding = allowed is None and self._drift > 0
        if allowed is None or is_index:
            allowed = min(_LEAST + _PER_DRIFT * self._drift, _MOST) * (not is_index)
        found = self._passed[step.index] = self._compare(step, entry, allowed)
        # Rounding can swap two experts that tie. If that matters, the next node shows it.
        if found.mismatches and not (
            may_be_rounding and (is_index or self._is_rounding(step, entry, found))
        ):
            return Stop("divergence in", self._explained(step, entry, found, allowed))
        if not is_index and math.isfinite(found.nmse):
            self._drift = max(self._drift, math.sqrt(found.nmse))
        return None

    def _compared_input(self, given: Input, entry: Entry) -> tuple[str, bool]:
        """How it compares, and whether it is a weight or an input of the graph that has changed."""
        if given.node in self._passed:
            return _distance(self._passed[given.node]), False
        stats, before = given.stats(), entry.inputs.get(str(given.slot))
        if not stats or not before:
            return "not compared", False
        if _is_changed(fingerprint(stats), before):
            return "its statistics differ from the recording's", True
        return "its statistics equal the recording's", False

    def _explained(self, step: Step, entry: Entry, found: Difference, allowed: float) -> Finding:
        finding, culprit, texts = step.explain(), None, {}
        inputs = dict(finding.inputs)
        for given in (each for each in step.inputs() if each.slot in inputs):
            texts[given.slot], is_changed = self._compared_input(given, entry)
            culprit = culprit or (given.name if is_changed else None)
            note = "; ".join(filter(None, [inputs[given.slot].note, texts[given.slot]]))
            inputs[given.slot] = inputs[given.slot]._replace(note=note)
        if culprit is not None:
            verdict = Verdict(
                "changed-input", culprit, f"{quoted(culprit)} is not as it was recorded"
            )
        elif "not compared" in texts.values():
            verdict = Verdict("diverged", None, "this op, or an input that was not compared")
        else:
            verdict = Verdict("diverged", None, "this op: its inputs are within the tolerance")
        at = bracketed(found.max_abs_at) if found.max_abs_at else "none"
        pattern = (
            f"{found.mismatches} of {counted(found.count, 'element')} beyond a tolerance of"
            f" {number(allowed)}; {_distance(found)}, most at {at}"
        )
        nodes = {
            each.slot: self._passed.get(-1 if each.node is None else each.node)
            for each in step.inputs()
        }
        details = {
            "difference": _measures(found),
            "tolerance": allowed,
            "input_differences": [(d := nodes.get(slot)) and _measures(d) for slot in inputs],
        }
        notes = [*finding.notes, *([finding.verdict.text] if finding.verdict else [])]
        return finding._replace(
            inputs=inputs, pattern=pattern, verdict=verdict, notes=notes, details=details
        )
