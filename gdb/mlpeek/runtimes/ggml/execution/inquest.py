"""What went wrong, worked out after the fact: at an assert or a crash, or in a core."""

from __future__ import annotations

import re
from contextlib import suppress

from mlpeek import progress
from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.execution.current import Situation
from mlpeek.runtimes.ggml.execution.explain import case_of, evidence, input_evidence
from mlpeek.runtimes.ggml.execution.origin import bracket
from mlpeek.runtimes.ggml.execution.position import frame_bytes
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.execution.step import steps_between
from mlpeek.runtimes.ggml.execution.verdict import masked_row, nonfinite_source
from mlpeek.target.memory import decode_text
from mlpeek.target.protocol import Target
from mlpeek.text import bracketed, escaped, quoted
from mlpeek.views.finding import Evidence, Finding, Verdict
from mlpeek.views.tensor_text import survey

# For each op: the slot of its indexes, the source and axis that they index, and the least allowed.
_INDEXING = {
    "GET_ROWS": (1, 0, 1, 0),
    "SET_ROWS": (1, 2, 1, 0),
    "MUL_MAT_ID": (2, 0, 2, -1),
    "ADD_ID": (2, 1, 1, -1),
}


def _abort_message(target: Target) -> str:
    """ggml_abort formats `FILE:LINE: TEXT` in its own frame."""
    for stack in target.stacks():
        for level, frame in enumerate(stack.frames):
            raw = frame_bytes(target, stack, level) if frame.function == "ggml_abort" else b""
            if match := re.search(rb"[\w-]+\.\w+:\d+: [^\0]*", raw):
                return f"ggml aborted at {escaped(decode_text(match[0]).strip())}"
    return ""


def _bad_index(run: Run, index: int, inputs: dict[int, Evidence]) -> Verdict | None:
    node = run.plan.nodes[index]
    if node.op_name not in _INDEXING:
        return None
    slot, table_slot, axis, least = _INDEXING[node.op_name]
    table = (
        run.plan.root(node) if node.op_name == "SET_ROWS" else run.plan.header(node.src[table_slot])
    )
    count = (node if node.op_name == "SET_ROWS" else table).ne[axis]
    indexes = inputs[slot].tensor
    if (
        inputs[slot].note
        or (found := indexes.read(lambda e: e.outside(least, count - 1))).first < 0
    ):
        return None
    at = indexes.coordinates(found.first)
    (value,) = indexes.sliced(at).read(lambda elements: elements.values())
    unit = "rows" if axis == 1 else "experts"
    text = (
        f"{quoted(indexes.name)} holds the index {value} at {bracketed(at)},"
        f" but {quoted(table.label)} has {count} {unit}"
    )
    more = f" ({found.elements - 1} more are out of range)" * (found.elements > 1)
    return Verdict("index-out-of-range", indexes.name, text + more)


def _first_bad_survivor(run: Run) -> Finding | None:
    for step in steps_between(run, 0, run.done, is_late=True):
        progress.report(step.index / run.done)
        if step.is_computed and step.is_bad():
            return step.explain()
    return None


def _masked_row(run: Run, index: int, inputs: dict[int, Evidence]) -> Verdict | None:
    """The unfinished output only suggests a row; the mask has to confirm it."""
    with suppress(PeekError):
        if (partial := survey(run.plan.view(run.plan.nodes[index]))).first_bad >= 0:
            return masked_row(case_of(run, index, partial, inputs))
    return None


def _running_node(run: Run, index: int) -> Finding:
    plan, inputs = run.plan, input_evidence(run, index)
    verdict = _bad_index(run, index, inputs) or _masked_row(run, index, inputs)
    notes = []
    if earlier := _first_bad_survivor(run):
        notes.append(f"the first NaN or Inf that survives is in {earlier.output.title}")
    for found in inputs.values():
        if not verdict and found.survey and found.survey.first_bad >= 0:
            verdict = nonfinite_source(plan, found.survey, found.tensor.name)
            if found.node is not None:
                source = (
                    earlier.verdict if earlier and earlier.verdict else bracket(run, found.node)
                )
                verdict = verdict._replace(origin=source.origin)
                notes.append(f"its cause: {source.text}")
    verdict = verdict or Verdict(
        "unknown", None, "unknown: nothing in the inputs explains a failure"
    )
    output = evidence(run, plan.addresses[index])
    return Finding(run.number, plan.nodes[index].function, output, inputs, "", verdict, notes)


def inquest(target: Target) -> Finding:
    message = _abort_message(target)
    try:
        run = Situation(target).current_run()
        if not run.is_placed:
            raise PeekError("a graph is running, but the stacks do not show at which node")
        finding = (
            _first_bad_survivor(run) if run.running is None else _running_node(run, run.running)
        )
        if not finding:
            raise PeekError("no node is running, and none whose values survive holds NaN or Inf")
    except PeekError as error:
        raise PeekError("; ".join(filter(None, [message, str(error)]))) from None
    caveat = "the graph is idle; this assumes that it has run" * run.is_assumed
    return finding._replace(notes=[*filter(None, [message, caveat]), *finding.notes])
