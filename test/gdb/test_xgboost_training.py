"""Catches and traces while XGBoost trains."""

import re
import subprocess
import sys

import pytest
from boosting import DEBIAN, MODELS, Trainer, builds
from debugger import ROOT, Debugger, fixture
from packages import XGBOOST


@pytest.fixture(scope="module", params=builds(quick=[DEBIAN]))
def session(request, tmp_path_factory):
    with Trainer(tmp_path_factory.mktemp("training"), request.param) as debugger:
        yield debugger


@pytest.fixture
def trainer(session):
    session("ml catch delete")
    return session


def splits_in(dump):
    """Each split's tree, and its line without the cover."""
    return {
        (number, re.sub(",cover=.*", "", line.strip()))
        for number, tree in enumerate(dump.split("booster[")[1:])
        for line in tree.splitlines()
        if ":[" in line
    }


@pytest.mark.parametrize("model", ["hist", "approx", "pruned", "forest", "vector", "categorical"])
def test_traced_splits_are_the_dumps(trainer, model):
    trainer("ml trace -splits -o splits.txt")
    trainer.train(f"{MODELS[model]} rounds=2" + " max_depth=4" * (model == "hist"))
    trainer("ml trace -off")
    lines = re.findall(
        r"^tree (\d+) node (.*); w", (trainer.folder / "splits.txt").read_text(), re.M
    )
    traced = {(int(tree), text) for tree, text in lines}
    has_dump = (trainer.folder / "dump.txt").exists() and "gain" in trainer.dump()
    dumped = splits_in(trainer.dump() if has_dump else trainer("ml trees -stats booster"))
    assert len(traced) == len(lines) > 5
    if model == "categorical":  # A dump rounds an integer's threshold, and hides an indicator's.
        traced, dumped = (
            {s for s in side if not re.search("age|flag", s[1])} for side in (traced, dumped)
        )
        assert any("city:{" in text for _, text in traced)
    assert traced > dumped if model == "pruned" else traced == dumped


def test_a_catch_stops_at_the_chosen_split(trainer):
    trainer("ml catch split -tree 1 f[12]")
    assert "split of tree 1 node" in trainer.start("tree_method=hist max_depth=3 eta=1")
    (split,) = trainer.json("ml why")["splits"]
    trainer("ml catch delete")
    trainer("continue")
    tree = trainer.dump().split("booster[")[2]
    line = re.search(
        r"(\d+):\[f([12])<(.*)\] yes=(\d+),.*gain=(.*),", tree[tree.index(f"{split['node']}:[") :]
    )
    assert [split[key] for key in ("node", "feature", "left")] == [int(line[i]) for i in (1, 2, 4)]
    assert (f"{split['threshold']:.9g}", f"{split['gain']:.9g}") == (line[3], line[5])


def test_child_weights_are_the_leaves_of_a_stump(trainer):
    trainer("ml catch split")
    trainer.start("tree_method=hist max_depth=1 eta=1 rounds=1")
    (split,) = trainer.json("ml why")["splits"]
    trainer("continue")
    weights = [*split["left_weight"], *split["right_weight"]]
    assert weights == pytest.approx([float(x) for x in re.findall("leaf=(.*),", trainer.dump())])


@pytest.mark.parametrize(
    ("arguments", "row", "target"),
    [
        ("nan_row=17", 17, 0),
        ("targets=3 nan_row=101", 33, 2),
        ("booster=gblinear nan_row=199", 199, 0),
    ],
)
def test_a_nan_gradient_is_caught_with_its_row(trainer, arguments, row, target):
    trainer("ml catch nan")
    assert f"NaN in the gradients of round 0, first in row {row}" in trainer.start(arguments)
    why = trainer.json("ml why")
    assert (why["row"], why["target"], why["culprit"]) == (row, target, "base_margin")


def test_a_nan_that_only_the_leaves_would_get_is_caught(tmp_path):
    with Debugger(tmp_path, sys.executable) as debugger:
        debugger(f"set environment PYTHONPATH={XGBOOST}")
        debugger("ml catch nan")
        output = debugger.run(ROOT / "test/fixtures/xgboost_reduced.py")
        assert "NaN in the gradients of round 0, first in row 13, target 2" in output


def test_clean_training_never_stops(trainer):
    trainer("ml catch nan")
    trainer("ml catch error")
    trainer.train(MODELS["hist"])
    assert "checked 3 rounds of gradients and found nothing" in trainer("continue")


def test_an_error_is_caught_once_where_it_is_raised(trainer):
    trainer("ml catch error")
    assert "no such model.json" in trainer.start("mistake=1")
    message = trainer.json("ml why")["error"]["message"]
    assert "__cxa_throw" in trainer("backtrace 1")
    trainer("continue")
    assert trainer.stop["reason"] == "exited"
    assert (trainer.folder / "program.err").read_text().startswith(message)


def test_mlpeek_run_fails_on_a_nan_gradient(tmp_path):
    command = [ROOT / "gdb/bin/mlpeek", "run", "--", fixture("xgboost", "boosting"), DEBIAN.path]
    ended = subprocess.run([*command, "nan_row=5"], cwd=tmp_path, capture_output=True, check=False)
    assert ended.returncode == 100
    assert b"the base margin of row 5 is not finite" in ended.stderr
