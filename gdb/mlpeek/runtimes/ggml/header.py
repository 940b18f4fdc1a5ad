"""struct ggml_tensor: its layouts, and the checks that tell one from other memory."""

from __future__ import annotations

import functools
import math
import struct
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.tensor import MAX_ELEMENTS
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.library import Library, TypeTraits, libraries
from mlpeek.target.memory import decode_text, is_readable
from mlpeek.target.protocol import Layout, Member, Target

FLAG_INPUT, FLAG_OUTPUT, FLAG_COMPUTE = 1, 2, 16

# The members that mlpeek reads: the struct code of one item, and how many a Header holds.
_CODES = {
    "type": "i",
    "buffer": "Q",
    "ne": "q",
    "nb": "Q",
    "op": "i",
    "op_params": "i",
    "flags": "i",
    "src": "Q",
    "view_src": "Q",
    "view_offs": "Q",
    "data": "Q",
    "name": "s",
    "extra": "Q",
}
_ARRAYS = ("ne", "nb", "op_params", "src")
_ESSENTIAL = ("type", "ne", "nb", "op", "data")


def _known_layout(size: int, src: int, view_src: int) -> Layout:
    shared = (("type", 0, 4), ("buffer", 8, 8), ("ne", 16, 32), ("nb", 48, 32), ("op", 80, 4))
    middle = (("op_params", 84, 64), ("flags", 148, 4), ("src", src, 80))
    tail = (
        ("view_src", 0, 8),
        ("view_offs", 8, 8),
        ("data", 16, 8),
        ("name", 24, 64),
        ("extra", 88, 8),
    )
    moved = [(name, view_src + offset, length) for name, offset, length in tail]
    return Layout(size, tuple(Member(*member) for member in (*shared, *middle, *moved)))


_SINCE_NOVEMBER_2024 = _known_layout(336, src=152, view_src=232)
_WITH_GRAD = _known_layout(336, src=160, view_src=240)  # from June 2024; ik_llama.cpp still
_WITH_PERF_COUNTERS = _known_layout(368, src=160, view_src=264)  # from December 2023
_NOVEMBER_2024_TYPE_ROW = 56  # The type table took this form a day before `grad` went.


class Header(NamedTuple):
    library: Library
    layout: Layout
    address: int | None
    type: int
    buffer: int
    ne: tuple[int, ...]
    nb: tuple[int, ...]
    op: int
    op_params: tuple[int, ...]
    flags: int
    src: tuple[int, ...]
    view_src: int
    view_offs: int
    data: int
    name: bytes
    extra: int

    @property
    def target(self) -> Target:
        return self.library.target

    @property
    def label(self) -> str:
        return decode_text(self.name)

    @property
    def traits(self) -> TypeTraits | None:
        return self.library.type_traits(self.type)

    @property
    def op_name(self) -> str:
        ops = self.library.ops
        return ops[self.op] if self.op < len(ops) else f"op{self.op}" if self.op else "NONE"

    @property
    def function(self) -> str:
        """The op, or for UNARY and GLU the function, as ggml_op_desc gives it."""
        name = self.op_name
        variants = self.library.variants[name] if name in ("UNARY", "GLU") else []
        variant = self.op_params[0] if self.op_params else -1
        return variants[variant] if 0 <= variant < len(variants) else name

    @property
    def size(self) -> int:
        """The bytes from the first element to the end of the last, as ggml_nbytes gives them."""
        traits = self.traits
        if not traits or not all(self.ne):
            return 0
        counts = (max(self.ne[0] // traits.block_size, 1), *self.ne[1:])
        return traits.block_bytes + sum((n - 1) * stride for n, stride in zip(counts, self.nb))

    def follow(self, address: int) -> Header:
        """Another tensor of the same ggml."""
        raw = self.target.read(address, self.layout.size)
        return _parse(self.library, self.layout, address, raw)

    def root(self) -> Header:
        """The tensor that owns the data."""
        return self.follow(self.view_src) if self.view_src else self


@functools.lru_cache(maxsize=32)
def _unpackers(layout: Layout) -> list[tuple[struct.Struct, int, bool]]:
    members = {member.name: member for member in layout.members}
    if missing := [name for name in _ESSENTIAL if name not in members]:
        raise PeekError(f"this ggml_tensor has no member `{missing[0]}`")
    unpackers = []
    for name, code in _CODES.items():
        _, offset, size = members.get(name, Member(name, 0, 0))
        unpacker = struct.Struct(f"<{size // struct.calcsize(code)}{code}")
        unpackers.append((unpacker, offset, name in _ARRAYS))
    return unpackers


def _parse(library: Library, layout: Layout, address: int | None, raw: bytes) -> Header:
    fields = [
        values if is_array else values[0] if values else 0
        for unpacker, offset, is_array in _unpackers(layout)
        for values in [unpacker.unpack_from(raw, offset)]
    ]
    header = Header(library, layout, address, *fields)  # type: ignore[arg-type]
    if fault := _fault(header) if any(raw) else "it is all zeros":
        raise PeekError(f"not a ggml_tensor: {fault}")
    return header._replace(name=header.name.partition(b"\0")[0])


def _fault(header: Header) -> str | None:
    """What shows that this cannot be a tensor, even an unfinished one."""
    if min(header.ne) < 0 or math.prod(filter(None, header.ne)) > MAX_ELEMENTS:
        return f"its shape would be {list(header.ne)}"
    if not 0 <= header.type < 2**16:
        return f"its type would be {header.type}"
    if not 0 <= header.op < (len(header.library.ops) or 2**10):
        return f"its op would be {header.op}"
    if not any(header.ne) and not any(header.nb):
        return "it has no shape and no strides"
    if header.name and b"\0" not in header.name:
        return "its name has no end"
    return None


def _layout_fits(header: Header) -> bool:
    """Reading with a neighbouring layout shifts these members onto each other."""
    pointers = (*header.src, header.view_src, header.buffer)
    return (
        all(pointer % 8 == 0 and not 0 < pointer < 4096 for pointer in pointers)
        and bool(header.view_src or not header.view_offs)
        and (not header.view_src or is_readable(header.target, header.view_src))
    )


def _guess_layout(library: Library, address: int) -> Header:
    def parse(layout: Layout) -> Header:
        return _parse(library, layout, address, library.target.read(address, layout.size))

    layouts = [_WITH_GRAD, _WITH_PERF_COUNTERS]
    layouts.insert(0 if library.row_bytes == _NOVEMBER_2024_TYPE_ROW else 2, _SINCE_NOVEMBER_2024)
    failure = PeekError("not a ggml_tensor in any known layout; build ggml with -g")
    for layout in layouts:
        try:
            header = parse(layout)
        except PeekError as error:
            failure = error if layout is layouts[0] else failure
            continue
        # A layout that the library's age does not suggest must also lead to real data.
        if _layout_fits(header) and (
            layout is layouts[0] or is_readable(library.target, header.data)
        ):
            return header
    raise failure


def _owner(target: Target, raw: bytes) -> list[Library]:
    """The copies of ggml that may have made a tensor. Its buffer's methods tell them apart."""
    candidates = libraries(target)
    if len(candidates) > 1 and (buffer := struct.unpack_from("<Q", raw, 8)[0]):
        modules = read_buffer(target, buffer).modules
        return [library for library in candidates if library.module in modules] or candidates
    return candidates


def read_header(
    target: Target, address: int | None, layout: Layout | None = None, raw: bytes | None = None
) -> Header:
    """`layout` is that of the user's own value, and `raw` its bytes if it has no address."""
    if address == 0:
        raise PeekError("null ggml_tensor pointer")
    if address and address % 8:
        raise PeekError(f"not a ggml_tensor: {address:#x} is misaligned")
    owners = _owner(target, raw or target.read(address or 0, 16))
    # With several copies of ggml, the debug information may describe another one.
    if not layout and len(libraries(target)) == 1:
        layout = target.layout("ggml_tensor")
    if layout:
        raw = raw or target.read(address or 0, layout.size)
        first, *others = (_parse(library, layout, address, raw) for library in owners)
    else:
        first, *others = (_guess_layout(library, address or 0) for library in owners)
    if any(
        (h.traits, h.op_name, h.data) != (first.traits, first.op_name, first.data) for h in others
    ):
        raise PeekError("several copies of ggml are loaded, and they read this tensor differently")
    return first
