"""What a runtime offers to the printers and commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mlpeek.target.protocol import Subject, Target
from mlpeek.views.node import Node
from mlpeek.views.tensor import Tensor


class Printer(NamedTuple):
    name: str  # as `info pretty-printer` lists it
    node: Callable[[Target, Subject], Node]
    follows_pointers: bool = True  # not for types that come in arrays


class Census(NamedTuple):
    """The tensors in a program's memory."""

    tensors: list[Tensor]
    gaps: list[str]  # why some memory was not searched


class Runtime(NamedTuple):
    printers: Mapping[str, Printer]  # by type name
    tensor_types: frozenset[str]
    # These two also take a subject that is only an address.
    tensor: Callable[[Target, Subject], Tensor]
    identify: Callable[[Target, int], Subject]
    census: Callable[[Target], Census]
