"""A small picture to draw on, and its palette."""

from __future__ import annotations

import textwrap

from mlpeek.native.png import write_png
from mlpeek.views.plots import font

LEVELS = 100  # of the scale, on each side of zero
PAPER, INK, FAINT, NAN, POSINF, NEGINF = range(2 * LEVELS + 1, 2 * LEVELS + 7)
_OTHER_COLOURS = bytes.fromhex("ffffff 202020 d8d8d8 000000 ffe000 00c040")
# Blue through white to red, darker with the magnitude, and never as dark as NaN.
_STOPS = ((28, 76, 168), (112, 170, 222), (246, 246, 246), (240, 146, 114), (184, 24, 40))

_ZOOM = 2
CHARACTER = (font.WIDTH + 1) * _ZOOM
TEXT_HEIGHT = font.HEIGHT * _ZOOM
LINE = TEXT_HEIGHT + 6


def shade(level: int) -> int:
    return level + LEVELS


def _palette() -> bytes:
    steps = 2 * LEVELS // (len(_STOPS) - 1)
    ramp = (
        start + (end - start) * step // steps
        for low, high in zip(_STOPS, _STOPS[1:])
        for step in range(steps)
        for start, end in zip(low, high)
    )
    return bytes([*ramp, *_STOPS[-1]]) + _OTHER_COLOURS


class Canvas:
    """It grows downwards to hold what is drawn, and cuts off what passes its sides."""

    MARGIN = 16

    def __init__(self, width: int) -> None:
        self.width = width
        self._rows: list[bytearray] = []

    def paste(self, x: int, y: int, row: bytes, height: int) -> None:
        """The same row of pixels, `height` times."""
        x, row = max(x, 0), row[max(-x, 0) : max(self.width - x, 0)]
        while len(self._rows) < y + height + self.MARGIN:
            self._rows.append(bytearray([PAPER]) * self.width)
        for line in self._rows[y : y + height]:
            line[x : x + len(row)] = row

    def fill(self, x: int, y: int, width: int, height: int, colour: int) -> None:
        self.paste(x, y, bytes([colour]) * width, height)

    def frame(self, x: int, y: int, width: int, height: int) -> None:
        """A line around a box that is yet to be filled."""
        self.fill(x - 1, y - 1, width + 2, height + 2, INK)

    def text(self, x: int, y: int, text: str, anchor: float = 0) -> int:
        """`anchor` is the share of it that lies left of x. Gives the x at which it ends."""
        x -= round(anchor * len(text) * CHARACTER)
        for character in text:
            for across, down in font.pixels_of(character):
                self.fill(x + across * _ZOOM, y + down * _ZOOM, _ZOOM, _ZOOM, INK)
            x += CHARACTER
        return x

    def paragraphs(self, y: int, texts: list[str]) -> int:
        """Gives the y below them."""
        for text in texts:
            for line in textwrap.wrap(text, (self.width - 2 * self.MARGIN) // CHARACTER):
                self.text(self.MARGIN, y, line)
                y += LINE
        return y

    def write(self, fd: int) -> None:
        write_png(fd, b"".join(self._rows), self.width, _palette())
