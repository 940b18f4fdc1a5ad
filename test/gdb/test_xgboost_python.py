"""PyPI's wheel under Python, where there are only addresses: live, and from a core."""

import json
import sys

import numpy as np
import pytest
from debugger import ROOT, Debugger, assert_same_bits
from packages import XGBOOST


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Debugger(tmp_path_factory.mktemp("python"), sys.executable) as debugger:
        debugger(f"set environment PYTHONPATH={XGBOOST}")
        debugger.run(ROOT / "test/fixtures/xgboost_matrices.py")
        yield debugger


@pytest.fixture(scope="module", params=["live", "core"])
def python(request, live):
    if request.param == "live":
        yield live
        return
    core = live.dump_core()
    with Debugger(live.folder, sys.executable, core) as debugger:
        yield debugger
    core.unlink()


def handle(debugger, name):
    return json.loads((debugger.folder / "handles.json").read_text())[name]


def row(debugger, name, path):
    operand = f'$ml_field({handle(debugger, name)}, "{path}")'
    values = debugger.json(f"ml object {operand}")["fields"].values()
    return [np.nan if value == "missing" else value for value in values]


def test_the_booster(python):
    dump = (python.folder / "dump.txt").read_text()
    assert python(f"ml trees -stats {handle(python, 'booster')}") + "\n" == dump


def test_list_finds_each_object(python):
    found = python.tensors()
    assert [each["address"] for each in found if each["kind"] == "booster"] == [
        handle(python, "booster")
    ]
    kinds = [each["type"] for each in found if each["kind"] == "dmatrix"]
    counts = [
        kinds.count(kind) for kind in ("QuantileDMatrix", "DMatrix", "external-memory DMatrix")
    ]
    assert counts == [3, 2, 1]


@pytest.mark.parametrize("name", ["dense", "holed", "fine"])
def test_cuts_and_bins(python, name):
    inputs = np.load(python.folder / "inputs.npz")
    data, starts, values = (inputs[name + suffix] for suffix in ("", "_0", "_1"))
    # XGBoost reports a lower bound before each feature's cuts.
    cuts = [values[start + 1 : end] for start, end in zip(starts, starts[1:])]
    field = f'$ml_field({handle(python, name)}, "{{}}")'.format
    for feature, expected in enumerate(cuts):
        assert_same_bits(python.saved(field(f"cuts[{feature}]")), expected)
    for number in range(0, 700, 53):
        bins = [
            np.nan if np.isnan(value) else np.searchsorted(own, value, "right")
            for own, value in zip(cuts, data[number])
        ]
        np.testing.assert_array_equal(row(python, name, f"bins[{number}]"), bins)
    assert_same_bits(python.saved(field("labels")), inputs["labels"])


def test_wide_empty_and_external_matrices(python):
    wide = np.load(python.folder / "inputs.npz")["wide"]
    column = int(wide[7].nonzero()[0][-1])
    field = f'$ml_field({handle(python, "wide")}, "data[7]{{}}")'.format
    assert np.float32(python.value(field(f"[{column}]"))) == wide[7, column]
    assert python.value(field("")).endswith(f"...], {np.count_nonzero(wide[7])} present")
    assert python.value(f"$ml({handle(python, 'empty')})") == "DMatrix 0 x 3, 0 present"
    external = python(f"ml object {handle(python, 'external')}")
    assert external.startswith("external-memory DMatrix 700 x 4, 2800 present, labels")
    assert "on disk" in external
