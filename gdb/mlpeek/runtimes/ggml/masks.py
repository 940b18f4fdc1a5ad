"""Which tensors hold -Inf by design. It goes by their role in the graph, not by their names."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping

from mlpeek.runtimes.ggml.header import Header

# The inputs through which an op takes a mask.
_MASK_INPUTS: dict[str, tuple[int, ...]] = {
    "SOFT_MAX": (1,),
    "FLASH_ATTN_EXT": (3,),
    "LIGHTNING_INDEXER": (3,),
    "TOP_K_MASK": (0, 2),
}
# Ops to which -Inf means "never this one".
_RANKINGS = ("SOFT_MAX", "ARGMAX", "ARGSORT", "TOP_K")
# Ops that pass -Inf on, and through which inputs.
_CARRIERS = {
    **dict.fromkeys(
        ("VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE", "CONT", "DUP", "REPEAT", "PAD"), (0,)
    ),
    **dict.fromkeys(("SCALE", "GET_ROWS", "DIAG_MASK_INF"), (0,)),
    **dict.fromkeys(("CPY", "ADD", "CONCAT", "SET"), (0, 1)),
    "SET_ROWS": (0, 2),
    "LIGHTNING_INDEXER": (3,),
}


# These keep a -Inf that is there, but do not make a mask of their inputs.
_INHERITED = {**_CARRIERS, "SUB": (0,), "DIV": (0,), "MUL": (0, 1)}


def _makes_mask(header: Header) -> bool:
    """Whether the op writes -Inf because its parameters tell it to."""
    name = header.op_name
    if name in ("FILL", "SCALE"):
        return -math.inf in struct.unpack("2f", struct.pack("2i", *header.op_params[:2]))
    return name in ("DIAG_MASK_INF", "TOP_K_MASK")


def _biases(headers: Mapping[int, Header]) -> set[int]:
    """What is added to scores on purpose: the program's own tensors, and the log of a step."""
    scores: set[int] = set()
    steps, found = set(), set()
    for address, header in reversed(list(headers.items())):
        slots = _CARRIERS.get(header.op_name, ()) if address in scores else ()
        scores.update(header.src[slot] for slot in ((0,) if header.op_name in _RANKINGS else slots))
    for address, header in headers.items():
        slots = _CARRIERS.get(header.op_name, ())
        if header.function == "STEP" or any(header.src[slot] in steps for slot in slots):
            steps.add(address)
        if header.op_name == "LOG" and header.src[0] in steps:
            found.add(address)
    return found | {at for at in scores if at and (at not in headers or not headers[at].op)}


def find_masks(headers: Mapping[int, Header]) -> set[int]:
    """The addresses of the masks among these tensors, which are in the order of their making."""
    masks = {address for address, header in headers.items() if _makes_mask(header)}
    # Backwards from where a mask is used, to all that it is made of.
    for address, header in reversed(list(headers.items())):
        slots = _MASK_INPUTS.get(header.op_name, ())
        if address in masks and not _makes_mask(header):
            slots = _CARRIERS.get(header.op_name, (0,) if header.op_name == "LOG" else ())
        masks.update(header.src[slot] for slot in slots if header.src[slot])
    masks |= _biases(headers)
    # Forwards, to all that it is added to or copied into.
    for address, header in headers.items():
        if any(header.src[slot] in masks for slot in _INHERITED.get(header.op_name, ())):
            masks.add(address)
    return masks
