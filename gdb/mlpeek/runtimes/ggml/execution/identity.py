"""What a node can be known by in another run, where it may have another index."""

from __future__ import annotations

import re
from collections import Counter

from mlpeek.runtimes.ggml.execution.plan import Plan, inputs_of
from mlpeek.runtimes.ggml.header import Header

# ggml numbers what the program left unnamed, and the scheduler wraps the name of a copy.
_AUTOMATIC = re.compile(r"(node|leaf)_\d+|^[^#]+#|#\d+$")


def own_name(header: Header) -> str:
    return _AUTOMATIC.sub("", header.label)


def _identity(plan: Plan, node: Header) -> str:
    if name := own_name(node):
        return f"{name} = {node.function}"
    inputs = (plan.viewed(address) for _, address in inputs_of(node))
    return f"{node.function}({', '.join(own_name(each) or each.op_name for each in inputs)})"


def identities(plan: Plan) -> list[tuple[str, int]]:
    """For each node, and how many before it have the same. Fusion changes neither."""
    seen: Counter[str] = Counter()
    found = []
    for node in plan.nodes:
        identity = _identity(plan, node)
        found.append((identity, seen[identity]))
        seen[identity] += 1
    return found
