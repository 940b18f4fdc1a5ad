"""Names, numbers and lists as users read them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from mlpeek import settings


def quoted(name: str) -> str:
    """Text from the target as plain ASCII, so that it cannot act on a terminal."""
    return json.dumps(name).replace("\x7f", "\\u007f")


def escaped(name: str) -> str:
    return quoted(name)[1:-1]


def printable(name: str) -> str:
    """Like escaped(), but letters outside ASCII stay, as they do in XGBoost's dumps."""
    return "".join(
        each if each.isprintable() and not each.isascii() else escaped(each) for each in name
    )


def graphviz_text(line: str) -> str:
    """For a quoted label, in which Graphviz would act on backslashes and entities."""
    return line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.{settings.current[settings.PRECISION]}g}"


def distinct_numbers(values: Sequence[float]) -> list[str]:
    """With more digits than `precision`, if it takes more to tell them apart."""
    texts, digits = [number(value) for value in values], settings.current[settings.PRECISION]
    while len(set(texts)) < len(set(values)) and digits < 17:
        digits += 1
        texts = [f"{value:.{digits}g}" for value in values]
    return texts


def bracketed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Left-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
