"""Why a node's output is not finite. Each rule answers only if the values bear it out."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlpeek.native.tensor import Elements, Stats
from mlpeek.runtimes.ggml.execution.gauge import F16_MAX
from mlpeek.runtimes.ggml.execution.plan import Plan
from mlpeek.runtimes.ggml.header import Header
from mlpeek.text import bracketed, number, quoted
from mlpeek.views.finding import Evidence, Verdict
from mlpeek.views.tensor import Pick, Tensor
from mlpeek.views.tensor_text import Survey, block_place, survey

_F32_MAX = 3.4028235e38
_ALL = slice(None)
_PRODUCTS = ("MUL_MAT", "MUL_MAT_ID")
_BY_ELEMENT = ("ADD", "SUB", "MUL", "DIV", "SQR", "SQRT", "LOG", "SCALE", "SIN", "COS")
_BY_ROW = ("NORM", "RMS_NORM", "L2_NORM")
_STORES = ("CPY", "SET_ROWS", "DUP", "CONT", "IM2COL")
# Before a product, the CPU converts the activations to a format that suits the weight's. These
# hold the value, a block's largest value over 127, or a block's sum of 32, in an f16.
_CONVERSION_LIMITS = {
    "f16": ("f16", F16_MAX),
    **dict.fromkeys("q1_0 q2_0 q4_0 q5_0 q8_0 iq4_nl mxfp4 nvfp4".split(), ("q8_0", 127 * F16_MAX)),
    **dict.fromkeys(("q4_1", "q5_1"), ("q8_1", F16_MAX / 32)),
}


class Case(NamedTuple):
    plan: Plan
    node: Header
    at: Sequence[int]  # the four coordinates of the first bad element
    inputs: dict[int, Evidence]
    function: str

    def stats(self, slot: int) -> Stats:
        found = self.inputs[slot].survey
        assert found
        return found.stats

    def part(self, slot: int, picks: Sequence[Pick]) -> Tensor | None:
        """Of an input that is still in memory. An index wraps, as it does in a broadcast."""
        tensor, _, found, note = self.inputs[slot]
        if note or not found:
            return None
        return tensor.sliced(
            [p % n if isinstance(p, int) else p for p, n in zip(picks, tensor.shape)]
        )

    def value(self, slot: int, at: Sequence[int]) -> float | None:
        part = self.part(slot, at)
        return part.read(Elements.values)[0] if part else None

    def feeding(self, slot: int) -> Survey | None:
        """The part of an input that the first bad element was computed from."""
        i0, i1, i2, i3 = self.at
        picks: Sequence[Pick] | None = None
        if self.function == "MUL_MAT":
            batch = self.plan.header(self.node.src[0]).ne
            group = (i2 * batch[2] // self.node.ne[2], i3 * batch[3] // self.node.ne[3])
            picks = (_ALL, i1, i2, i3) if slot else (_ALL, i0, *group)
        elif self.function == "MUL_MAT_ID" and slot < 2:
            expert = self.value(2, (i1, i2))
            picks = (_ALL, i1, i2) if slot else None if expert is None else (_ALL, i0, int(expert))
        elif self.function == "GET_ROWS" and slot == 0:
            row = self.value(1, (i1, i2, i3))
            picks = None if row is None else (_ALL, int(row), i2, i3)
        elif self.function in _BY_ELEMENT or self.node.op_name == "UNARY":
            picks = self.at
        elif self.function in _BY_ROW:
            picks = (_ALL, i1, i2, i3)
        part = picks and self.part(slot, picks)
        whole = self.inputs[slot].survey
        if part or not whole or picks is not self.at or whole.first_bad < 0:
            return survey(part) if part else whole
        # Of an overwritten input only the first bad place is known, and it may lie further on.
        first = [*whole.tensor.coordinates(whole.first_bad), 0, 0, 0][:4]
        return whole if first[::-1] <= list(self.at)[::-1] else whole._replace(first_bad=-1)

    def feeding_stats(self, slot: int) -> Stats:
        found = self.feeding(slot)
        assert found
        return found.stats

    def name(self, slot: int) -> str:
        """A view goes by the name of what it shows."""
        return self.plan.viewed(self.inputs[slot].tensor.address or 0).label


def nonfinite_source(plan: Plan, found: Survey, name: str) -> Verdict:
    header = plan.header(found.tensor.address or 0)
    buffer = plan.buffer(header)
    role = "weight" if buffer and buffer.usage == "weights" else "input"
    kind = "NaN" if found.stats.nan else "Inf"
    at = found.tensor.stored_coordinates(found.first_bad)
    where = f"at {bracketed(at)}"
    if name != header.label:
        where += f" of its view {quoted(header.label)}"
    elif len(at) > 1:
        where += f" ({block_place(found) or f'row {at[1]}'})"
    return Verdict("nonfinite-input", name, f"the {role} {quoted(name)} holds {kind} {where}")


def nonfinite_input(case: Case) -> Verdict | None:
    for slot, evidence in case.inputs.items():
        if evidence.survey and evidence.survey.first_bad >= 0:
            found = case.feeding(slot)
            if found and found.first_bad >= 0:
                return nonfinite_source(case.plan, found, case.name(slot))
    return None


def _f16_store(case: Case) -> Verdict | None:
    dtype = case.node.traits.name if case.node.traits else ""
    has_f16_scales = dtype != "q8_K" and dtype.startswith(("q", "iq"))
    if case.function not in _STORES or not (dtype == "f16" or has_f16_scales):
        return None
    slot = int(case.function == "IM2COL")
    if not case.stats(slot).absmax > F16_MAX:
        return None
    root = case.plan.root(case.node)
    place = f"the KV cache {quoted(root.label)}" if root.name.startswith(b"cache_") else dtype
    limit = "its f16 scales overflow" if has_f16_scales else f"f16 ends at {F16_MAX:.0f}"
    return Verdict(
        "f16-overflow",
        case.name(slot),
        f"{quoted(case.name(slot))} is finite but reaches {number(case.stats(slot).absmax)};"
        f" it is stored in {place}, and {limit}",
    )


def _product_bound(case: Case) -> float:
    """No sum in the product can be larger."""
    return case.stats(0).absmax * case.stats(1).absmax * case.inputs[0].tensor.shape[0]


def _f16_conversion(case: Case) -> Verdict | None:
    """If f32 arithmetic cannot have overflowed, the narrower format in between did."""
    if case.function not in (*_PRODUCTS, "FLASH_ATTN_EXT"):
        return None
    converted, partner = (1, 0) if case.function in _PRODUCTS else (0, 1)
    dtype = case.inputs[partner].tensor.dtype
    format_, limit = _CONVERSION_LIMITS.get(dtype, ("", math.inf))
    found = case.feeding(converted)
    if not found or not found.stats.absmax > limit or _product_bound(case) >= _F32_MAX:
        return None
    return Verdict(
        "f16-overflow",
        case.name(converted),
        f"{quoted(case.name(converted))} is finite but reaches {number(found.stats.absmax)};"
        f" {case.function} converts it to {format_} to suit the {dtype}"
        f" {quoted(case.name(partner))}, which overflows f16 above {limit:.0f}",
    )


def masked_row(case: Case) -> Verdict | None:
    if case.function != "SOFT_MAX":
        return None
    for slot in (slot for slot in (1, 0) if slot in case.inputs and case.inputs[slot].survey):
        # Where the node overwrote its input, enough -Inf for a row is all that is left to see.
        row = case.part(slot, (slice(case.node.ne[0]), *case.at[1:]))
        stats = row.read(Elements.stats) if row else case.stats(slot)
        if stats.neginf >= case.node.ne[0] and (row or 1 not in case.inputs):
            place = bracketed([":", *case.at[1 : len(case.inputs[0].tensor.shape)]])
            text = f"{quoted(case.name(slot))} masks all of row {place}, so its softmax is 0/0"
            return Verdict("masked-row", case.name(slot), text)
    return None


class _Domain(NamedTuple):
    function: str
    slot: int
    cause: str
    words: str
    excludes: Callable[[float], bool]
    shows_in: Callable[[Stats], bool]


_DOMAINS = (
    _Domain(
        "DIV", 1, "division-by-zero", "division by zero", lambda x: x == 0, lambda s: s.zeros > 0
    ),
    _Domain("LOG", 0, "log-of-negative", "log of a negative", lambda x: x < 0, lambda s: s.min < 0),
    _Domain("LOG", 0, "log-of-zero", "log of zero", lambda x: x == 0, lambda s: s.zeros > 0),
    _Domain(
        "SQRT",
        0,
        "sqrt-of-negative",
        "square root of a negative",
        lambda x: x < 0,
        lambda s: s.min < 0,
    ),
)


def _outside_domain(case: Case) -> Verdict | None:
    for rule in (rule for rule in _DOMAINS if rule.function == case.function):
        value, stats, name = (
            case.value(rule.slot, case.at),
            case.stats(rule.slot),
            case.name(rule.slot),
        )
        if value is not None and rule.excludes(value):
            at = [i % n for i, n in zip(case.at, case.inputs[rule.slot].tensor.shape)]
            return Verdict(
                rule.cause,
                name,
                f"{rule.words}: {quoted(name)} is {number(value)} at {bracketed(at)}",
            )
        if value is None and rule.shows_in(stats):
            held = (
                f"had min={number(stats.min)} and {stats.zeros} zeros before the node overwrote it"
            )
            return Verdict(rule.cause, name, f"{rule.words}: {quoted(name)} {held}")
    return None


def _norm_of_zeros(case: Case) -> Verdict | None:
    if case.function not in ("RMS_NORM", "NORM") or case.node.op_params[0] != 0:
        return None
    row = case.feeding_stats(0)
    if case.function == "NORM" and row.elements == case.node.ne[0] and row.min == row.max:
        kind = "a constant row"
    elif row.zeros >= case.node.ne[0]:
        kind = "a row of zeros"
    else:
        return None
    text = f"division by zero: epsilon is 0, and {quoted(case.name(0))} has {kind}"
    return Verdict("division-by-zero", case.name(0), text)


def _f32_overflow(case: Case) -> Verdict | None:
    largest = {slot: case.feeding_stats(slot).absmax for slot in case.inputs}
    (scale,) = struct.unpack("f", struct.pack("i", case.node.op_params[0]))
    bounds: dict[str, Callable[[], float]] = {
        **dict.fromkeys(_PRODUCTS, lambda: _product_bound(case)),
        **dict.fromkeys(("ADD", "SUB"), lambda: sum(largest.values())),
        **dict.fromkeys(
            ("MUL", "SWIGLU", "GEGLU", "REGLU"), lambda: largest[0] * largest.get(1, largest[0])
        ),
        "RMS_NORM": lambda: largest.get(1, 0) * math.sqrt(case.node.ne[0]),  # fused with a MUL
        "SQR": lambda: largest[0] * largest[0],
        "SCALE": lambda: largest[0] * abs(scale),
        "EXP": lambda: math.exp(min(case.stats(0).max, 700)),
    }
    dtype = case.node.traits.name if case.node.traits else ""
    limit = {"f32": _F32_MAX, "f16": F16_MAX}.get(dtype, math.inf)
    if case.function not in bounds or not bounds[case.function]() >= limit:
        return None
    slot = max(largest, key=largest.__getitem__)
    return Verdict(
        f"{dtype}-overflow",
        case.name(slot),
        f"{quoted(case.name(slot))} is finite but reaches {number(largest[slot])},"
        f" and the result is too large for {dtype}",
    )


def with_finite_inputs(case: Case) -> Verdict:
    """For a node whose inputs have all been measured, and are not the cause."""
    rules = (
        masked_row,
        _f16_store,
        _f16_conversion,
        _outside_domain,
        _norm_of_zeros,
        _f32_overflow,
    )
    unknown = Verdict(
        "unknown", None, "unknown: no input is non-finite where this element reads it"
    )
    return next(filter(None, (rule(case) for rule in rules)), unknown)
