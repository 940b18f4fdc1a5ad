"""The bits of Python's syntax that the rules share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from mlpeek.runtimes.tvm.script.names import identifier
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces


def commas(pieces: Iterable[Piece]) -> Pieces:
    separator = ""
    for piece in pieces:
        yield separator
        yield piece
        separator = ", "


def call(function: Piece, *arguments: Piece) -> Piece:
    return function, "(", commas(arguments), ")"


def call_with(function: Piece, *groups: Iterable[Piece]) -> Piece:
    """The groups of arguments are read only as far as they are printed."""
    return function, "(", commas(piece for group in groups for piece in group), ")"


def as_list(pieces: Iterable[Piece]) -> Piece:
    return "[", commas(pieces), "]"


def as_tuple(pieces: Iterable[Piece], size: int) -> Piece:
    return "(", commas(pieces), ",)" if size == 1 else ")"


def tuple_of(sequence: Node) -> Piece:
    return sequence if sequence.is_null else as_tuple(sequence.items(), sequence.size)


def as_dict(pairs: Iterable[tuple[Piece, Piece]]) -> Piece:
    return "{", commas((key, ": ", value) for key, value in pairs), "}"


def nested_lists(texts: list[str], shape: Sequence[int]) -> str:
    for count in reversed(shape):
        texts = [f"[{', '.join(texts[at : at + count])}]" for at in range(0, len(texts), count)]
    return texts[0]


def optional(keyword: str, value: Node) -> list[Piece]:
    return [] if value.is_empty else [(f"{keyword}=", value)]


def number(value: float) -> str:
    return repr(value) if isinstance(value, int) or math.isfinite(value) else f'float("{value}")'


def constructor(dtype: str) -> str:
    return f"T.{identifier(dtype or 'unknown')}"
