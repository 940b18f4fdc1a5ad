"""Back-end buffers: which memory a tensor's data pointer really points into."""

from __future__ import annotations

import os
from typing import NamedTuple

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.target.constants import returned_literal
from mlpeek.target.memory import is_code, section_at, word, words
from mlpeek.target.protocol import Target, per_target
from mlpeek.text import escaped

_MAX_METHODS = 24
_USAGES = ("any", "weights", "compute")

# Only these are known to be ordinary memory. `is_host` is no guide: it cannot be called, and
# Metal has one that answers no.
_PLAIN = ("CPU", "CPU_Mapped", "CPU_HBM", "BLAS")
_REPACKED = ("CPU_REPACK", "CPU_AARCH64")
_OTHER_PACKINGS = ("AMX", "CPU_KLEIDIAI", "CPU_RISCV64_SPACEMIT")


class Buffer(NamedTuple):
    address: int
    name: str
    context: int  # for host memory, where it starts
    size: int
    usage: str
    modules: frozenset[str]  # the libraries that implement it

    @property
    def is_plain(self) -> bool:
        return self.name in _PLAIN or self.name.endswith("_Host")

    @property
    def is_repacked(self) -> bool:
        return self.name in _REPACKED

    @property
    def has_other_packing(self) -> bool:
        return self.name in _OTHER_PACKINGS

    @property
    def is_device(self) -> bool:
        return not (self.is_plain or self.is_repacked or self.has_other_packing)


def _type_name(target: Target, get_name: int) -> str:
    if name := returned_literal(target, get_name):
        return escaped(name)
    # Devices build their names at run time, so the library has to stand for one.
    section = section_at(target, get_name)
    library = os.path.basename(section.module).partition(".so")[0] if section else ""
    if library.startswith("libggml-") and library != "libggml-base":
        return escaped(library.removeprefix("libggml-"))
    return "unnamed"


@per_target
def _implementers(target: Target, methods: tuple[int, ...]) -> frozenset[str] | None:
    """None unless these can be a buffer's methods. Freeing one overwrites the first two."""
    sections = [section_at(target, method) for method in methods if is_code(target, method)]
    if len(sections) < 2 or len(sections) + methods.count(0) < len(methods):
        return None
    return frozenset(section.module for section in sections if section)


def _probe(target: Target, address: int) -> tuple[bytes, Buffer] | None:
    """A buffer is a table of methods, of a length that varies, then a pointer to its type."""
    slots = words(target, address, _MAX_METHODS + 4)
    count = next((i for i, slot in enumerate(slots) if slot and not is_code(target, slot)), 0)
    get_name = word(target, slots[count])
    modules = _implementers(target, slots[:count])
    if not modules or count > _MAX_METHODS or not is_code(target, get_name):
        return None
    context, size, usage = slots[count + 1 : count + 4]
    usage_name = _USAGES[usage % 2**32] if usage % 2**32 < len(_USAGES) else "unknown"
    buffer = Buffer(address, _type_name(target, get_name), context, size, usage_name, modules)
    return target.read(address, 8 * (count + 4)), buffer


@per_target
def _probed(_target: Target) -> dict[int, tuple[bytes, Buffer] | None]:
    return {}


def read_buffer(target: Target, address: int) -> Buffer:
    """Thousands of tensors share a buffer, so it is probed again only if its bytes change."""
    probed = _probed(target)
    known = probed.get(address)
    try:
        if not known or target.read(address, len(known[0])) != known[0]:
            known = probed[address] = _probe(target, address)
    except UnreadableError:
        known = None
    if not known:
        raise PeekError(f"the buffer at {address:#x} was freed, or is not a ggml_backend_buffer")
    return known[1]
