"""`ml why`."""

from __future__ import annotations

from typing import Any

from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.values import identity, stats_data
from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.runtimes import GRAPHS
from mlpeek.target.protocol import Target
from mlpeek.views.finding import Evidence
from mlpeek.watch.watch import Event, Stop
from mlpeek.watch.watcher import stop_lines


def _evidence_data(evidence: Evidence) -> dict[str, Any]:
    data = stats_data(evidence.survey) if evidence.survey else identity(evidence.tensor)
    return {**data, "node": evidence.node, "note": evidence.note or None}


def _if_still_relevant(stop: Stop, target: Target) -> Stop | None:
    """Once the program has moved on, an old stop matters only if it found a fault."""
    frames = [frame.function for stack in target.stacks() for frame in stack.frames]
    if frames and (
        stop.is_brief or not stop.finding.verdict or any("abort" in name for name in frames)
    ):
        return None
    notes = [*stop.finding.notes, "this is from an earlier stop; the program has run since"]
    return stop._replace(finding=stop.finding._replace(notes=notes))


def _why(session: Session, arguments: Arguments) -> Report:
    """Explain the last catch, or what ggml was doing when it crashed.
    Usage: ml why [-json]

    After an assert or a crash, live or in a core, it shows the running node and its inputs.
    With no node running, it shows the first NaN or Inf that survives in the last graph.
    """
    arguments.expect_no_operands()
    target = session.target()
    stop = session.watcher.last if target.kind != "core" else None
    if isinstance(stop, Stop) and not session.watcher.is_last_current:
        stop = _if_still_relevant(stop, target)
    if isinstance(stop, Event):
        late = [] if session.watcher.is_last_current else ["  (the program has run since)"]
        return Report(stop.lines + late, stop.data)
    if not stop:
        try:
            found = GRAPHS.inquest(target)
        except NotLoadedError as error:
            raise PeekError(f"no catch has stopped the program, and {error}") from None
        stop = Stop(
            "the first NaN or Inf that survives is in"
            if found.output.survey
            else "stopped while computing",
            found,
        )
    finding, verdict = stop.finding, stop.finding.verdict
    data = {
        "graph": finding.graph,
        "node": finding.output.node,
        "op": finding.op,
        "tensor": _evidence_data(finding.output),
        "inputs": [_evidence_data(evidence) for evidence in finding.inputs.values()],
        "pattern": finding.pattern or None,
        "cause": verdict and verdict.cause,
        "culprit": verdict and verdict.culprit,
        "verdict": verdict and verdict.text,
        "origin": verdict and verdict.origin,
        "notes": finding.notes,
        **finding.details,
    }
    return Report(stop_lines(stop), data)


WHY = Command("why", _why, {}, "none")
