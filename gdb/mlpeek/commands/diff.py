"""`ml diff`."""

from __future__ import annotations

import math

from mlpeek.commands.arguments import Arguments, file_name, split_operands
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import slice_option, tensor_operand
from mlpeek.commands.values import identity, marked
from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.text import bracketed, counted, distinct_numbers, number, table
from mlpeek.views.difference import Difference, compare, paired, same_shape
from mlpeek.views.npy import npy_tensor
from mlpeek.views.slices import selection_text
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import source_text


def _operands(session: Session, arguments: Arguments) -> tuple[Tensor, Tensor]:
    texts, file = split_operands(arguments.rest), arguments.options.get("-file")
    if len(texts) != (1 if file else 2):
        raise PeekError("usage: ml diff TENSOR, TENSOR or ml diff -file NPY TENSOR")
    actual, *others = (tensor_operand(session, Arguments({}, text)) for text in texts)
    expected = npy_tensor(file_name(file)) if file else others[0]
    picks = slice_option(arguments)
    part = actual.sliced(picks)
    if picks and same_shape(actual, expected):
        whole = [slice(None)] * len(actual.shape)
        picks = [*picks, *whole][: len(whole)]
        expected = expected.sliced(paired(picks, actual, expected, slice(None)))
    return part, expected


def _place(coordinates: list[int], actual: Tensor, expected: Tensor) -> str:
    """Such as `at [37, 0]: 0.5 vs 0.25`."""
    own = actual.sliced(coordinates)
    other = expected.sliced(paired(coordinates, actual, expected, 0))
    values = distinct_numbers(own.read(Elements.values) + other.read(Elements.values))
    return f"at {bracketed(own.stored_coordinates(0))}: {' vs '.join(values)}"


def _rows(found: Difference, actual: Tensor, expected: Tensor) -> list[tuple[str, str]]:
    rows = []
    if found.first_mismatch is not None:
        rows.append(("first", _place(found.first_mismatch, actual, expected)))
    if found.finite < found.count:
        alike = found.count - found.finite - found.nonfinite_disagreements
        text = f"NaN or Inf disagrees in {found.nonfinite_disagreements} and agrees in {alike}"
        rows.append(("non-finite", f"{text}; the measures leave these out"))
    if found.max_abs_at is not None:
        is_undefined = math.isnan(found.cosine)
        rows += [
            ("max error", f"{number(found.max_abs)} {_place(found.max_abs_at, actual, expected)}"),
            ("NMSE", number(found.nmse)),
            # What matters in a cosine is how far it falls short of 1.
            ("cosine", "undefined: one is all zeros" if is_undefined else f"{found.cosine:.9g}"),
        ]
    return rows


def _verdict(found: Difference, atol: float, rtol: float) -> str:
    limits = f"atol={number(atol)} rtol={number(rtol)}"
    elements = counted(found.count, "element")
    if found.mismatches:
        share = f"{100 * found.mismatches / found.count:.3g}%"
        beyond = f", beyond {limits}" if atol or rtol else ""
        return f"different in {found.mismatches} of {elements} ({share}){beyond}"
    return f"equal in {elements}" + (f", within {limits}" if found.max_abs else "")


def _diff(session: Session, arguments: Arguments) -> Report:
    """Compare two tensors of any types, or one with a NumPy .npy file.
    Usage: ml diff [-atol A] [-rtol R] [-slice S] [-json] TENSOR, EXPECTED
           ml diff [-atol A] [-rtol R] [-slice S] [-json] -file NPY TENSOR

    Elements match if |value - expected| <= A + R * |expected|; both are 0 by default.
    NaN matches NaN. Axes pair innermost first, so a ggml shape is reversed in a file.
    -slice S  compares a part of TENSOR with the same part, or with a tensor of its shape
    NMSE is the sum of squared errors over the sum of the squares of EXPECTED.
    """
    atol, rtol = arguments.magnitude("-atol", 0), arguments.magnitude("-rtol", 0)
    actual, expected = _operands(session, arguments)
    found = compare(actual, expected, atol, rtol)
    part = f", the slice {selection_text(actual)}," if "-slice" in arguments.options else ""
    details = [*table(_rows(found, actual, expected)), *map(source_text, found.sources)]
    lines = [
        f"{actual.title}{part} vs {expected.title}: {_verdict(found, atol, rtol)}",
        *(f"  {line}" for line in details if line),
    ]
    measures = found._asdict()
    own, other = (
        {**identity(tensor), "source": source.kind}
        for tensor, source in zip((actual, expected), measures.pop("sources"))
    )
    data = {"equal": not found.mismatches, **measures, "atol": atol, "rtol": rtol}
    for tensor, described in ((expected, other), (actual, own)):
        lines, noted = marked(tensor, Report(lines, described), subject=f"{tensor.title}: ")[:2]
        described.update(noted)
    return Report(lines, {**data, "actual": own, "expected": other})


DIFF = Command("diff", _diff, {"-atol": "A", "-rtol": "R", "-slice": "S", "-file": "NPY"}, "tensor")
