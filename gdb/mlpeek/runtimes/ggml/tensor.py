"""A ggml tensor as the Tensor view."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.header import Header
from mlpeek.runtimes.ggml.storage import storage_of
from mlpeek.text import quoted
from mlpeek.views.tensor import Axis, Tensor


def sources(header: Header) -> Iterable[tuple[int, int]]:
    """The slots of `src` that are in use, and their addresses."""
    return ((slot, address) for slot, address in enumerate(header.src) if address)


def _source_name(header: Header, address: int) -> str:
    try:
        name = header.follow(address).label
    except PeekError:
        name = ""
    return quoted(name) if name else f"{address:#x}"


def _origin(header: Header) -> str:
    if not header.op:
        return ""
    names = (_source_name(header, address) for _, address in sources(header))
    return f"{header.function}({', '.join(names)})"


def tensor_view(header: Header, *, is_mask: bool = False) -> Tensor:
    rank = max((axis + 1 for axis, count in enumerate(header.ne) if count != 1), default=1)
    return Tensor(
        name=header.label,
        dtype=header.traits.name if header.traits else f"type{header.type}",
        axes=tuple(Axis(range(n), stride) for n, stride in zip(header.ne[:rank], header.nb)),
        storage=functools.cache(lambda: storage_of(header)),
        address=header.address,
        origin=_origin(header),
        size=header.size,
        max_rank=len(header.ne),
        is_allocated=bool(header.data),
        is_mask=is_mask,
    )
