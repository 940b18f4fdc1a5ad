"""Decides which nodes of a dataflow graph become temporaries, and in which block.

A temporary goes in the innermost block that holds all its uses. So it is in scope wherever it is
used, and so are the variables that it uses.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlpeek import progress
from mlpeek.runtimes.tvm.script.nodes import SEQUENCE, Node

Block = tuple[Node, str]  # a node and the field that holds the block's result
Plan = dict[Block, list[Node]]

TOP = "top"
# How a node uses a child, unless as the result of a block: by name, or in place if nothing else
# uses it. An attribute names even a constant, which the parser would take for a plain number.
_OPERAND, _IN_PLACE, _ATTRIBUTE = "operand", "in place", "attribute"
_USES = {
    "relay.Call": (("op", _OPERAND), ("args", _OPERAND)),
    "relay.Function": (("body", "body"),),
    "relay.Let": (("value", _IN_PLACE), ("body", "body")),
    "relay.If": (
        ("cond", _OPERAND),
        ("true_branch", "true_branch"),
        ("false_branch", "false_branch"),
    ),
    "relay.Match": (("data", _OPERAND), ("clauses", _IN_PLACE)),
    "relay.Clause": (("rhs", "rhs"),),
    "relay.Tuple": (("fields", _OPERAND),),
    "relay.TupleGetItem": (("tuple_value", _OPERAND),),
    "relay.RefCreate": (("value", _OPERAND),),
    "relay.RefRead": (("ref", _OPERAND),),
    "relay.RefWrite": (("ref", _OPERAND), ("value", _OPERAND)),
    "relay.Constant": (),
}
_REPORT_EVERY = 4096


class _Scope:
    """`jump` leads to an ancestor, at distances that make any of them a few steps away."""

    __slots__ = ("block", "depth", "jump", "parent")

    def __init__(self, block: Block, parent: _Scope | None) -> None:
        self.block = block
        self.parent: _Scope = parent or self
        self.jump: _Scope = self.parent
        self.depth: int = parent.depth + 1 if parent else 0
        far = self.parent.jump
        if parent and parent.depth - far.depth == far.depth - far.jump.depth:
            self.jump = far.jump

    def shared_with(self, other: _Scope) -> _Scope:
        deep, shallow = (self, other) if self.depth > other.depth else (other, self)
        while deep.depth > shallow.depth:
            deep = deep.jump if deep.jump.depth >= shallow.depth else deep.parent
        while deep is not shallow:
            if deep.jump is shallow.jump:
                deep, shallow = deep.parent, shallow.parent
            else:
                deep, shallow = deep.jump, shallow.jump
        return deep


def _is_compound(node: Node) -> bool:
    if node.kind in _USES:
        return node.kind != "relay.Constant"
    # Passes have expressions of their own, which live only while they run.
    return bool(node.fields) and "relay.TempExpr" in node.object.lineage


def _uses(node: Node) -> Iterator[tuple[Node, str]]:
    uses = _USES.get(node.kind)
    for field, use in [(name, _OPERAND) for name in node.fields] if uses is None else uses:
        child = node[field]
        for each in child.items() if child.kind == SEQUENCE else (child,):
            yield each, use
    if node.kind == "relay.Call":
        attrs = node["attrs"]
        for name, value in attrs.fields.items():
            if getattr(value, "key", None) in _USES:
                yield attrs[name], _ATTRIBUTE


def _walk(root: Node, seen: set[Node], most: int | None) -> dict[Node, list[tuple[Node, str]]]:
    """Each node with its uses of others, children first. Empty if there are too many."""
    finished: dict[Node, list[tuple[Node, str]]] = {}
    stack: list[tuple[Node, Iterator[tuple[Node, str]], list[tuple[Node, str]]]]
    stack = [(root, _uses(root), [])]
    seen.add(root)
    steps = 0
    while stack:
        for child, use in stack[-1][1]:
            steps += 1
            if most is not None and steps > most:
                return {}
            if most is None and not steps % _REPORT_EVERY:
                progress.report(0)
            if use == _ATTRIBUTE or _is_compound(child):
                stack[-1][2].append((child, use))
                if child not in seen:
                    seen.add(child)
                    stack.append((child, _uses(child), []))
                    break
        else:
            node, _, uses = stack.pop()
            # A child that is not finished by now closes a cycle, or belongs to an earlier plan.
            finished[node] = [use for use in uses if use[0] in finished]
    return finished


def plan(root: Node, seen: set[Node], most: int | None) -> Plan:
    """Leaves out the nodes in `seen`, and adds to it. It gives up after `most` children."""
    if root in seen or not _is_compound(root):
        return {}
    graph = _walk(root, seen, most)
    scopes = {root: _Scope((root, TOP), None)}
    named = set()
    for node, uses in reversed(graph.items()):
        for child, use in uses:
            scope = scopes[node]
            if use in (_OPERAND, _ATTRIBUTE):
                named.add(child)
            elif use != _IN_PLACE:
                scope = _Scope((node, use), scope)
            if child in scopes:
                named.add(child)
                scope = scope.shared_with(scopes[child])
            scopes[child] = scope
    blocks: Plan = {}
    for node in graph:
        if node in named and node.kind != "relay.Clause":
            blocks.setdefault(scopes[node].block, []).append(node)
    return blocks
