"""Gathers the evidence about a node that a run has passed."""

from __future__ import annotations

from mlpeek.errors import PeekError
from mlpeek.native.memory import Reader
from mlpeek.runtimes.ggml.execution.gauge import F16_MAX
from mlpeek.runtimes.ggml.execution.origin import bracket, from_device
from mlpeek.runtimes.ggml.execution.pattern import pattern_text
from mlpeek.runtimes.ggml.execution.plan import inputs_of
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.execution.verdict import (
    Case,
    nonfinite_input,
    nonfinite_source,
    with_finite_inputs,
)
from mlpeek.runtimes.ggml.header import Header
from mlpeek.target.provenance import Source
from mlpeek.text import bracketed, quoted
from mlpeek.views.finding import Evidence, Finding, Verdict
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import Survey, finite_bounds, survey


def evidence(run: Run, address: int) -> Evidence:
    header = run.plan.header(address)
    tensor, index = run.plan.view(header), run.plan.index.get(address)
    standing = run.standing(header)
    if standing and address in run.gauge.seen and standing.state != "running":
        stats, first_bad = run.gauge.seen[address]
        earlier = Survey(tensor, stats, Source("live", Reader()), first_bad)
        return Evidence(tensor, index, earlier, "before it was overwritten")
    try:
        tensor.storage()
        if standing:
            raise PeekError(standing.text)
        return Evidence(tensor, index, survey(tensor))
    except PeekError as error:
        return Evidence(tensor, index, None, str(error))


def input_evidence(run: Run, index: int) -> dict[int, Evidence]:
    """A norm that was fused into this node was never written, so its own input stands for it."""
    plan = run.plan
    return {
        slot: evidence(
            run, plan.header(address).src[0] if plan.index.get(address) in run.fused else address
        )
        for slot, address in inputs_of(plan.nodes[index])
    }


def case_of(run: Run, index: int, bad: Survey, inputs: dict[int, Evidence]) -> Case:
    at = [*bad.tensor.stored_coordinates(bad.first_bad), 0, 0, 0][:4]
    # With a fused norm, the inputs no longer belong to the op that the node names.
    node = run.plan.nodes[index - 1 if index - 1 in run.fused else index]
    return Case(run.plan, node, at, inputs, node.function)


def _verdict(run: Run, index: int, case: Case) -> Verdict:
    if verdict := nonfinite_input(case):
        for found in case.inputs.values():
            source = run.plan.viewed(found.tensor.address or 0)
            if verdict.culprit == source.label:
                return from_device(run, index, source) or verdict
        return verdict
    if not all(found.survey for found in case.inputs.values()):
        return bracket(run, index)
    return with_finite_inputs(case)


def _pattern_before_store(run: Run, node: Header) -> str:
    """A cache's own coordinates say little, above all where it is transposed."""
    source = run.plan.viewed(node.src[0])
    if run.standing(source):
        return ""
    text = pattern_text(run.plan.view(source), (-F16_MAX, F16_MAX), has_tokens=run.plan.is_llama)
    return f"{text} of {quoted(source.label)}" if text else ""


def explain_node(
    run: Run, index: int, written: Tensor | None, limit: float | None = None
) -> Finding:
    """`written` is the part that the node wrote, if that can be read."""
    plan, node = run.plan, run.plan.nodes[index]
    output, inputs = evidence(run, plan.addresses[index]), input_evidence(run, index)
    notes = [f"fused with the RMS_NORM {plan.label(index - 1)}, whose input is shown"] * (
        index - 1 in run.fused
    )
    pattern, verdict = "", None
    if written and output.survey and written.address == node.address:
        written = written._replace(is_mask=output.tensor.is_mask)
        least, most = finite_bounds(written)
        if limit is not None:
            least, most = least if written.is_mask else -limit, limit
        has_tokens = plan.is_llama and not plan.is_persistent(node)
        pattern = pattern_text(written, (least, most), has_tokens=has_tokens)
        if (found := survey(written)).first_bad >= 0:
            verdict = _verdict(run, index, case_of(run, index, found, inputs))
            if verdict.cause == "f16-overflow" and node.op_name in ("SET_ROWS", "CPY"):
                pattern = _pattern_before_store(run, node) or pattern
            at = found.tensor.stored_coordinates(found.first_bad)
            if at[:2] != [*output.tensor.coordinates(output.survey.first_bad), 0][: len(at[:2])]:
                notes.append(
                    f"the cache was bad before; what this node wrote is bad at {bracketed(at)}"
                )
        elif (
            (swallowed := inputs.get(1)) and swallowed.survey and run.gauge.swallows_bad_input(node)
        ):
            source = plan.viewed(node.src[1])
            verdict = from_device(run, index, source) or nonfinite_source(
                plan, swallowed.survey, source.label
            )
            notes.append("quantizing src[1] swallowed it, so the output is finite but wrong")
    return Finding(run.number, node.function, output, inputs, pattern, verdict, notes)
