"""Boosters and matrices, as Nodes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping

from mlpeek.errors import PeekError
from mlpeek.runtimes.xgboost.arrays import flat_tensor, tensor_over
from mlpeek.runtimes.xgboost.booster import Booster
from mlpeek.runtimes.xgboost.dmatrix import INFO, DMatrix, Page, Quantiles
from mlpeek.runtimes.xgboost.nodes import (
    child_of,
    guarded,
    map_entries,
    members,
    preview,
    table_node,
)
from mlpeek.runtimes.xgboost.trees import tree_node, tree_reader
from mlpeek.target.values import Array, Value
from mlpeek.text import bracketed, counted, escaped, number
from mlpeek.views.node import Child, Children, Display, Node, Single, child_text, sequence
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_node import array_node

_ROW_PREVIEW = 8
_NOT_PARAMETERS = tuple("reserved deprecated contain_ pad_ size_leaf major_ minor_".split())


def _parameter_structs(booster: Booster) -> Iterator[Value | None]:
    yield from (booster.learner.get(name) for name in ("tparam_", "mparam_", "ctx_"))
    if booster.gbm:
        yield from (booster.gbm.get(name) for name in ("tparam_", "tree_param_", "param_"))
        yield booster.gbm["model_"].get("param")
        yield booster.gbm.get("dparam_")


def _fitted_parameters(booster: Booster) -> Children:
    """From 3.5 on, tparam_ keeps what was asked for, and the model may have worked out others."""
    state = booster.learner.get("model_state_")
    if state and (scores := state["base_score_value_"].array().unpacked("f")):
        yield "base_score", bracketed(map(number, scores))
        for name in ("num_class", "num_target", "boost_from_average"):
            yield name, int(state[name])


def _parameters(booster: Booster) -> dict[str, Child]:
    found: dict[str, Child] = {}
    for struct in filter(None, _parameter_structs(booster)):
        is_set = struct.get("initialised_")  # Until then the members hold anything.
        if not is_set or int(is_set):
            skip = [n for n in struct.type.fields if n[-1] == "_" or n.startswith(_NOT_PARAMETERS)]
            found.update(members(struct, skip))
    found.update(_fitted_parameters(booster))
    # 1.7 keeps the trees' parameters as the user gave them.
    given = booster.gbm and booster.gbm.get("cfg_")
    for pair in given.array().values() if given else ():
        name, text = (part.text() for part in pair.pair())
        found.setdefault(escaped(name), escaped(text))
    return dict(sorted(found.items()))


def _trees_node(booster: Booster, trees: Array) -> Node:
    def load(indexes: range) -> list[Child]:
        read = tree_reader(booster.library)
        return [
            tree_node(functools.partial(read, address), lambda: booster.style)
            for address in trees.unpacked("Q", indexes)
        ]

    return sequence(counted(trees.length, "tree"), trees.length, load)


def _model_children(booster: Booster) -> Children:
    if booster.trees:
        yield "model", _trees_node(booster, booster.trees)
        for name, find in (("tree_groups", booster.groups), ("dart_weights", booster.dart_weights)):
            if array := find():
                yield name, array_node(flat_tensor(array))
    elif booster.is_linear:
        weights, groups = booster.linear_weights()
        yield "weights", array_node(tensor_over(weights, [booster.features, groups], [groups, 1]))
        start = weights.address + 4 * (weights.length - groups)
        yield "bias", array_node(flat_tensor(weights._replace(address=start, length=groups)))


def _if_any(name: str, vector: Value) -> Children:
    if vector.array().length:
        yield name, child_of(vector)


def booster_node(booster: Booster) -> Node:
    def children() -> Children:
        learner = booster.learner
        if learner["gbm_"].pointer():
            yield from (("kind", escaped(booster.kind)), ("objective", escaped(booster.objective)))
        yield from (("rounds", booster.rounds), ("features", booster.features))
        yield "trees", booster.trees.length if booster.trees else 0
        yield from _model_children(booster)
        yield from _if_any("feature_names", learner["feature_names_"])
        yield from _if_any("feature_types", learner["feature_types_"])
        parameters = _parameters(booster)
        yield "parameters", Node(lambda _: str(len(parameters)), lambda: iter(parameters.items()))
        # Configure() moves what the user has set from cfg_ into the parameters.
        for name, member in (("pending_parameters", "cfg_"), ("attributes", "attributes_")):
            if (table := learner.get(member)) and (count := table.entry_count()):
                yield name, table_node(count, functools.partial(map_entries, table))
        yield "gradients", child_of(booster.gradients)

    return Node(lambda _: booster.summary, children, lists_members=True)


def _rows_node(matrix: DMatrix, read: Callable[[int], Mapping[int, float]]) -> Node:
    def row_node(row: int) -> Node:
        present = functools.cache(lambda: read(row))

        def load(columns: range) -> list[Child]:
            found = (present().get(column, "missing") for column in columns)
            return [Single(each) if isinstance(each, float) else each for each in found]

        def text(_: Display) -> str:
            first = load(range(min(matrix.columns, _ROW_PREVIEW)))
            shown = (each if isinstance(each, str) else number(each) for each in first)  # type: ignore[arg-type]
            rest = f", {len(present())} present" * (matrix.columns > _ROW_PREVIEW)
            return f"[{preview(matrix.columns, shown, _ROW_PREVIEW)}]{rest}"

        return sequence("", matrix.columns, load)._replace(text=text)

    return sequence(counted(matrix.rows, "row"), matrix.rows, lambda rows: [*map(row_node, rows)])


def _page_children(matrix: DMatrix, page: Page) -> Children:
    yield "data", _rows_node(matrix, page.row)
    yield "values", array_node(page.member("fvalue"))
    yield "value_columns", array_node(page.member("index"))
    yield "row_starts", array_node(flat_tensor(page.starts))


def _quantile_children(matrix: DMatrix, quantiles: Quantiles) -> Children:
    def load(features: range) -> list[Child]:
        return [array_node(quantiles.cuts(feature)) for feature in features]

    text = f"{counted(quantiles.bin_count, 'cut')} over {counted(matrix.columns, 'feature')}"
    yield "cuts", sequence(text, matrix.columns, load)
    yield "bins", _rows_node(matrix, quantiles.row)


def _info_child(tensor: Callable[[], Tensor]) -> Child:
    """Empty if the matrix has none."""
    return guarded(lambda: array_node(tensor()) if tensor().elements else "")


def matrix_node(matrix: DMatrix) -> Node:
    def text(display: Display) -> str:
        labels = display.budget and _info_child(lambda: matrix.tensor("labels"))
        brief = Display(display.budget)
        return matrix.shape_text + (f", labels {child_text(labels, brief)}" if labels else "")

    def children() -> Children:
        yield from (("rows", matrix.rows), ("cols", matrix.columns), ("present", matrix.present))
        for name in INFO:
            if child := _info_child(functools.partial(matrix.tensor, name)):
                yield name, child
        yield from _if_any("feature_names", matrix.info["feature_names"])
        yield from _if_any("feature_types", matrix.info["feature_type_names"])
        page, quantiles = matrix.page(), matrix.quantiles()
        if not page and not quantiles:
            raise PeekError("its rows are not in this object: they are on disk, or on a GPU")
        yield from _page_children(matrix, page) if page else ()
        yield from _quantile_children(matrix, quantiles) if quantiles else ()

    return Node(text, children)
