"""XGBoost's own types: the public ones over Debian's library, and the rest in a debug build."""

import re
import sys

import numpy as np
import pytest
from boosting import DEBUG, MODELS, WHEEL, Trainer
from debugger import ROOT, Debugger, assert_same_bits
from packages import XGBOOST_DEBUG

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    with Debugger.stopped_in(tmp_path_factory.mktemp("locals"), "xgboost", "xgboost_locals") as gdb:
        gdb("frame function main")
        gdb("disable pretty-printer .* libstdc")
        yield gdb


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("pair", "(grad=-2, hess=3)"),
        ("precise", "(grad=0.25, hess=8)"),
        ("root", "[f7<0.5] yes=1,no=2,missing=1"),
        ("leaf", "leaf=-1"),
        ("json", r'{"a": [1, 2.5, "x\n"], "b": {"no": null, "on": true}, "typed": i32[3]}'),
        ('$ml_field(json, "typed.values[2]")', "-7"),
        ('$ml_field(json, "a[1]")', "2.5"),
        ('$ml_field(tree, "root.right.left")', "3:leaf=0.5,cover=2"),
        ('$ml_is(tree, "xgboost::RegTree")', "1"),
    ],
)
def test_small_values(public, expression, text):
    assert public.value(expression) == text


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("numbers", CUBE.ravel()),
        ("span", CUBE.ravel()[4:7]),
        ("cube", CUBE),
        ("slice", CUBE[:, 1, 1:3]),
        ("gradients", np.float32([[0.5, 1], [-2, 3]])),
    ],
)
def test_numeric_ones_are_tensors(public, name, values):
    saved = public.saved(name)
    assert saved.shape == values.shape
    assert_same_bits(saved, values)
    assert public.value(name).startswith(f"f32{list(values.shape)}, min={values.min():g} ")


def test_a_tree(public):
    dump = [
        "0:[f7<0.5] yes=1,no=2,missing=1,gain=12,cover=10",
        "\t1:leaf=-1,cover=4",
        "\t2:[f3<2.25] yes=3,no=4,missing=4,gain=3,cover=6",
        "\t\t3:leaf=0.5,cover=2",
        "\t\t4:leaf=1.5,cover=4",
    ]
    assert public("ml trees -stats pointer").splitlines()[1:] == dump
    assert public.value("*pointer").split("\n  ") == ["RegTree, 5 nodes, 3 leaves, depth 2", *dump]
    assert public.value("pointer").endswith(" RegTree, 5 nodes, 3 leaves, depth 2")


@pytest.mark.parametrize(
    ("device", "rows", "reason"),
    [(0, 2, "it is on a GPU"), (32767, 2, "not yet constructed"), (0, 99, "not yet constructed")],
)
def test_only_a_sound_view_is_said_to_be_on_a_gpu(public, device, rows, reason):
    public.poke(f"slice.device_ = {device}, slice.shape_[0] = {rows}")
    text = public.value("slice")
    public.poke("slice.device_ = -1, slice.shape_[0] = 2")
    assert reason in text


def test_a_stale_host_copy_says_so(tmp_path):
    """With no GPU, the flag that a kernel's write would set is set by hand."""
    with Trainer(tmp_path, WHEEL) as trainer:
        trainer.train("")
        labels = (
            next(each["address"] for each in trainer.tensors() if each["kind"] == "dmatrix") + 32
        )
        trainer.poke(f"*(int *) (*(long *) {labels} + 40) = 2")
        assert trainer.value("dmatrix").endswith(
            "present, labels <its values are on the GPU, and the host's copy is stale>"
        )
        assert trainer.value('$ml_field(dmatrix, "weights")').startswith("f32[200], min=1 max=2")


@pytest.mark.matrix
@pytest.mark.parametrize("model", ["hist", "categorical", "vector"])
def test_expand_entries_in_a_debug_build(tmp_path, model):
    with Trainer(tmp_path, DEBUG) as trainer:
        trainer("ml catch split" + " city" * (model == "categorical"))
        trainer.start(MODELS[model])
        (split,) = trainer.json("ml why")["splits"]
        entry = trainer.value("candidate")
        test = (
            f"<{split['threshold']:.4g}" if split["threshold"] else f":{{{split['categories'][0]}"
        )
        assert re.match(
            rf"node {split['node']}, depth \d: f{split['feature']}{re.escape(test)}", entry
        )
        has_lists = model == "vector" or DEBUG.release >= (3, 5)
        assert f"gain={split['gain']:.4g}, left {'[' * has_lists}(grad=" in entry
        assert "\n" not in trainer("backtrace 1").partition("\n(More")[0]


@pytest.mark.matrix
def test_a_histogram_sums_to_the_gradients(tmp_path):
    with Trainer(tmp_path, DEBUG) as trainer:
        trainer("set breakpoint pending on")
        trainer("break evaluate_splits.h:EvaluateSplits")
        trainer.start(MODELS["hist"])
        bins, starts = trainer.saved('$ml_field(hist, "node0")'), trainer.saved("cut.cut_ptrs_")
        gradients = trainer.saved('$ml_field(booster, "gradients")')[:, 0]
        is_present = ~np.isnan(trainer.expected("data").reshape(-1, 5))
        for feature in range(5):
            sums = bins[starts[feature] : starts[feature + 1]].sum(axis=0)
            assert sums == pytest.approx(gradients[is_present[:, feature]].sum(axis=0), rel=1e-5)


@pytest.mark.matrix
def test_the_guide(tmp_path):
    """Each gdb command in it gives the first words that it shows."""
    guide = (ROOT / "docs/xgboost-guide.md").read_text()
    script = re.search(r"# train\.py\n((?:    .*\n|\n)+)", guide)[1]
    (tmp_path / "train.py").write_text(re.sub("(?m)^    ", "", script))
    steps = re.findall(r"^    \(gdb\) (.*)\n(?:    (?!\(gdb\))([^.\n]*))?", guide, re.M)
    assert len(steps) > 8
    with Debugger(tmp_path, "--args", sys.executable, "train.py") as debugger:
        debugger(f"set environment PYTHONPATH={XGBOOST_DEBUG}")
        for command, shown in steps:
            assert re.sub(r"^\$\d+ = ", "", shown) in debugger(command), command
