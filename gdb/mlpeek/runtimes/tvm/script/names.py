"""Gives each variable an identifier of its own."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable

from mlpeek.runtimes.tvm.script.nodes import Node

_RESERVED = frozenset((*keyword.kwlist, "T", "R", "I", "Module", "range", "tvm", "float"))
_ILLEGAL = re.compile(r"[^A-Za-z0-9_]")
_LONGEST = 200


def identifier(hint: str, reserved: frozenset[str] = _RESERVED) -> str:
    name = _ILLEGAL.sub("_", hint[:_LONGEST]) or "v"
    if name[0].isdigit():
        return f"v{name}"
    return f"{name}_" if name in reserved else name


def hint_of(variable: Node) -> str:
    return variable["name"].text or variable["vid"]["name"].text


class Names:
    """Locals last for one function of a module. Free variables keep their names throughout."""

    def __init__(self, spell: Callable[[str], str] = identifier) -> None:
        self._spell = spell
        self._local: dict[Node, str] = {}
        self._lasting: dict[Node, str] = {}
        # Each name in use, and the last suffix that was tried on it.
        self._local_suffixes: dict[str, int] = {}
        self._lasting_suffixes: dict[str, int] = {}

    def find(self, variable: Node) -> str | None:
        return self._local.get(variable) or self._lasting.get(variable)

    def is_lasting(self, variable: Node) -> bool:
        return variable in self._lasting

    def fresh(self, hint: str, *, lasting: bool = False) -> str:
        local, others = self._local_suffixes, self._lasting_suffixes
        taken = others if lasting else local
        name = stem = self._spell(hint)
        suffix = max(local.get(stem, 0), others.get(stem, 0))
        while name in local or name in others:
            suffix += 1
            name = f"{stem}_{suffix}"
        taken[name] = 0
        taken[stem] = suffix
        return name

    def add(self, variable: Node, *, lasting: bool = False) -> str:
        name = self.fresh(hint_of(variable), lasting=lasting)
        (self._lasting if lasting else self._local)[variable] = name
        return name

    def alias(self, variable: Node, text: str) -> None:
        self._local[variable] = text

    def forget_locals(self) -> None:
        self._local.clear()
        self._local_suffixes.clear()
