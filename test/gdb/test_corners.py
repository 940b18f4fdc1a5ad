"""Graphs and sessions on which a simpler hunt goes wrong."""

import subprocess

import pytest
from debugger import ROOT, Debugger, fixture
from hunting import has_exited, hunt, summary
from packages import CONDA_LLAMA


@pytest.mark.parametrize("case", ["bias", "stale-rows"])
def test_no_false_stop(case, tmp_path):
    with hunt(tmp_path, "current", "corners", case) as debugger:
        assert "and found nothing" in debugger.report


@pytest.mark.parametrize(
    ("case", "at", "cause", "culprit"),
    [
        ("harmless-inf", [12, 0], "division-by-zero", "y"),
        ("later-nan", [3, 0], "nonfinite-input", "y"),
        ("harmless-giant", [9, 0], "f32-overflow", "y"),
        ("constant-row", [0, 1], "division-by-zero", "x"),
        ("swallowed", None, "nonfinite-input", "x"),
        ("aborted", [7, 0], "sqrt-of-negative", "x"),
    ],
)
def test_the_verdict_is_about_the_element_that_went_bad(case, at, cause, culprit, tmp_path):
    with hunt(tmp_path, "current", "corners", case) as debugger:
        assert summary(debugger.json("ml why"))[1:] == (at, cause, culprit)


def test_a_bad_row_is_told_from_what_the_cache_held_before(tmp_path):
    with hunt(tmp_path, "current", "corners", "bad-row") as debugger:
        assert "what this node wrote is bad at [4, 6]" in debugger.report


def test_two_threads_stop_once_each_for_their_own_graphs(tmp_path):
    with hunt(tmp_path, "current", "corners", "two-threads") as debugger:
        first = debugger.json("ml why")
        debugger("continue")
        assert {first["graph"], debugger.json("ml why")["graph"]} == {1, 2}
        debugger("continue")
        assert has_exited(debugger)


def test_in_non_stop_mode_no_thread_runs_past_the_stop():
    commands = ["set non-stop on", "ml catch node log-1", "run none 0 0 0 4", "shell sleep 0.5"]
    commands += ["ml stats -json #14", "kill"]
    options = [part for command in commands for part in ("-ex", command)]
    gdb = [ROOT / "gdb/bin/mlpeek", "gdb", "-nx", "-batch", *options, fixture("current", "faults")]
    output = subprocess.run(gdb, capture_output=True, text=True, timeout=60).stdout
    # The next node works in place, and would add 1 to every element.
    assert '"min": 1.09' in output


def test_an_old_finding_says_so_and_an_old_step_is_forgotten(tmp_path):
    breaks = ["set breakpoint pending on", "break ggml_compute_forward_get_rows", "ignore 1 1"]
    with hunt(
        tmp_path, "current", "faults", "log", 1, 5, 3, 1, commands=[*breaks, "ml catch nan"]
    ) as debugger:
        assert debugger.json("ml why")["notes"] == []
        debugger("continue")
        assert "from an earlier stop" in debugger("ml why")
        debugger("ml catch delete")
        debugger("ml next 2")
        debugger("continue")
        assert debugger.json("ml why")["tensor"]["name"] == "picked-2"


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [[], ["--ignore-eos"], ["--temp", "0", "--ignore-eos"]])
def test_sampling_on_the_back_end_does_not_stop(flags, model, tmp_path):
    with Debugger(tmp_path, CONDA_LLAMA / "bin/llama-completion") as debugger:
        debugger("ml catch nan")
        arguments = ["-m", model(), "-p", "hello", "-n", 2, "-t", 1, "-c", 256, "-no-cnv", "-bs"]
        assert "and found nothing" in debugger.run(*arguments, *flags)
