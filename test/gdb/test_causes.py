"""Faults of arithmetic and asserts, in a graph whose nodes mostly work in place."""

import pytest
from debugger import Debugger, fixture, kernel_core
from hunting import has_exited, hunt, seeded, summary

matrix = pytest.mark.matrix
NODES_A_LAYER = 10
BUILDS = [
    "current",
    "current-stripped",
    *(pytest.param(b, marks=matrix) for b in ("conda", "wide-stripped")),
]


@pytest.fixture
def place(request):
    """A layer, a column and a row."""
    choices = seeded(request)
    return choices.randrange(6), choices.randrange(64), choices.randrange(8)


@pytest.mark.parametrize(("build", "threads"), [("current", 4), ("current-stripped", 1)])
@pytest.mark.parametrize(
    ("kind", "node", "cause", "culprit"),
    [
        ("divide", "quotient", "division-by-zero", "divisor"),
        ("log", "log", "log-of-negative", "before_log"),
        ("root", "root", "sqrt-of-negative", "before_root"),
        ("square", "square", "f32-overflow", "scaled"),
        ("mask", "softmax", "masked-row", "mask"),
    ],
)
def test_each_cause_is_named(build, threads, kind, node, cause, culprit, place, tmp_path):
    layer, column, row = place
    with hunt(tmp_path, build, "faults", kind, *place, threads) as debugger:
        why = debugger.json("ml why")
        at = [0 if kind == "mask" else column, row]
        assert summary(why) == (f"{node}-{layer}", at, cause, f"{culprit}-{layer}")
        assert why["inputs"][0]["note"] == "before it was overwritten"
        assert why["inputs"][0]["nan"] == 0


def test_with_no_evidence_the_cause_is_unknown(tmp_path):
    commands = ["set breakpoint pending on", "tbreak ggml_compute_forward_log", "ml catch nan"]
    with hunt(tmp_path, "current", "faults", "none", 0, 0, 0, 1, commands=commands) as debugger:
        debugger("finish")
        debugger.poke("*(float *) $ml_node(4).data = 0.0f / 0")
        debugger("continue")
        assert summary(debugger.json("ml why")) == ("log-0", [0, 0], "unknown", None)


def test_a_filter_passes_over_the_origin_and_says_that_the_input_was_bad(tmp_path):
    with hunt(
        tmp_path, "current", "faults", "log", 2, 5, 3, 2, commands=["ml catch nan root-2 zzz"]
    ) as debugger:
        assert summary(debugger.json("ml why")) == (
            "root-2",
            [5, 3],
            "nonfinite-input",
            "before_root-2",
        )


def test_it_stops_once_in_each_graph_from_the_one_asked_for(tmp_path):
    commands = ["ml catch nan -from-graph 2"]
    with hunt(tmp_path, "current", "faults", "log", 1, 5, 3, 2, commands=commands) as debugger:
        assert debugger.json("ml why")["graph"] == 2
        assert "checked 15 nodes and stopped 1 time" in debugger("continue")
        assert has_exited(debugger)


def assert_names_the_bad_index(debugger, place):
    layer, column, row = place
    why = debugger.json("ml why")
    assert (why["node"], why["op"]) == (NODES_A_LAYER * layer + 9, "GET_ROWS")
    assert (why["cause"], why["culprit"]) == ("index-out-of-range", f"picks-{layer}")
    assert f'the index {8 + column} at [{row}], but "square-{layer}" has 8 rows' in why["verdict"]
    assert [each["name"] for each in why["inputs"]] == [f"square-{layer}", f"picks-{layer}"]
    return why


@pytest.mark.parametrize("build", [*BUILDS, pytest.param("old-stripped", marks=matrix)])
@pytest.mark.parametrize("threads", [1, 4])
def test_an_assert_live_and_in_a_core(build, threads, place, tmp_path):
    with hunt(tmp_path, build, "faults", "index", *place, threads, commands=[]) as debugger:
        assert_names_the_bad_index(debugger, place)
        core = debugger.dump_core()
    with Debugger(tmp_path, fixture(build, "faults"), core) as debugger:
        notes = assert_names_the_bad_index(debugger, place)["notes"]
    # The old release prints its message without keeping it.
    assert ("GGML_ASSERT(i01 >= 0 && i01 < ne01)" in str(notes)) != build.startswith("old")


@matrix
def test_an_assert_in_a_kernel_core(place, tmp_path):
    program = fixture("current-stripped", "faults")
    with Debugger(
        tmp_path, program, kernel_core(tmp_path, program, "index", *place, 4)
    ) as debugger:
        assert_names_the_bad_index(debugger, place)


def test_a_crash_replaces_the_last_catch(tmp_path):
    with hunt(
        tmp_path, "current", "faults", "index", 3, 1, 2, 4, commands=["ml catch node log-1"]
    ) as debugger:
        assert debugger.json("ml why")["tensor"]["name"] == "log-1"
        debugger("continue")
        assert_names_the_bad_index(debugger, (3, 1, 2))


@pytest.mark.parametrize(
    ("kind", "offset", "culprit"), [("weight", 0, "weight-2"), ("log", 4, None)]
)
def test_after_the_fact_the_origin_is_bracketed(kind, offset, culprit, tmp_path):
    commands = ["set environment STOP_AT_END=1"]
    with hunt(
        tmp_path, "current-stripped", "faults", kind, 2, 5, 3, 2, commands=commands
    ) as debugger:
        core = debugger.dump_core()
    with Debugger(tmp_path, fixture("current-stripped", "faults"), core) as debugger:
        why = debugger.json("ml why")
        nodes = debugger.json("ml graph")["nodes"]
        assert nodes[0]["state"] == "overwritten"
        assert nodes[why["node"]]["state"] != "overwritten"
        assert why["origin"][0] <= 2 * NODES_A_LAYER + offset <= why["origin"][1]
        assert why["culprit"] == culprit
