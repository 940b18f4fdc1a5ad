"""The one view of a tensor, whatever runtime it comes from."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar, Union

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements, Encoding
from mlpeek.target.core import FileCheck
from mlpeek.target.protocol import Target
from mlpeek.target.provenance import DataFile, Source, open_source
from mlpeek.text import bracketed, escaped, quoted

T = TypeVar("T")

# One index, which removes the axis from the shape, or a run of them.
Pick = Union[int, slice]
State = Literal["valid", "overwritten", "running", "pending", "fused", "unknown"]


class Axis(NamedTuple):
    indexes: range  # into the stored tensor
    stride: int  # bytes; from block to block on the block axis
    shown: bool = True


class Storage(NamedTuple):
    target: Target | DataFile
    address: int
    encoding: Encoding
    block_axis: int = 0
    file_check: FileCheck | None = None


class Operand(NamedTuple):
    address: int
    name: str
    shape: tuple[int, ...]


class Making(NamedTuple):
    """The operation that makes a tensor."""

    op: str
    inputs: list[Operand]


class Standing(NamedTuple):
    """Why a tensor's memory does not hold its own finished values, or may not."""

    state: State
    text: str
    holds_other_values: bool


# What one command or one stop has worked out, for the next tensor to use.
Memo = dict[Hashable, Any]


class Tensor(NamedTuple):
    name: str
    dtype: str
    axes: tuple[Axis, ...]  # in the runtime's own order
    # Works out where the values are, or raises PeekError with the reason why there are none.
    storage: Callable[[], Storage]
    address: int | None = None  # of the runtime's object
    making: Callable[[], Making | None] = lambda: None
    standing: Callable[[Memo], Standing | None] = lambda _: None
    base: int | None = None  # the address of the tensor that it is a view of
    size: int = 0  # bytes
    max_rank: int = 0  # a slice may also name the runtime's further axes of 1, up to this many
    is_allocated: bool = True
    is_mask: bool = False  # -Inf is normal in it
    is_row_major: bool = False  # Its axes come outermost first, where ggml's come innermost first.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.indexes) for axis in self.axes if axis.shown)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def type_text(self) -> str:
        return escaped(self.dtype) + bracketed(self.shape)

    @property
    def title(self) -> str:
        return f"{quoted(self.name)} {self.type_text}" if self.name else self.type_text

    @property
    def origin(self) -> str:
        making = self.making()
        if not making:
            return ""
        names = (quoted(name) if name else f"{address:#x}" for address, name, _ in making.inputs)
        return f"{making.op}({', '.join(names)})"

    def inside_out(self, items: Iterable[T]) -> list[T]:
        """From the runtime's order of axes to innermost first, and back."""
        return list(items)[:: -1 if self.is_row_major else 1]

    def outermost(self, index: int) -> Tensor:
        """One index along the outermost axis."""
        inner: list[Pick] = [slice(None)] * (len(self.shape) - 1)
        return self.sliced(self.inside_out([*inner, index]))

    def coordinates(self, position: int) -> list[int]:
        """Of the element at this position, where the innermost axis varies fastest."""
        found = []
        for count in self.inside_out(self.shape):
            position, index = divmod(position, count)
            found.append(index)
        return self.inside_out(found)

    def stored_coordinates(self, position: int) -> list[int]:
        """The same element's coordinates before any slice was taken."""
        within = iter(self.coordinates(position))
        return [axis.indexes[next(within) if axis.shown else 0] for axis in self.axes]

    def sliced(self, picks: Sequence[Pick]) -> Tensor:
        """Python's meaning on each axis; axes after the last pick stay whole."""
        rank = len(self.shape)
        if len(picks) > max(rank, self.max_rank):
            raise PeekError(f"the slice has {len(picks)} axes, but {self.title} has {rank}")
        axes = [*self.axes, *[Axis(range(1), 0)] * (len(picks) - rank)]
        shown = [index for index, axis in enumerate(axes) if axis.shown]
        for number, (index, pick) in enumerate(zip(shown, picks)):
            indexes = axes[index].indexes
            if isinstance(pick, slice):
                indexes = indexes[pick]
            elif -len(indexes) <= pick < len(indexes):
                indexes = range(indexes[pick], indexes[pick] + 1)
            else:
                raise PeekError(f"index {pick} is outside axis {number} of {self.title}")
            if len(indexes) < 2:  # The step may be any size, and no longer matters.
                indexes = range(indexes[0], indexes[0] + 1) if indexes else range(0)
            axes[index] = Axis(indexes, axes[index].stride, isinstance(pick, slice))
        return self._replace(axes=tuple(axes))

    def span(self, storage: Storage) -> tuple[int, int]:
        """The addresses between which reading stays."""
        if not self.elements:
            return storage.address, storage.address
        format_, packing = storage.encoding.format, storage.encoding.packing
        start = end = storage.address
        for index, (indexes, stride, _) in enumerate(self.axes):
            block = format_.block_size if index == storage.block_axis else 1
            offsets = (indexes[0] // block * stride, indexes[-1] // block * stride)
            start, end = start + min(offsets), end + max(offsets)
        end += format_.block_bytes
        if band := packing.rows * packing.row_bytes:
            return start - (start - packing.address) % band, end + (packing.address - end) % band
        return start, end

    @contextmanager
    def opened(self) -> Iterator[tuple[Elements, Source]]:
        storage = self.storage()
        # Removed axes go last, where they affect neither the order nor the brackets.
        order = sorted(
            self.inside_out(range(len(self.axes))), key=lambda index: not self.axes[index].shown
        )
        axes = [self.axes[index][:2] for index in order]
        block_axis = order.index(storage.block_axis) if order else 0
        with open_source(storage.target, *self.span(storage), storage.file_check) as source:
            yield (
                Elements(source.reader, storage.address, storage.encoding, axes, block_axis),
                source,
            )

    def read(self, work: Callable[[Elements], T]) -> T:
        with self.opened() as (elements, _):
            return work(elements)


@contextmanager
def naming(tensor: Tensor) -> Iterator[None]:
    """Puts the tensor's name before any reason that comes out of the block."""
    try:
        yield
    except PeekError as error:
        raise PeekError(f"{tensor.title}: {error}") from None
