"""The values that someone meets while stepping through tree growth."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from mlpeek.native.trees import Style
from mlpeek.runtimes.xgboost.arrays import GRAD_STATS, GRADIENT_PAIR, array_of, flat_tensor
from mlpeek.runtimes.xgboost.library import expect, library_of
from mlpeek.runtimes.xgboost.nodes import child_of, members, preview
from mlpeek.runtimes.xgboost.trees import TREE, tree_node, tree_reader
from mlpeek.target.values import Array, Value
from mlpeek.text import counted, number
from mlpeek.views.node import Child, Children, Display, Node, child_text
from mlpeek.views.tensor_node import array_node
from mlpeek.views.training import categories_in

_TOP_BIT = 1 << 31
_DELETED = 2**32 - 1
_LEAST_FLOAT = 2.0**-149
_MAX_CATEGORY_WORDS = 2**19  # XGBoost refuses categories from 2**24 on.
_SHOWN_CATEGORIES = 16


def _record(value: Value, text: str, covered: str) -> Node:
    """The line also has each member that `text` does not cover, such as one just added."""

    def line(_: Display) -> str:
        others = members(value, covered.split())
        return ", ".join([text, *(f"{name}={child_text(c, Display(None))}" for name, c in others)])

    return Node(line, lambda: members(value))


def _pair_text(pair: Value) -> str:
    gradient, hessian = pair["grad_", "sum_grad"], pair["hess_", "sum_hess"]
    return f"(grad={number(float(gradient))}, hess={number(float(hessian))})"


def _sums_text(sums: Value) -> str:
    """A vector leaf has a pair for each target."""
    if sums.type.template != "std::vector":
        return _pair_text(sums)
    return f"[{preview(sums.array().length, map(_pair_text, sums.array().values()), 3)}]"


def _gradient_pair(value: Value) -> Node:
    return _record(value, _pair_text(value), "grad_ hess_ sum_grad sum_hess")


def _tree_node(node: Value) -> Node:
    left, right, split = int(node["cleft_"]), int(node["cright_"]), int(node["sindex_"])
    value = float(node["info_"]["split_cond"])
    if split == _DELETED:
        text = "deleted"
    elif left == -1:
        text = f"leaf={number(value)}"
    else:
        # The categories are in the tree. The node has a placeholder for a threshold.
        is_categorical = math.isnan(value) or value == _LEAST_FLOAT
        test = ":categories" if is_categorical else f"<{number(value)}"
        yes, no = (right, left) if is_categorical else (left, right)
        missing = left if split & _TOP_BIT else right
        text = f"[f{split % _TOP_BIT}{test}] yes={yes},no={no},missing={missing}"
    return _record(node, text, "parent_ cleft_ cright_ sindex_ info_")


def _split_entry(entry: Value) -> Node:
    split, gain = int(entry["sindex"]), float(entry["loss_chg"])
    threshold = float(entry["split_value"])
    test = f"<{number(threshold)}"
    if int(entry["is_cat"]):
        words = entry["cat_bits"].array()
        expect(words.length <= _MAX_CATEGORY_WORDS, "its categories are corrupt")
        chosen = categories_in(words.unpacked("I"))
        test = f":{{{preview(len(chosen), map(str, chosen), _SHOWN_CATEGORIES)}}} go right"
    text = (
        f"f{split % _TOP_BIT}{test}, missing {'left' if split & _TOP_BIT else 'right'},"
        f" gain={number(gain)},"
        f" left {_sums_text(entry['left_sum'])}, right {_sums_text(entry['right_sum'])}"
    )
    covered = "loss_chg sindex split_value cat_bits is_cat left_sum right_sum"
    return _record(entry, text if split or gain or threshold else "no split yet", covered)


def _expand_entry(entry: Value) -> Node:
    split = child_text(child_of(entry["split"]), Display(None))
    text = f"node {int(entry['nid'])}, depth {int(entry['depth'])}: {split}"
    return _record(entry, text, "nid depth split")


def _tree(value: Value) -> Node:
    read = tree_reader(library_of(value.context.target, value.address))
    return tree_node(lambda: read(value.address), lambda: Style([], with_stats=True))


def _bins(array: Array, start: int, count: int) -> Node:
    expect(start + count <= array.length, "a histogram lies outside its storage")
    address = array.address + start * array.item.size
    return array_node(flat_tensor(array._replace(address=address, length=count)))


def _histograms(bins: int, each: Callable[[], Iterator[tuple[int, Node]]]) -> Node:
    def children() -> Children:
        return ((f"node{node}", histogram) for node, histogram in each())

    return Node(lambda _: f"histograms of {counted(bins, 'bin')}, by node", children)


def _bounded_histograms(value: Value) -> Node:
    bins = int(value["n_total_bins_"])

    def each() -> Iterator[tuple[int, Node]]:
        storage = value["data_"]
        is_boxed = storage.type.template == "std::unique_ptr"
        expect(vector := storage.pointee() if is_boxed else storage, "it has no storage")
        assert vector
        for node, start in value["node_map_"].entries():
            yield int(node), _bins(array_of(vector), int(start), bins)

    return _histograms(bins, each)


def _plain_histograms(value: Value) -> Node:
    """1.7 can put them all in the first vector."""
    bins, is_joined = int(value["nbins_"]), value.get("contiguous_allocation_")

    def each() -> Iterator[tuple[int, Node]]:
        vectors = value["data_"].array()
        for node, slot in enumerate(value["row_ptr_"].array().unpacked("Q")):
            if slot != _DELETED:
                index, start = (0, slot * bins) if is_joined and int(is_joined) else (slot, 0)
                if (storage := vectors.at(index).array()).length:
                    yield node, _bins(storage, start, bins)

    return _histograms(bins, each)


INTERNALS: dict[str, Callable[[Value], Child]] = {
    TREE: _tree,
    "xgboost::RegTree::Node": _tree_node,
    GRADIENT_PAIR: _gradient_pair,
    GRAD_STATS: _gradient_pair,
    "xgboost::tree::SplitEntryContainer": _split_entry,
    "xgboost::tree::CPUExpandEntry": _expand_entry,
    "xgboost::tree::MultiExpandEntry": _expand_entry,
    "xgboost::tree::BoundedHistCollection": _bounded_histograms,
    "xgboost::common::HistCollection": _plain_histograms,
}
