"""A ggml tensor as the Tensor view."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.header import Header
from mlpeek.runtimes.ggml.storage import storage_of
from mlpeek.views.tensor import Axis, Making, Memo, Operand, Standing, Tensor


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


@functools.lru_cache(maxsize=1024)
def _axes(ne: tuple[int, ...], nb: tuple[int, ...]) -> tuple[Axis, ...]:
    rank = max((axis + 1 for axis, count in enumerate(ne) if count != 1), default=1)
    return tuple(Axis(range(count), stride) for count, stride in zip(ne[:rank], nb))


def tensor_view(
    header: Header,
    standing: Callable[[Memo], Standing | None] = lambda _: None,
    *,
    is_mask: bool = False,
) -> Tensor:
    traits = header.traits
    return Tensor(
        name=header.label,
        dtype=traits.name if traits else f"type{header.type}",
        axes=_axes(header.ne, header.nb),
        storage=lambda: storage_of(header),
        address=header.address,
        making=lambda: _making(header),
        standing=standing,
        base=header.view_src or None,
        size=header.size,
        max_rank=len(header.ne),
        is_allocated=bool(header.data),
        is_mask=is_mask,
    )
