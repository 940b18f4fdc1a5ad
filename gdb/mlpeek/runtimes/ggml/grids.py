"""The lookup grids of the IQ formats, taken from the target's own ggml."""

from __future__ import annotations

import binascii
from typing import NamedTuple

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.native.codec import Format
from mlpeek.runtimes.ggml.library import libraries
from mlpeek.target.constants import find_bytes, literal_sections
from mlpeek.target.memory import section_at
from mlpeek.target.protocol import Target, per_target


class _Grid(NamedTuple):
    symbol: str
    first_entry: bytes
    crc32: int


_IQ1 = _Grid("iq1s_grid", b"\xff" * 8, 0xB85E6CCF)
_GRIDS = {
    "iq1_s": _IQ1,
    "iq1_m": _IQ1,
    "iq2_xxs": _Grid("iq2xxs_grid", b"\x08" * 8, 0x9924FF02),
    "iq2_xs": _Grid("iq2xs_grid", b"\x08" * 8, 0xFA1E1BFD),
    "iq2_s": _Grid("iq2s_grid", b"\x08" * 8, 0x25AE5BF1),
    "iq3_xxs": _Grid("iq3xxs_grid", b"\x04" * 4, 0x07BA9ED0),
    "iq3_s": _Grid("iq3s_grid", b"\x01" * 4, 0xF576E4F3),
}


@per_target
def grid_for(target: Target, module: str, format_: Format) -> bytes | None:
    """By symbol, which follows a fork; in a stripped library, by checksum."""
    if not format_.grid_bytes:
        return None
    grid = _GRIDS[format_.name]
    address = target.data_symbol(grid.symbol)
    if address and section_at(target, address):
        return target.read(address, format_.grid_bytes)
    for address in find_bytes(target, literal_sections(target, module), grid.first_entry):
        try:
            candidate = b"" if address % 8 else target.read(address, format_.grid_bytes)
        except UnreadableError:
            continue
        if binascii.crc32(candidate) == grid.crc32:
            return candidate
    raise PeekError(f"this ggml has no {grid.symbol}, which {format_.name} needs")


def any_grid(target: Target, format_: Format) -> bytes | None:
    """For blocks that belong to no tensor."""
    return grid_for(target, libraries(target)[0].module, format_) if format_.grid_bytes else None
