"""Hooks on training: each split as it is made, and each round's gradients.

The functions that make a split have had seven signatures, and `this` is all that they share. So a
hook notes the tree's size as one begins, and reads the new nodes from the tree when it returns.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.native.tensor import Elements
from mlpeek.native.trees import Tree
from mlpeek.runtimes.xgboost.arrays import tensor_of
from mlpeek.runtimes.xgboost.booster import (
    BOOSTER,
    TREE_MODELS,
    Booster,
    owner_of,
    rounds_of,
    targets_of,
    trees_of,
)
from mlpeek.runtimes.xgboost.dmatrix import DMatrix
from mlpeek.runtimes.xgboost.handles import MATRIX, checked_address
from mlpeek.runtimes.xgboost.library import class_at, library_of
from mlpeek.runtimes.xgboost.trees import TREE, tree_reader
from mlpeek.target.hooks import Handler, Hit, Hooks
from mlpeek.target.memory import words
from mlpeek.target.protocol import Target
from mlpeek.target.values import Value
from mlpeek.views.training import Gradients, Split, categories_in

_EXPANDERS = tuple(f"{TREE}::{name}" for name in ("ExpandNode", "ExpandCategorical", "Expand"))
_MAX_SLOTS = 512
_MAX_PARALLEL_TREES = 2**16
_BOOSTERS = ("xgboost::gbm::GBTree::DoBoost", "xgboost::gbm::GBLinear::DoBoost")


class _Batch(NamedTuple):
    """The trees that one thread is growing for one group."""

    first: int | None  # the number that the first will have in the model
    # One is the address of the std::vector that owns them: argument 4 in 1.7, and later 5.
    vectors: tuple[int, ...]  # empty for a single tree
    learner: int | None  # its address


def _this(hit: Hit) -> Value:
    target, address = hit.target(), hit.argument(0)
    return library_of(target, address).value(class_at(target, address), address)


def _gbm_on_stack(hit: Hit) -> Value | None:
    """BoostNewTrees keeps `this` in a preserved register or in its frame."""
    target, frames = hit.target(), hit.frames()
    for frame, caller in zip(frames, frames[1:]):
        if "BoostNewTrees" in frame.function:
            slots = words(target, frame.sp, min(max(caller.sp - frame.sp, 0) // 8, _MAX_SLOTS))
            for address in (*frame.registers, *slots):
                if (name := class_at(target, address)) in TREE_MODELS:
                    return library_of(target, address).value(name, address)
    return None


def _batch_in_progress(hit: Hit, tree: Tree) -> _Batch:
    """For hooks that came late. Which of several groups is growing cannot be told."""
    if not (gbm := _gbm_on_stack(hit)):
        return _Batch(None, (), None)
    is_only = (
        targets_of(gbm) == tree.width and int(gbm["model_"]["param"]["num_parallel_tree"]) == 1
    )
    first = trees_of(gbm["model_"]).length if is_only else None
    return _Batch(first, (), owner_of(gbm))


def _number(target: Target, batch: _Batch, address: int) -> int | None:
    if batch.first is None or not batch.vectors:
        return batch.first
    for vector in batch.vectors:
        with suppress(PeekError, ValueError):
            start, end = words(target, vector, 2)
            count = min(max(end - start, 0) // 8, _MAX_PARALLEL_TREES)
            return batch.first + words(target, start, count).index(address)
    return None


def _split(tree: Tree, number: int | None, at: int, booster: Booster | None) -> Split:
    node = tree.nodes[at]
    children = (tree.nodes[node.left], tree.nodes[node.right])
    left, right = (child.weights[: tree.weight_width] for child in children)
    return Split(
        tree=number,
        node=at,
        feature=node.feature,
        name=booster.feature_name(node.feature) if booster else f"f{node.feature}",
        threshold=None if node.is_categorical else node.threshold,
        categories=categories_in(node.categories[: node.category_words])
        if node.is_categorical
        else None,
        left=node.left,
        right=node.right,
        missing=node.left if node.default_left else node.right,
        gain=node.gain if tree.has_stats else None,
        left_weight=left,
        right_weight=right,
    )


def split_hooks(hooks: Hooks, on_splits: Callable[[Sequence[Split]], bool]) -> dict[str, Handler]:
    """Make them anew each time that they are armed, since what they remember goes stale."""
    batches: dict[int, _Batch] = {}  # by thread
    expanding: set[int] = set()

    def batch_begins(hit: Hit) -> bool:
        gbm = _this(hit)
        group, size = hit.argument(3) % 2**32, int(gbm["model_"]["param"]["num_parallel_tree"])
        first = trees_of(gbm["model_"]).length + group * size
        batches[hit.thread_id()] = _Batch(first, (hit.argument(5), hit.argument(4)), owner_of(gbm))
        expanding.discard(hit.thread_id())
        return False

    def has_expanded(address: int, before: int, hit: Hit) -> bool:
        expanding.discard(hit.thread_id())
        target = hit.target()
        tree = tree_reader(library_of(target, address))(address)
        batch = batches.get(hit.thread_id())
        if not batch or (number := _number(target, batch, address)) is None:
            batch = _batch_in_progress(hit, tree)
            number = batch.first
        booster = Booster(target, batch.learner) if batch.learner else None
        parents = dict.fromkeys(tree.nodes[at].parent for at in range(before, tree.node_count))
        return on_splits([_split(tree, number, at, booster) for at in parents])

    def expands(hit: Hit) -> bool:
        if hit.thread_id() not in expanding:  # One of these functions may call another.
            tree = _this(hit)
            before = int(tree["param_", "param"]["num_nodes"])
            expanding.add(hit.thread_id())
            hooks.at_return(
                hit.return_point(), functools.partial(has_expanded, tree.address, before)
            )
        return False

    return {
        "xgboost::gbm::GBTree::BoostNewTrees": batch_begins,
        **dict.fromkeys(_EXPANDERS, expands),
    }


def _row_facts(target: Target, handle: int, row: int) -> dict[str, Sequence[float]]:
    """What went into one row's gradient."""
    facts: dict[str, Sequence[float]] = {}
    with suppress(PeekError):
        matrix = DMatrix(target, checked_address(target, handle, MATRIX))
        for name in ("labels", "weights", "base_margin"):
            tensor = matrix.tensor(name)
            if tensor.elements and tensor.shape[0] == matrix.rows:
                facts[name] = tensor.sliced([row]).read(Elements.values)
    return facts


def _gradients(hit: Hit) -> Gradients:
    """The argument has the type of the learner's own gradients, whatever that is called today."""
    target, gbm = hit.target(), _this(hit)
    own = gbm.context.find(BOOSTER).fields["gpair_"].type
    given = Value(gbm.context, own, hit.argument(2))
    tensor = tensor_of(given.get("gpair") or given)
    # An objective that chooses splits by a reduced gradient gives the whole one too.
    if for_leaves := given.get("value_gpair"):
        whole = tensor_of(for_leaves)
        tensor = whole if whole.elements and not whole.read(Elements.is_finite) else tensor
    return Gradients(
        rounds_of(gbm["model_"]),
        targets_of(gbm),
        tensor,
        functools.partial(_row_facts, target, hit.argument(1)),
    )


def gradient_hooks(on_round: Callable[[Callable[[], Gradients]], bool]) -> dict[str, Handler]:
    return dict.fromkeys(_BOOSTERS, lambda hit: on_round(lambda: _gradients(hit)))
