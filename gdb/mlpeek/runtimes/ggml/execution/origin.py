"""Brackets where a NaN began, when the nodes before the first visible one cannot be seen."""

from __future__ import annotations

import math
from contextlib import suppress

from mlpeek import progress
from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.runtimes.ggml.execution.plan import Plan, inputs_of, is_transfer
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.execution.verdict import nonfinite_source
from mlpeek.runtimes.ggml.header import Header
from mlpeek.views.finding import Verdict, spans_text
from mlpeek.views.tensor_text import survey

# A NaN anywhere in an input of these shows in the output. Most ops can swallow one.
_SPREADERS = frozenset(
    "ADD SUB MUL SCALE NORM RMS_NORM ROPE MUL_MAT"
    " RESHAPE PERMUTE TRANSPOSE CONT DUP CPY SET_ROWS".split()
)


def _vouched_inputs(plan: Plan, node: Header) -> list[int]:
    """The inputs that a finite output proves finite. Quantizing an input loses its NaNs."""
    if node.op_name == "VIEW":
        return [node.src[0]] * (math.prod(node.ne) == math.prod(plan.header(node.src[0]).ne))
    quantizes = plan.header(node.src[0]) if node.op_name == "MUL_MAT" else node
    if node.op_name not in _SPREADERS or not quantizes.traits or quantizes.traits.block_size > 1:
        return []
    return [address for _, address in inputs_of(node)]


def _suspects(run: Run, index: int) -> list[int]:
    """The node's ancestors that nothing clears."""
    plan = run.plan
    clean = {address for address, (_, first_bad) in run.gauge.seen.items() if first_bad < 0}
    for address, node in reversed(list(zip(plan.addresses, plan.nodes))):
        if address in clean:
            clean.update(_vouched_inputs(plan, node))
    reached, found = {plan.addresses[index]}, []
    for each in reversed(range(index + 1)):
        node = plan.nodes[each]
        # What is read from a cache was written by a node that is not among the reader's sources.
        is_reached = node.address in reached or (plan.writes[each] and node.view_src in reached)
        if is_reached and node.address not in clean:
            reached.update(address for _, address in inputs_of(node))
            found += [each] * (plan.writes[each] and each not in run.fused)
    return sorted(found)


def _bad_weight(run: Run, suspects: list[int]) -> tuple[int, Verdict] | None:
    """Weights outlive the nodes that used them."""
    plan = run.plan
    uses = [
        (index, source)
        for index in suspects
        for _, address in inputs_of(plan.nodes[index])
        if address not in plan.index and plan.is_persistent(source := plan.header(address))
    ]
    for number, (index, source) in enumerate(uses):
        progress.report(number / len(uses))
        tensor = plan.view(source)
        with suppress(PeekError):
            if not tensor.read(Elements.is_finite) and (found := survey(tensor)).first_bad >= 0:
                return index, nonfinite_source(plan, found, source.label)
    return None


def bracket(run: Run, index: int) -> Verdict:
    suspects = _suspects(run, index) or [index]
    span = (suspects[0], index)
    text = f"it began between {run.plan.label(span[0])} and #{index}"
    if blamed := _bad_weight(run, suspects):
        user, verdict = blamed
        return verdict._replace(text=f"{verdict.text}, and #{user} reads it; {text}", origin=span)
    return Verdict("unknown", None, f"unknown: {text}, where values cannot be seen", span)


def from_device(run: Run, index: int, leaf: Header) -> Verdict | None:
    """For a non-finite input that the scheduler copied from another back end."""
    plan = run.plan
    computed = [each for each in range(index) if plan.writes[each]]
    hidden = [each for each in computed if not plan.is_on_host(plan.nodes[each])]
    if not is_transfer(leaf) or not hidden:
        return None
    device = plan.buffer(plan.nodes[hidden[-1]])
    spans = spans_text(hidden, computed)
    text = f"it came from a device ({device and device.name}), which hides {spans}"
    return Verdict("nonfinite-input", leaf.label, text, (hidden[0], hidden[-1]))
