"""A ggml tensor as the Tensor view."""

from __future__ import annotations

from collections.abc import Iterable

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.header import Header
from mlpeek.runtimes.ggml.storage import storage_of
from mlpeek.views.tensor import Axis, Making, Operand, Tensor


def sources(header: Header) -> Iterable[tuple[int, int]]:
    """The slots of `src` that are in use, and their addresses."""
    return ((slot, address) for slot, address in enumerate(header.src) if address)


def _operand(header: Header, address: int) -> Operand:
    try:
        source = header.follow(address)
    except PeekError:
        return Operand(address, "", ())
    return Operand(address, source.label, source.ne)


def _making(header: Header) -> Making | None:
    if not header.op:
        return None
    return Making(header.function, [_operand(header, address) for _, address in sources(header)])


def tensor_view(header: Header, *, is_mask: bool = False) -> Tensor:
    rank = max((axis + 1 for axis, count in enumerate(header.ne) if count != 1), default=1)
    return Tensor(
        name=header.label,
        dtype=header.traits.name if header.traits else f"type{header.type}",
        axes=tuple(Axis(range(n), stride) for n, stride in zip(header.ne[:rank], header.nb)),
        storage=lambda: storage_of(header),
        address=header.address,
        making=lambda: _making(header),
        base=header.view_src or None,
        size=header.size,
        max_rank=len(header.ne),
        is_allocated=bool(header.data),
        is_mask=is_mask,
    )
