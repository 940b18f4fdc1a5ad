"""What Relay's rules keep track of: temporaries, and the variables that are in scope."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import cast

from mlpeek.runtimes.tvm.script.generic import GENERIC
from mlpeek.runtimes.tvm.script.names import Names, identifier
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.page import Place
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.relay.plan import Plan, plan

_RESERVED = frozenset(
    "let fn def if else type match extern free_var ref ref_read ref_write True False _".split()
)
# The parser takes whatever starts like these for a number, or for a built-in type.
_INFINITY = "inff"
_TYPE_WORDS = (_INFINITY, "int", "uint", "float", "bool", "Tensor", "meta")


def _variable_name(hint: str) -> str:
    return identifier(f"v{hint}" if hint.startswith(_INFINITY) else hint, _RESERVED)


def _type_name(hint: str) -> str:
    return identifier(f"t{hint}" if hint.startswith(_TYPE_WORDS) else hint or "t", _RESERVED)


class RelayPrinter(Printer):
    is_python = False
    _INDENT, _DEFINITION = "  ", "{} = {};"

    def __init__(
        self,
        rules: Mapping[str, Rule],
        limit: int | None,
        known: dict[int, Node],
        script: Callable[[Node, int | None], str],
    ) -> None:
        super().__init__(rules, GENERIC, limit, known)
        self.script = script  # for the functions of other dialects
        self.names = Names(_variable_name)
        self.type_names = Names(_type_name)
        self.in_scope: dict[Node, None] = {}  # innermost last
        self.unbound: dict[Node, None] = {}
        self.constants: dict[Node, str] = {}
        self.nesting = 0  # of calls, in a short line
        self.temporaries: Plan = {}
        self._planned: set[Node] = set()
        self._count = 0  # The parser wants each number once in a module.
        self._steps_left = limit or 0

    def line(self, place: Place | None = None) -> None:
        if not self.is_brief:
            super().line(place)
        elif self.length:
            self._page.pieces.append(" ")
            self.length += 1

    def further_in(self, piece: Piece) -> Pieces:
        self.depth += 1
        yield piece
        self.depth -= 1

    def plan(self, root: Node) -> None:
        """A short line has one budget for all its plans, and nests what that does not cover."""
        before = len(self._planned)
        most = self._steps_left if self.is_brief else None
        self.temporaries.update(plan(root, self._planned, most))
        if len(self._planned) > before:
            self._steps_left //= 2

    def is_named(self, node: Node) -> bool:
        return isinstance(self._printed.get(node), str)

    def next_temporary(self) -> str:
        self._count += 1
        return f"%{self._count - 1}"

    def call_it(self, node: Node, name: str) -> None:
        self._printed[node] = name

    def leave_scope(self, size: int) -> None:
        while len(self.in_scope) > size:
            self.in_scope.popitem()

    def _forget(self) -> None:
        super()._forget()
        self.type_names.forget_locals()
        self._planned.clear()


def rule(write: Callable[[RelayPrinter, Node], Piece], needs: str = "") -> Rule:
    """Only a RelayPrinter is given these rules."""
    return Rule(cast("Callable[[Printer, Node], Piece]", write), needs)
