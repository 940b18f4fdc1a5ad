"""What a BoosterHandle points to, checked against its invariants."""

from __future__ import annotations

import array
import functools
from collections.abc import Callable, Iterator
from contextlib import suppress

from mlpeek.errors import DeviceError, PeekError
from mlpeek.native.trees import Feature, Style
from mlpeek.runtimes.xgboost.arrays import array_of, strings
from mlpeek.runtimes.xgboost.library import class_at, expect, library_of
from mlpeek.runtimes.xgboost.trees import tree_reader
from mlpeek.target.protocol import Target
from mlpeek.target.values import Array, Value
from mlpeek.text import counted, escaped, printable
from mlpeek.views.forest import Forest

BOOSTER = "xgboost::LearnerImpl"
_LINEAR = "xgboost::gbm::GBLinear"
TREE_MODELS = ("xgboost::gbm::GBTree", "xgboost::gbm::Dart")
_STATE = ("learner_model_param_", "model_state_")
_STATE_POINTER = ("learner_model_param", "learner_model_state")
_CHUNK = 1 << 20


def trees_of(model: Value) -> Array:
    trees = model["trees"].array()
    expect(int(model["param"]["num_trees"]) == trees.length, "its counts of trees differ")
    return trees


def owner_of(gbm: Value) -> int:
    """The address of the learner, of which a GBTree knows only a member."""
    fields = gbm.context.find(BOOSTER).fields
    offset = next(fields[name].offset for name in _STATE if name in fields)
    return gbm["model_"][_STATE_POINTER].pointer() - offset


def targets_of(gbm: Value) -> int:
    state = gbm["model_"][_STATE_POINTER].pointee()
    return max(int(state["num_output_group"]) if state else 1, 1)


def rounds_of(model: Value) -> int:
    """Of a GBTreeModel or a GBLinearModel."""
    if rounds := model.get("num_boosted_rounds"):
        return int(rounds)
    if starts := model.get("iteration_indptr"):
        return max(starts.array().length - 1, 0)
    # A loaded model has not yet worked out its groups, but each tree names its own.
    groups = max(model["tree_info"].array().unpacked("i"), default=0) + 1
    return trees_of(model).length // max(groups * int(model["param"]["num_parallel_tree"]), 1)


class Booster:
    def __init__(self, target: Target, address: int) -> None:
        self.library = library_of(target, address)
        self.gbm: Value | None = None  # XGBoost makes it only when it is first needed.
        self.model: Value | None = None
        with self.library.checking(BOOSTER):
            self.learner = self.library.value(BOOSTER, address)
            self._check_learner()
            if gbm := self.learner["gbm_"].pointer():
                self._take_model(gbm)
            self.rounds = rounds_of(self.model) if self.model else 0
            self.trees = trees_of(self.model) if self.model and not self.is_linear else None

    def _check_learner(self) -> None:
        learner = self.learner
        expect(learner["monitor_"]["label_"].text() == "Learner", "its members are not in place")
        self.kind = learner["tparam_"]["booster"].text()
        self.objective = learner["tparam_"]["objective"].text()
        self.features = int(learner[("mparam_", *_STATE)]["num_feature"])
        for name in ("feature_names_", "feature_types_", "metric_names_"):
            learner[name].array()
        self.gradients = learner["gpair_"].get("gpair") or learner["gpair_"]
        with suppress(DeviceError):
            array_of(self.gradients.get("data_") or self.gradients)

    def _take_model(self, address: int) -> None:
        target = self.library.target
        class_name = class_at(target, address)
        expect(class_name, "its model is freed")
        if class_name not in (*TREE_MODELS, _LINEAR):
            return
        self.gbm = self.library.value(class_name, address)
        self.model = self.gbm["model_"]
        expect(
            self.model[_STATE_POINTER].pointer() == self.learner[_STATE].address
            and self.gbm["monitor_"]["label_"].text() in ("", "GBTree", "GBLinear"),
            "its model's members are not in place",
        )
        if not self.is_linear:  # Between the two, one member can grow by what another loses.
            self.gbm["tparam_"]["updater_seq"].text()
            self.gbm["updaters_"].array()

    @property
    def is_linear(self) -> bool:
        return bool(self.gbm and self.gbm.type.name == _LINEAR)

    @property
    def summary(self) -> str:
        if not self.learner["gbm_"].pointer():
            return "Booster, not yet configured"
        facts = [escaped(self.kind), escaped(self.objective)]
        facts += [counted(self.rounds, "round")] * bool(self.model)
        facts += [counted(self.trees.length, "tree")] if self.trees else []
        return f"Booster {', '.join(facts)}, {counted(self.features, 'feature')}"

    def dart_weights(self) -> Array | None:
        """They have had three homes."""
        found = self.gbm and (self.gbm.get("weight_drop_") or self.gbm["model_"].get("weight_drop"))
        return found.array() if found and found.array().length else None

    def groups(self) -> Array | None:
        return array_of(self.model["tree_info"]) if self.model and self.trees else None

    def linear_weights(self) -> tuple[Array, int]:
        """A row for each feature and then one of biases, and how many columns that has."""
        assert self.model
        weights = self.model["weight"].array()
        expect(not weights.length % (self.features + 1), "its weights do not match its features")
        return weights, weights.length // (self.features + 1)

    def _features(self, show: Callable[[str], str]) -> list[Feature]:
        """Empty unless the booster has names or types."""
        names, types = (strings(self.learner[f"feature_{part}_"]) for part in ("names", "types"))
        count = max(len(names), len(types))
        names += (f"f{index}" for index in range(len(names), count))
        types += ["q"] * (count - len(types))
        return [Feature(show(name), kind) for name, kind in zip(names, types)]

    def feature_name(self, index: int) -> str:
        names = self.learner["feature_names_"].array()
        return printable(names.at(index).text()) if index < names.length else f"f{index}"

    @functools.cached_property
    def style(self) -> Style:
        """For printers, whose text gdb must be able to encode in any locale."""
        return Style(self._features(escaped), with_stats=True)

    def _linear_lines(self) -> Iterator[str]:
        weights, groups = self.linear_weights()
        first_bias = weights.length - groups
        for title, start, end in (("bias", first_bias, weights.length), ("weight", 0, first_bias)):
            yield f"{title}:\n"
            for at in range(start, end, _CHUNK):
                raw = self.library.target.read(weights.address + 4 * at, 4 * min(end - at, _CHUNK))
                yield "%g\n" * (len(raw) // 4) % tuple(array.array("f", raw))

    def forest(self) -> Forest:
        if self.is_linear:
            return Forest([], tree_reader(self.library), [], self._linear_lines)
        if not self.trees:
            raise PeekError(f"it has no trees: {self.summary}")
        addresses = self.trees.unpacked("Q")
        return Forest(addresses, tree_reader(self.library), self._features(printable))
