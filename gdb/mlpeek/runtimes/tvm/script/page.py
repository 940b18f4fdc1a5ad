"""Collects pieces of text, and lays them out as lines once everything is known about them."""

from __future__ import annotations

from typing import NamedTuple

# Python's own limit. Beyond it, indentation would make the text quadratic in the depth.
_DEEPEST_INDENT = 99


class Place(NamedTuple):
    """Where a line goes. Lines of one order stay as they were written."""

    order: float
    depth: int


class Page:
    def __init__(self, indent: str, definition: str) -> None:
        self._indent = indent
        self._definition = definition  # a format, for a name and the text that it stands for
        self.pieces: list[str] = []
        self.lines: list[tuple[int, float, int]] = [(0, 0, 0)]  # first piece, order, depth
        self._lifted: dict[int, list[tuple[int, str]]] = {}
        self._labels: dict[int, str] = {}

    def lift(self, start: int, end: int, name: str) -> None:
        """Moves these pieces to a definition above their line, and leaves the name behind."""
        self._lifted.setdefault(start, []).append((end, name))

    def label(self, line: int, name: str) -> None:
        """Marks the line at which a shared statement starts."""
        self._labels[line] = f"{self._labels.get(line, '#')} {name}:"

    def text(self) -> str:
        placed = []
        ends = [start for start, _, _ in self.lines[1:]] + [len(self.pieces)]
        for number, ((start, order, depth), end) in enumerate(zip(self.lines, ends)):
            indent = self._indent * depth if depth <= _DEEPEST_INDENT else f"<depth {depth}> "
            texts = self._unfold(start, end) if self._lifted else ["".join(self.pieces[start:end])]
            if number in self._labels:
                texts.insert(0, self._labels[number])
            for text in texts:
                if text or number:
                    line = indent + text.replace("\n", f"\n{indent}") if text else ""
                    placed.append((order, line))
        placed.sort(key=lambda line: line[0])
        return "\n".join(text for _, text in placed).strip("\n")

    def _unfold(self, start: int, end: int) -> list[str]:
        """The definitions that a line needs, innermost first, and then the line."""
        texts = []
        unfinished: list[tuple[int, str, list[str]]] = [(-1, "", [])]
        for index in range(start, end):
            if index in self._lifted:
                spans = sorted(self._lifted[index], reverse=True)
                unfinished += [(stop, name, []) for stop, name in spans]
            unfinished[-1][2].append(self.pieces[index])
            while unfinished[-1][0] == index + 1:
                _, name, parts = unfinished.pop()
                texts.append(self._definition.format(name, "".join(parts)))
                unfinished[-1][2].append(name)
        return [*texts, "".join(unfinished[0][2])]
