"""TVM's values in `print`, in a variables view and in `ml object`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlpeek.runtimes.tvm.objects import Heap, Object, Unknown, Value
from mlpeek.runtimes.tvm.script import one_line
from mlpeek.target.protocol import Target
from mlpeek.text import escaped
from mlpeek.views.node import Child, Children, Display, Node, sequence
from mlpeek.views.tensor_node import array_node, tensor_text

_LINE, _IN_BACKTRACE = 200, 48  # characters
_LONGEST_LINE = 10_000  # Shared IR has no end worth waiting for.


def _limit(value: Value, display: Display) -> int:
    """`print elements` cuts a string, and lengthens any other line."""
    if not display.budget:
        return _IN_BACKTRACE
    wanted = display.max_values or _LINE
    return wanted if isinstance(value, (str, bytes)) else min(max(wanted, _LINE), _LONGEST_LINE)


def _text(value: Value, display: Display) -> str:
    limit = _limit(value, display)
    if isinstance(value, Unknown):
        return f"<{value.reason}>"
    if not isinstance(value, Object) or value.kind == "record":
        return one_line(value, limit)
    if value.kind == "tensor":
        return tensor_text(value.tensor(), display)
    if value.kind == "function":
        name = value.fields()["name"] if display.budget else None
        return f"Function {one_line(name, limit)}" if name else "Function"
    if value.kind == "error":
        text = escaped("{kind}: {message}".format_map(value.fields()))
        return text if len(text) <= limit else f"{text[:limit]}..."
    inside = one_line(value, limit)[1:]
    inside = f"{inside[:-1]}}}" if inside.endswith("]") and not inside.endswith("...") else inside
    return f"{value.key.rpartition('.')[2]} of {value.length()} = {{{inside}"


def child_for(value: Value) -> Child:
    if isinstance(value, Object):
        return _object_node(type(value.heap), value.heap.target, value.address)
    if isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    return _text(value, Display(None)) if isinstance(value, Unknown) else one_line(value, 4 * _LINE)


def _entries(mapping: Object, indexes: range) -> Sequence[Child]:
    def entry(key: Value, value: Value) -> Node:
        return Node(
            lambda _: f"{one_line(key, _IN_BACKTRACE)}: {one_line(value, _LINE)}",
            lambda: iter([("key", child_for(key)), ("value", child_for(value))]),
        )

    return [entry(*pair) for pair in mapping.pairs(indexes.stop)[indexes.start :]]


def _children(found: Object) -> Children:
    if found.kind == "record" or found.kind in ("function", "error"):
        fields: dict[str, Child] = {
            name: child_for(value) for name, value in found.fields().items()
        }
        yield from {**fields, **found.described_members()}.items()
        return
    if found.kind == "tensor":
        node = array_node(found.tensor())
    elif found.kind == "mapping":
        node = sequence("", found.length(), lambda indexes: _entries(found, indexes))
    else:
        node = sequence(
            "", found.length(), lambda part: [child_for(item) for item in found.items(part)]
        )
    yield from node.children() if node.children else ()


def value_node(read: Callable[[], Value]) -> Node:
    """The value is read anew each time, since a view may keep the node while the program runs."""

    def children() -> Children:
        if isinstance(value := read(), Object):
            yield from _children(value)

    is_object = isinstance(read(), Object)
    return Node(lambda display: _text(read(), display), children if is_object else None)


def _object_node(heap: type[Heap], target: Target, address: int) -> Node:
    return value_node(lambda: heap(target).reference(address))
