"""struct ggml_tensor: its layouts, and the checks that tell one from other memory."""

from __future__ import annotations

import functools
import math
import operator
import os
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.tensor import MAX_ELEMENTS
from mlpeek.runtimes.ggml.buffer import read_buffer
from mlpeek.runtimes.ggml.library import Library, TypeTraits, libraries
from mlpeek.target.layouts import find_type
from mlpeek.target.memory import decode_text, is_readable, section_at
from mlpeek.target.protocol import Target
from mlpeek.target.types import Layout, Member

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
_DEFAULTS = (b"", 0)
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
        counts = (self.ne[0] // traits.block_size or 1, *self.ne[1:])
        return traits.block_bytes + int(sum(map(operator.mul, counts, self.nb))) - sum(self.nb)

    def follow(self, address: int) -> Header:
        """Another tensor of the same ggml."""
        raw = self.target.read(address, self.layout.size)
        return _parse(self.library, self.layout, address, raw)

    def root(self) -> Header:
        """The tensor that owns the data."""
        return self.follow(self.view_src) if self.view_src else self


@functools.lru_cache(maxsize=32)
def _unpacker(layout: Layout) -> tuple[struct.Struct, Callable[[tuple[Any, ...]], Any]]:
    """One format for the whole struct, and what picks a Header's members from its items."""
    members = sorted((m for m in layout.members if m.name in _CODES), key=lambda m: m.offset)
    if missing := [name for name in _ESSENTIAL if name not in {m.name for m in members}]:
        raise PeekError(f"this ggml_tensor has no member `{missing[0]}`")
    # A member that this release lacks comes from the defaults that follow the items.
    places: dict[str, int | slice] = {name: slice(0) if name in _ARRAYS else -1 for name in _CODES}
    places["name"] = -2
    format_, end, items = "<", 0, 0
    for name, offset, size in members:
        count = size // struct.calcsize(_CODES[name])
        format_ += f"{offset - end}x{count}{_CODES[name]}"
        places[name] = slice(items, items + count) if name in _ARRAYS else items
        end, items = offset + size, items + (1 if name == "name" else count)
    return struct.Struct(format_), operator.itemgetter(*places.values())


_parsed: dict[int | None, tuple[bytes, Header]] = {}
_MAX_PARSED = 8192


def _parse(library: Library, layout: Layout, address: int | None, raw: bytes) -> Header:
    """A graph's tensors are read many times over, and mostly have not changed."""
    known = _parsed.get(address)
    if (
        not known
        or known[0] != raw
        or known[1].library is not library
        or known[1].layout is not layout
    ):
        if len(_parsed) >= _MAX_PARSED:
            _parsed.clear()
        known = _parsed[address] = raw, _unpack(library, layout, address, raw)
    return known[1]


def _unpack(library: Library, layout: Layout, address: int | None, raw: bytes) -> Header:
    unpacker, pick = _unpacker(layout)
    *fields, name, extra = pick(unpacker.unpack_from(raw) + _DEFAULTS)
    label, terminator, _ = name.partition(b"\0")
    header = Header._make((library, layout, address, *fields, label, extra))
    fault = _fault(header) or ("its name has no end" if name and not terminator else None)
    if fault:
        raise PeekError(f"not a ggml_tensor: {fault if any(raw) else 'it is all zeros'}")
    return header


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


def _owner(target: Target, raw: bytes, code: int) -> list[Library]:
    """The copies of ggml that may have made a tensor. Its buffer's methods tell them apart, or
    else the folder of the code that computes it."""
    candidates = libraries(target)
    if len(candidates) > 1 and (buffer := struct.unpack_from("<Q", raw, 8)[0]):
        modules = read_buffer(target, buffer).modules
        candidates = [library for library in candidates if library.module in modules] or candidates
    if len(candidates) > 1 and (section := section_at(target, code)):
        for place in (str, os.path.dirname):
            if near := [each for each in candidates if place(each.module) == place(section.module)]:
                return near
    return candidates


def read_header(
    target: Target,
    address: int | None,
    layout: Layout | None = None,
    raw: bytes | None = None,
    *,
    code: int = 0,
) -> Header:
    """`layout` is that of the user's own value, and `raw` its bytes if it has no address."""
    if address == 0:
        raise PeekError("null ggml_tensor pointer")
    if address and address % 8:
        raise PeekError(f"not a ggml_tensor: {address:#x} is misaligned")
    owners = _owner(target, raw or target.read(address or 0, 16), code)
    # With several copies of ggml, the debug information may describe another one.
    if not layout and len(libraries(target)) == 1:
        described = find_type(target, "ggml_tensor")
        layout = described.layout if described else None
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
