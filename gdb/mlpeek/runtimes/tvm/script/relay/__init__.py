"""Relay's own text format, as further rules for the printer of TVMScript."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.nodes import MAPPING, SEQUENCE, Node
from mlpeek.runtimes.tvm.script.relay import constants, expressions, modules, types, values
from mlpeek.runtimes.tvm.script.relay.modules import document
from mlpeek.runtimes.tvm.script.relay.printer import RelayPrinter

__all__ = ["IR_RULES", "RULES", "RelayPrinter", "document", "is_relay"]

IR_RULES = {**constants.RULES, **expressions.RULES, **modules.RULES, **types.RULES}
RULES = {**values.RULES, **IR_RULES}

# Later releases have these under `ir.`, and no Relay.
_WITHOUT_PREFIX = frozenset(
    """Op FuncType GlobalTypeVar IncompleteType TupleType TypeCall TypeRelation TypeVar
    VirtualDevice""".split()
)
_SAMPLE = 4  # elements of a container, and levels of containers


def _has_relay_key(node: Node) -> bool:
    return node.key.startswith(("relay.", "qnn.")) or node.key in _WITHOUT_PREFIX


def is_relay(node: Node, limit: int | None) -> bool:
    """A container goes by its first elements, and a module by whether it holds any Relay."""
    if node.key == "IRModule":
        functions = (function for _, function in node["functions"].pairs(limit))
        return not node["type_definitions"].is_empty or any(map(_has_relay_key, functions))
    level = [node]
    for _ in range(_SAMPLE):
        if any(map(_has_relay_key, level)):
            return True
        inner = [item for each in level if each.kind == SEQUENCE for item in each.head(_SAMPLE)]
        for each in level:
            if each.kind == MAPPING:
                inner += (side for pair in each.pairs(_SAMPLE) for side in pair)
        level = inner[: 2 * _SAMPLE]
    return False
