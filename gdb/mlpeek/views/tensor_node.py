"""A tensor in `print` and in a variables view."""

from __future__ import annotations

from collections.abc import Sequence

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.text import bracketed, number
from mlpeek.views.budget import Budget
from mlpeek.views.node import Child, Children, Display, Node, Single, sequence
from mlpeek.views.slices import selection_text
from mlpeek.views.tensor import Memo, Tensor
from mlpeek.views.tensor_text import edge_items_within, heading, survey, survey_text, values_text

_PREVIEW = 4


def tensor_text(tensor: Tensor, display: Display) -> str:
    if not display.budget:
        return tensor.title
    standing = tensor.standing(display.budget.memo)
    if standing and standing.holds_other_values:
        return f"{heading(tensor)} <{standing.text}>"
    try:
        scan = _scan_text(tensor, display.budget)
        text = ", ".join(filter(None, [heading(tensor), standing and standing.text, scan]))
        if display.max_values and tensor.elements:
            text += "\n" + values_text(tensor, edge_items_within(tensor, display.max_values))
    except PeekError as error:
        return f"{heading(tensor)} <{error}>"
    return text


def array_node(tensor: Tensor) -> Node:
    """For a tensor that has no more to it than its type, shape and values."""

    def members() -> Children:
        yield "values", values_node(tensor)
        yield "dtype", tensor.dtype
        yield "shape", bracketed(tensor.shape)

    return Node(lambda display: tensor_text(tensor, display), members, True, tensor=lambda: tensor)


def _scan_text(tensor: Tensor, budget: Budget) -> str:
    part = budget.affordable_part(tensor)
    if part is None:
        return "not scanned"
    text = survey_text(survey(part))
    if part.elements == tensor.elements:
        return text
    # Scanning a part must not hide that the rest is unreadable.
    tensor.sliced([-1] * len(tensor.shape)).read(Elements.values)
    return f"partial scan of {selection_text(part)}: {text}"


def _numbers(tensor: Tensor, indexes: range) -> Sequence[Child]:
    with tensor.sliced([slice(indexes.start, indexes.stop)]).opened() as (elements, _):
        values = elements.values()
        return [Single(value) for value in values] if elements.format.value_code == "f" else values


def _row_text(row: Tensor) -> str:
    shown = [number(value) for value in row.sliced([slice(_PREVIEW)]).read(Elements.values)]
    return bracketed([*shown, "..."] if row.elements > _PREVIEW else shown)


def values_node(tensor: Tensor) -> Node:
    """A tensor whose memory holds another's values gives that reason instead."""
    nested = _nested(tensor)

    def reason(memo: Memo) -> str | None:
        standing = tensor.standing(memo)
        return standing.text if standing and standing.holds_other_values else None

    def text(display: Display) -> str:
        why = display.budget and reason(display.budget.memo)
        return f"<{why}>" if why else nested.text(display)

    def children() -> Children:
        if why := reason({}):
            raise PeekError(why)
        assert nested.children
        yield from nested.children()

    return Node(text, children)


def _nested(tensor: Tensor) -> Node:
    """Opens from the outermost axis inwards, down to single numbers."""
    if not tensor.shape:
        return Node(lambda _: number(tensor.read(Elements.values)[0]), lambda: iter(()))
    *inner, count = tensor.inside_out(tensor.shape)
    if not inner:
        numbers = sequence("", count, lambda indexes: _numbers(tensor, indexes))
        return numbers._replace(text=lambda _: _row_text(tensor))

    def parts(indexes: range) -> list[Child]:
        return [_nested(tensor.outermost(i)) for i in indexes]

    return sequence(tensor.type_text, count, parts)
