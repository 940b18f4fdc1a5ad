"""Boosters and matrices behind their handles. The oracle is XGBoost's own dump, and the input."""

import re
import subprocess

import numpy as np
import pytest
from boosting import DEBIAN, MODELS, WHEEL, Trainer, builds
from debugger import Debugger, assert_same_bits, fixture


@pytest.fixture(scope="module", params=builds(quick=[DEBIAN, WHEEL]))
def trainer(request, tmp_path_factory):
    with Trainer(tmp_path_factory.mktemp("boosting"), request.param) as debugger:
        yield debugger


@pytest.fixture
def debian(tmp_path):
    with Trainer(tmp_path, DEBIAN) as debugger:
        yield debugger


def assert_matrix_is_the_input(debugger):
    def saved(name):
        return debugger.saved(f'$ml_field(dmatrix, "{name}")')

    data = debugger.expected("data").reshape(-1, 5)
    rebuilt = np.full_like(data, np.nan)
    rows = np.repeat(np.arange(len(data)), np.diff(saved("row_starts")).astype(int))
    rebuilt[rows, saved("value_columns")] = saved("values")
    assert_same_bits(rebuilt, data)
    for name, field in (("label", "labels"), ("weight", "weights"), ("base_margin", "base_margin")):
        assert_same_bits(saved(field), debugger.expected(name), name)
    row = int(np.isnan(data).any(axis=1).argmax())
    shown = ", ".join("missing" if np.isnan(value) else f"{value:.4g}" for value in data[row])
    assert debugger.value(f'$ml_field(dmatrix, "data[{row}]")') == f"[{shown}]"
    present = np.count_nonzero(~np.isnan(data))
    assert debugger.value("dmatrix").startswith(f"DMatrix 200 x 5, {present} present, labels f32[")


@pytest.mark.parametrize("model", [name for name in MODELS if name != "vector"])
def test_trees_equal_xgboosts_dump(trainer, model):
    trainer.train(MODELS[model])
    assert trainer("ml trees -stats booster") == trainer.dump()
    assert trainer("ml trees booster") == re.sub(r",(gain|cover)=.*", "", trainer.dump())
    fields = trainer.fields("booster")
    trees = {"forest": 18, "linear": 0}.get(model, 3)
    assert (fields["rounds"], fields["trees"], fields["features"]) == (3, trees, 5)
    assert fields["objective"] == ("multi:softprob" if trees != 3 else "reg:squarederror")
    assert ("dart_weights" in fields) == (model == "dart")
    if model == "dart":
        assert trainer.value('$ml_field(booster, "parameters.rate_drop")') == "0.5"


def test_vector_leaves(trainer):
    """1.7 ignores the strategy, and before 3.2 XGBoost has no text dump to compare with."""
    trainer.train(MODELS["vector"])
    text = trainer("ml trees -stats booster")
    if (2, 0) <= trainer.build.release < (3, 2):
        assert len(re.findall(r"leaf=\[[-.\de]+, [-.\de]+, \.\.\., [-.\de]+\]$", text, re.M)) > 15
    else:
        has_stats = "cover" in trainer.dump()
        assert (text if has_stats else trainer("ml trees booster")) == trainer.dump()
    assert trainer.fields("booster")["rounds"] == 3
    parameters = trainer.fields("booster", depth=2)["parameters"]
    assert parameters["num_target"] == 4
    assert re.search(r"\d", str(parameters["base_score"]))
    assert_matrix_is_the_input(trainer)


def test_a_loaded_model(trainer):
    trainer.train(f"{MODELS['forest']} reload=1")
    assert trainer("ml trees -stats booster") == trainer.dump()
    assert trainer.value("booster").endswith(", multi:softprob, 3 rounds, 18 trees, 5 features")


def test_everything_from_a_core(trainer):
    trainer.train(f"{MODELS['categorical']} eta=0.125")
    assert_matrix_is_the_input(trainer)
    core = trainer.dump_core()
    with Debugger(trainer.folder, fixture("xgboost", "boosting"), core) as dead:
        assert dead("ml trees -stats booster") == trainer.dump()
        assert_matrix_is_the_input(dead)
        assert dead("ml list") == trainer("ml list")
        fields = dead.json("ml object -depth 2 booster")["fields"]
    core.unlink()
    parameters = fields["parameters"]
    assert float(parameters.get("learning_rate") or parameters["eta"]) == 0.125
    assert (int(parameters["max_depth"]), parameters["nthread"]) == (4, 1)
    assert fields["feature_names"]["[4]"] == "city"
    assert fields["attributes"] == {"note": "trained"}


def test_bad_handles_are_named(trainer):
    trainer.train("")
    for handle, words in {
        "null_booster": "null",
        "freed_booster": "<freed: the booster",
        "freed_dmatrix": "<freed: the DMatrix",
        "wild_booster": "never created",
        "stray_dmatrix": "never created",
        "swapped_booster": "is a DMatrix, where a booster should be",
        "swapped_dmatrix": "is a booster, where a DMatrix should be",
        "untrained": "not yet configured",
    }.items():
        assert words in trainer.value(handle), handle
    assert "freed" in trainer.error("ml trees freed_booster")
    assert "no trees" in trainer.error("ml trees dmatrix")
    kinds = [each["kind"] for each in trainer.tensors()]
    assert sorted(kinds) == ["booster", "booster", "dmatrix"]


def test_addresses_need_no_types(debian):
    debian.train("")
    for handle in ("booster", "dmatrix"):
        address = debian.value(f"/x (long) {handle}")
        assert debian(f"ml object {address}") == debian(f"ml object {handle}")
        assert debian.value(f"$ml({address})") == debian.value(handle)
    for found in debian.tensors():
        assert found["type"] in debian(f"ml object {found['address']}")
    assert debian.value("/x booster").startswith("0x")


def test_one_tree_files_and_graphviz(debian):
    debian.train(MODELS["categorical"])
    trees = re.split(r"booster\[\d+\]:\n", debian.dump() + "\n")[1:]
    assert debian.json("ml trees -stats booster")["trees"] == trees
    assert debian("ml trees -stats -tree 0 booster") + "\n" == f"booster[0]:\n{trees[0]}"
    assert "no tree 3" in debian.error("ml trees -tree 3 booster")
    debian("ml trees -stats -o text booster")
    assert (debian.folder / "text").read_text() == debian.dump() + "\n"
    debian("ml trees -stats -dot trees.dot booster")
    drawn = subprocess.check_output(["dot", "-Tplain", debian.folder / "trees.dot"], text=True)
    nodes = "".join(trees).count("\n")
    assert (drawn.count("\nnode "), drawn.count("\nedge ")) == (nodes, nodes - 3)
    assert "größe<" in drawn


def test_a_tree_prints_in_an_ascii_locale(debian):
    debian.train(MODELS["categorical"])
    debian("set charset ASCII")
    assert r"[gr\u00f6\u00dfe<" in debian.value('$ml_field(booster, "model[0]")')


def test_the_variables_view_opens_down_to_a_leaf(debian):
    debian.train("max_depth=2")
    name = debian.mi("-var-create - * booster")["name"]
    for step in ("model", "[1]", "root", "left", "right"):
        children = debian.mi(f'-var-list-children --all-values "{name}"')["children"]
        child = next(each for each in children if each["exp"] == step)
        name = child["name"]
    second = debian.dump().split("booster[")[2]
    assert re.fullmatch(r"4:leaf=.*", child["value"]) and f"\t\t{child['value']}\n" in second


@pytest.mark.parametrize(
    ("offset", "value", "reason"),
    [(4, 0, "do not link"), (4, 2, "do not link"), (8, 10**6, "do not link"), (12, 77, "feature")],
)
def test_a_damaged_tree_gives_a_reason(debian, offset, value, reason):
    debian.train("max_depth=2")
    line = re.search(r"0:\[f(\d)<([-.\d]+)", debian.dump())
    bits = np.float32(line[2]).view(np.int32)
    heap = re.search(r"(0x\w+) +(0x\w+).*\[heap\]", debian("info proc mappings"))
    found = debian(f"find /w {heap[1]}, {heap[2]} - 1, -1, 1, 2").split()
    roots = [
        at for at in found if at[:2] == "0x" and debian.value(f"((int *) {at})[4]") == str(bits)
    ]
    for root in roots:
        debian.poke(f"*(int *) ({root} + {offset}) = {value}")
    assert re.search(f"^tree 0: .*{reason}", debian.error("ml trees booster"))
    assert "leaf" in debian("ml trees -tree 1 booster")
