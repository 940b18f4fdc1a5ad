"""A tensor as llama.cpp's debug callback prints it."""

from __future__ import annotations

from mlpeek.text import escaped
from mlpeek.views.tensor import Making, Tensor

EDGE_ITEMS = 3


def _braced(shape: tuple[int, ...]) -> str:
    return f"{{{', '.join(map(str, (*shape, *[1] * (4 - len(shape)))))}}}"


def llama_text(tensor: Tensor, edge_items: int = EDGE_ITEMS) -> str:
    """The brace too many is the callback's own."""
    op, inputs = tensor.making() or Making("NONE", [])
    first, second = [*(escaped(name) + _braced(shape) for _, name, shape in inputs), "", ""][:2]
    return (
        f"common_debug_cb_eval: {escaped(tensor.name):>24} = ({escaped(tensor.dtype)}) {op:>10}"
        f"({first}, {second}}}) = {_braced(tuple(tensor.inside_out(tensor.shape)))}\n"
    ) + tensor.read(lambda elements: elements.llama_text(edge_items))
