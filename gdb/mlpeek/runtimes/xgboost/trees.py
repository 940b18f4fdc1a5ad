"""A RegTree: where its arrays are, and how it shows."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable

from mlpeek.errors import PeekError
from mlpeek.native.trees import Column, Plan, Style, Tree
from mlpeek.runtimes.xgboost.arrays import HOST_DEVICE_VECTOR
from mlpeek.runtimes.xgboost.library import HOST_VECTOR, Library, class_at, expect
from mlpeek.target.protocol import Target, per_target
from mlpeek.target.provenance import heap_reader
from mlpeek.target.types import Type
from mlpeek.text import counted, quoted
from mlpeek.views.node import Children, Display, Node

TREE = "xgboost::RegTree"

# For each column, the vector that holds it and the path to it within an item.
_SHARED = {
    "is_categorical": "split_types_",
    "categories_at": "split_categories_segments_.beg",
    "category_words": "split_categories_segments_.size",
    "words": "split_categories_",
}
_SCALAR = {
    "left": "nodes_.cleft_",
    "right": "nodes_.cright_",
    "parent": "nodes_.parent_",
    "feature": "nodes_.sindex_",
    "threshold": "nodes_.info_.split_cond",
    "gain": "stats_.loss_chg",
    "cover": "stats_.sum_hess",
    "weight": "stats_.base_weight",
    "leaf": "nodes_.info_.leaf_value",
}
_VECTOR = {
    "left": "left_",
    "right": "right_",
    "parent": "parent_",
    "feature": "split_index_",
    "default_left": "default_left_",
    "threshold": "split_conds_",
    "weight": "weights_",
    "leaf": "weights_",
}
_VECTOR_SINCE_3_2 = {"gain": "loss_chg_", "cover": "sum_hess_", "leaf": "leaf_weights_"}
_SIZES = {"default_left": 1, "is_categorical": 1, "categories_at": 8, "category_words": 8}


def _within(type_: Type, *names: str) -> tuple[Type, int]:
    offset = 0
    for name in names:
        expect(name in type_.fields, f"{type_.template} has no member {quoted(name)}")
        type_, offset = type_.fields[name].type, offset + type_.fields[name].offset
    return type_, offset


def _columns(
    library: Library, owner: Type, paths: dict[str, str], *before: int
) -> dict[str, Column]:
    columns = {}
    for name, path in paths.items():
        vector_name, *members = path.split(".")
        vector, offset = _within(owner, vector_name)
        steps, stale_at = (*before, offset), 0
        if vector.template == HOST_DEVICE_VECTOR:
            storage = library.context.find(HOST_VECTOR).fields
            steps = (*before, offset + _within(vector, "impl_")[1], storage["data_h_"].offset)
            stale_at = storage["gpu_access_"].offset if "gpu_access_" in storage else 0
        item = vector.arguments()[0]
        member, offset = _within(item, *members)
        expect(member.size == _SIZES.get(name, 4), f"the type of {path} is not the usual one")
        columns[name] = Column(steps, stale_at, item.size, offset)
    return columns


@per_target
def _plan(_: Target, library: Library, is_vector: bool) -> Plan:
    tree = library.context.find(TREE)
    parameters = "param_" if "param_" in tree.fields else "param"
    counts = ("num_nodes", "num_deleted", "num_feature", "size_leaf_vector")
    plan = Plan(*(_within(tree, parameters, name)[1] for name in counts))
    plan.set_columns(_columns(library, tree, _SHARED if is_vector else _SHARED | _SCALAR))
    if is_vector:
        inner = library.context.find("xgboost::MultiTargetTree")
        plan.leaves_by_right = "leaf_weights_" in inner.fields
        paths = _VECTOR | _VECTOR_SINCE_3_2 if plan.leaves_by_right else _VECTOR
        plan.set_columns(_columns(library, inner, paths, tree.fields["p_mt_tree_"].offset))
    return plan


def tree_reader(library: Library) -> Callable[[int], Tree]:
    """What it works out once serves every tree of a forest."""
    target, type_ = library.target, library.context.find(TREE)
    reader, vector_part = heap_reader(target), type_.fields.get("p_mt_tree_")
    head = struct.Struct(f"<Q{vector_part.offset - 8}xQ" if vector_part else "<Q")
    vtables: set[int] = set()

    def read(address: int) -> Tree:
        vtable, *inner = head.unpack(target.read(address, head.size))
        if vtable not in vtables and class_at(target, address) != TREE:
            raise PeekError(f"there is no live RegTree at {address:#x}")
        vtables.add(vtable)
        return Tree(reader, _plan(target, library, any(inner)), address)

    return read


def tree_node(read: Callable[[], Tree], style: Callable[[], Style]) -> Node:
    tree = functools.cache(read)

    def branch(number: int) -> Node:
        left, right = tree().nodes[number].left, tree().nodes[number].right
        sides = (("left", left), ("right", right))
        return Node(
            lambda _: tree().text(style(), only_node=number),
            None if left < 0 else lambda: ((side, branch(child)) for side, child in sides),
        )

    def text(display: Display) -> str:
        leaves = tree().leaf_count
        count = 2 * leaves - 1
        line = f"RegTree, {counted(count, 'node')}, {leaves} {'leaf' if leaves == 1 else 'leaves'}"
        line += f", depth {tree().depth}" + f" x {tree().width} targets" * (tree().width > 1)
        if count > (display.max_values or 0):
            return line
        return line + "".join(f"\n  {row}" for row in tree().text(style()).splitlines())

    def children() -> Children:
        yield "root", branch(0)

    return Node(text, children, lists_members=True)
