"""xgboost::Json. Its kinds have been renumbered, so each value goes by its RTTI."""

from __future__ import annotations

import json
from collections.abc import Iterator

from mlpeek.errors import PeekError
from mlpeek.runtimes.xgboost.arrays import flat_tensor
from mlpeek.runtimes.xgboost.library import class_at
from mlpeek.target.types import number_type
from mlpeek.target.values import Array, Value
from mlpeek.text import escaped, number, quoted
from mlpeek.views.node import Child, Children, Display, Node, Single, sequence
from mlpeek.views.tensor_node import array_node

JSON = "xgboost::Json"
_LINE, _IN_BACKTRACE, _LONGEST = 200, 40, 1 << 20
_MAX_DEPTH = 64
_TYPED = "xgboost::JsonTypedArray<"
# By the letter that stands for each in a mangled name.
_ITEMS = {
    **{letter: ("float", size) for letter, size in zip("fd", (4, 8))},
    **{letter: ("signed", size) for letter, size in zip("asil", (1, 2, 4, 8))},
    **{letter: ("unsigned", size) for letter, size in zip("htjm", (1, 2, 4, 8))},
}


def _content(json_: Value) -> tuple[str, Value]:
    """The kind, and the member that holds the value."""
    context, address = json_.context, json_["ptr_"]["ptr_"].pointer()
    class_name = class_at(context.target, address)
    if not class_name.startswith("xgboost::Json"):
        raise PeekError("it was moved from or freed, or is not yet constructed")
    if class_name == "xgboost::JsonNull":
        return "Null", json_
    is_typed = class_name.startswith(_TYPED)
    held = Value(context, context.find("xgboost::JsonArray" if is_typed else class_name), address)
    kind = class_name[len(_TYPED)] if is_typed else class_name.removeprefix("xgboost::Json")
    return kind, held["str_", "vec_", "object_", "number_", "integer_", "boolean_"]


def _numbers(kind: str, vector: Value) -> Array:
    if kind not in _ITEMS:
        raise PeekError("it is an array of an unknown type")
    return vector.array(number_type(*_ITEMS[kind]))


def _scalar(kind: str, content: Value) -> Child:
    if kind == "String":
        return quoted(content.text())
    if kind in ("Boolean", "Null"):
        return json.dumps(bool(int(content)) if kind == "Boolean" else None)
    return Single(content) if kind == "Number" else int(content)


def _pieces(json_: Value, depth: int) -> Iterator[str]:
    kind, content = _content(json_)
    if depth > _MAX_DEPTH:
        yield "..."
    elif kind == "Object":
        yield "{"
        for index, (key, item) in enumerate(content.entries()):
            yield f"{', ' * bool(index)}{quoted(key.text())}: "
            yield from _pieces(item, depth + 1)
        yield "}"
    elif kind == "Array":
        yield "["
        for index, item in enumerate(content.array().values()):
            yield ", " * bool(index)
            yield from _pieces(item, depth + 1)
        yield "]"
    elif len(kind) == 1:
        yield flat_tensor(_numbers(kind, content)).type_text
    else:
        scalar = _scalar(kind, content)
        yield number(scalar) if isinstance(scalar, (int, float)) else str(scalar)


def _line(json_: Value, display: Display) -> str:
    limit = min(display.max_values or _LINE, _LONGEST) if display.budget else _IN_BACKTRACE
    pieces, length = [], 0
    for piece in _pieces(json_, 0):
        pieces.append(piece)
        if (length := length + len(piece)) > limit:
            return "".join(pieces)[:limit] + "..."
    return "".join(pieces)


def json_child(json_: Value) -> Child:
    kind, content = _content(json_)

    def entries() -> Children:
        return ((escaped(key.text()), json_child(item)) for key, item in content.entries())

    if kind == "Object":
        return Node(lambda display: _line(json_, display), entries)
    if kind == "Array":
        items = content.array()
        node = sequence(
            "", items.length, lambda indexes: [json_child(items.at(i)) for i in indexes]
        )
        return node._replace(text=lambda display: _line(json_, display))
    if len(kind) == 1:
        return array_node(flat_tensor(_numbers(kind, content)))
    return _scalar(kind, content)
