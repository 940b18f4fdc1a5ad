"""PNG files."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_uint32

from mlpeek.native.library import call


class _Image(ctypes.Structure):
    _fields_ = (
        ("pixels", c_char_p),
        ("palette", c_char_p),
        *((name, c_uint32) for name in ("colours", "width", "height")),
    )


def write_png(fd: int, pixels: bytes, width: int, palette: bytes) -> None:
    """Each pixel is the index of three bytes of the palette."""
    image = _Image(pixels, palette, len(palette) // 3, width, len(pixels) // width)
    call("image_write_png", ctypes.byref(image), fd, invalid="libpng refused the picture")
