"""TVM's values as text."""

from __future__ import annotations

from mlpeek.runtimes.tvm.objects import Object, Unknown, Value, Word
from mlpeek.text import quoted


def is_ir(obj: Object) -> bool:
    return obj.key.startswith("ir.")


def full_text(obj: Object) -> str:
    return one_line(obj, 10**6)


def one_line(value: Value, limit: int) -> str:
    if isinstance(value, (Word, Unknown)):
        return value[-1]
    if isinstance(value, str):
        return quoted(value[:limit])
    if value is None or isinstance(value, (int, float, bytes)):
        return repr(value)
    if limit < 10:
        return "..."
    if value.kind == "sequence":
        return f"[{', '.join(one_line(v, limit // 4) for v in value.items(range(8)))}]"
    if value.kind == "mapping":
        return (
            "{"
            + ", ".join(
                f"{one_line(k, limit // 4)}: {one_line(v, limit // 4)}" for k, v in value.pairs(8)
            )
            + "}"
        )
    fields = (f"{k}={one_line(v, limit // 4)}" for k, v in value.fields().items())
    return f"{value.key}({', '.join(fields)})"
