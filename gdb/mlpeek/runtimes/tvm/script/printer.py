"""Runs the text rules from an explicit stack, so that no depth of IR can overflow Python's.

A rule gives pieces: text, a node to print in that place, or more pieces. Pieces are taken one at a
time, so a generator may start lines and define variables as it goes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, Union

from mlpeek import progress
from mlpeek.runtimes.tvm.script.names import Names
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.page import Page, Place
from mlpeek.text import escaped

Piece = Union[str, Node, Iterable["Piece"]]
Pieces = Iterator[Piece]

_LONGEST_REPEAT = 600  # characters of a shared expression that are written out again
_FREE_PIECES = 10_000
_PIECES_PER_NODE = 32
_REPORT_EVERY = 4096
_HALFWAY = 100_000  # nodes; the total is not known until the end
_WIDE = re.compile("([\U00010000-\U0010ffff])")


class Rule(NamedTuple):
    write: Callable[[Printer, Node], Piece]
    needs: str = ""  # A class without one of these fields prints generically.
    is_statement: bool = False  # It starts its own lines.


class Printer:
    """With a limit it writes one short line, and otherwise the whole text."""

    is_python = True
    _INDENT, _DEFINITION = "    ", "{} = T.meta_var({})"

    def __init__(
        self, rules: Mapping[str, Rule], generic: Rule, limit: int | None, known: dict[int, Node]
    ) -> None:
        self.limit = limit
        self.is_brief = limit is not None
        self.names = Names()
        self.depth = 0
        self.length = 0  # of the short line so far
        self.globals: dict[Node, str] = {}  # the functions of the module being printed
        self.next_name = ""  # for the function that is about to be printed
        self.has_layouts = True  # whether the parser gives a buffer a layout unless told not to
        self.followed: Node | None = None  # the current statement, unless it ends its sequence
        self.free_variables: list[Node] = []
        self.free_buffers: dict[Node, None] = {}  # a set that keeps its order
        self.definitions: dict[Node, Place] = {}
        self.early_loops: dict[Node, str] = {}  # the names of loops that were made ahead
        self.known = known
        self._rules, self._generic = rules, generic
        self._rule_of_key: dict[str, Rule] = {}
        self._page = Page(self._INDENT, self._DEFINITION)
        # The pieces and the lines that a node took up, or the text to use for it from now on.
        self._printed: dict[Node, tuple[int, int, int, int] | str] = {}
        self._labels: dict[Node, str] = {}

    def rule(self, node: Node) -> Rule:
        rule = self._rule_of_key.get(node.key)
        if rule is None:
            rule = self._rules.get(node.kind, self._generic)
            if not all(map(node.spelling, rule.needs.split())):
                rule = self._generic
            self._rule_of_key[node.key] = rule
        return rule

    def quoted(self, text: str) -> str:
        # JSON spells a character above U+FFFF in two halves, which Python would not join.
        parts = _WIDE.split(text[: self.limit])
        parts[::2] = map(escaped, parts[::2])
        parts[1::2] = (f"\\U{ord(character):08x}" for character in parts[1::2])
        return f'"{"".join(parts)}"'

    def line(self, place: Place | None = None) -> None:
        """Starts a line here, or at a place further up."""
        pieces, lines = self._page.pieces, self._page.lines
        if not self.is_brief:
            order, depth = place or (len(lines), self.depth)
            lines.append((len(pieces), order, depth))
        elif last := next(filter(None, reversed(pieces)), ""):
            pieces.append({":": " ", "=": "", "(": "", "[": "", " ": ""}.get(last[-1], "; "))

    def below(self, *, inside: bool = False) -> Place:
        """The place after the current line."""
        return Place(len(self._page.lines) - 0.5, self.depth + inside)

    def statement(self, node: Node) -> Piece:
        return node if self.rule(node).is_statement else self.on_a_line(node)

    def on_a_line(self, *pieces: Piece) -> Pieces:
        self.line()
        yield pieces

    def indented(self, *pieces: Piece) -> Pieces:
        lines = len(self._page.lines)
        self.depth += 1
        yield pieces
        if lines == len(self._page.lines) and not self.is_brief:
            yield self.on_a_line("pass")
        self.depth -= 1

    def suite(self, body: Node) -> Piece:
        return ":", self.indented(self.statement(body))

    def define(self, variable: Node, *, inside: bool = False) -> Piece:
        """The name of a variable that the current line binds."""
        if variable.kind not in ("Var", "Buffer"):
            return variable
        self.definitions[variable] = self.below(inside=inside)
        return self.names.find(variable) or self.names.add(variable)

    def start_function(self) -> None:
        """Lets a module's next function use the same names, and so print shared nodes afresh."""
        if self._may_repeat():
            self._forget()

    def _forget(self) -> None:
        self.names.forget_locals()
        self.definitions.clear()
        self._printed.clear()

    def _may_repeat(self) -> bool:
        return len(self._page.pieces) < _FREE_PIECES + _PIECES_PER_NODE * len(self.known)

    def _again(self, node: Node, printed: tuple[int, int, int, int]) -> str | None:
        """The text for a node that has been printed before, or None to run its rule again."""
        start, end, first_line, end_line = printed
        if first_line != end_line:
            if self._may_repeat():
                return None
            if node not in self._labels:
                self._labels[node] = self.names.fresh("shared", lasting=True)
                self._page.label(first_line, self._labels[node])
            self.line()
            return f"<{self._labels[node]} again>"
        is_short = end - start <= _LONGEST_REPEAT
        text = "".join(self._page.pieces[start:end]) if is_short else ""
        if not is_short or len(text) > _LONGEST_REPEAT:
            if not self.is_python and self._may_repeat():
                return None  # Only Python's syntax can name whatever it likes.
            text = self.names.fresh("shared", lasting=True)
            self._page.lift(start, end, text)
        self._printed[node] = text
        return text

    def _cycle(self, node: Node) -> str:
        if self.rule(node).is_statement:
            self.line()
        return f"<cycle to {escaped(node.object.key)} at {node.object.address:#x}>"

    def whole(self, root: Piece) -> str:
        pieces, lines, printed = self._page.pieces, self._page.lines, self._printed
        write, rules = pieces.append, self._rule_of_key
        stack: list[tuple[Pieces, Node | None, int, int]] = [(iter((root,)), None, 0, 0)]
        active: set[Node] = set()
        visits = 0
        while stack:
            for piece in stack[-1][0]:
                if type(piece) is str:
                    write(piece)
                    continue
                if not isinstance(piece, Node):
                    stack.append((iter(piece), None, 0, 0))
                    break
                if piece in active:
                    write(self._cycle(piece))
                    continue
                before = printed.get(piece)
                if before is not None:
                    text = before if isinstance(before, str) else self._again(piece, before)
                    if text is not None:
                        write(text)
                        continue
                visits += 1
                if not visits % _REPORT_EVERY:
                    progress.report(visits / (visits + _HALFWAY))
                start, line = len(pieces), len(lines)
                result = (rules.get(piece.key) or self.rule(piece)).write(self, piece)
                if type(result) is str:
                    write(result)
                    continue
                active.add(piece)
                inner = (result,) if isinstance(result, Node) else result
                stack.append((iter(inner), piece, start, line))
                break
            else:
                _, node, start, line = stack.pop()
                if node is not None:
                    active.remove(node)
                    write("")  # So every node counts as work, and has an end of its own.
                    printed[node] = (start, len(pieces), line, len(lines))
        return self._page.text()

    def brief(self, root: Piece, limit: int) -> str:
        pieces = self._page.pieces
        stack: list[tuple[Pieces, Node | None]] = [(iter((root,)), None)]
        active: set[Node | None] = set()
        steps = 40 * limit + 100
        while stack and self.length <= limit and steps:
            steps -= 1
            piece = next(stack[-1][0], None)
            if piece is None:
                active.discard(stack.pop()[1])
                continue
            if isinstance(piece, Node):
                if piece in active:
                    piece = self._cycle(piece)
                elif isinstance(name := self._printed.get(piece), str):
                    piece = name
                elif len(active) > limit // 2 + 4:
                    # A chain that leans left has no text at all until its far end.
                    piece = "..."
                else:
                    active.add(piece)
                    stack.append((iter((self.rule(piece).write(self, piece),)), piece))
                    continue
            if not isinstance(piece, str):
                stack.append((iter(piece), None))
            elif piece:
                pieces.append(piece)
                self.length += len(piece)
        text = "".join(pieces)
        return text[: max(limit - 3, 0)] + "..." if stack or len(text) > limit else text
