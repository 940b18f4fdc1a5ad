"""Recordings of real llama.cpp runs, and the catch that compares a run with one."""

import json
import shutil
import subprocess

import models
import numpy as np
import pytest
from debugger import Debugger, fixture
from hunting import has_exited, hunt, seeded
from real_model import real_model

# Rounding grows far more with such a prompt than with plain words.
CODE = "def fib(n): return n if n < 2 else fib(n-1) + fib(n-2) # Ausgabe: 55, weil 1234567890"


def record(folder, model, *flags, options=""):
    commands = [f"ml trace -save good {options}"]
    with hunt(folder, "current-stripped", "generate", *flags, model, commands=commands) as debugger:
        assert has_exited(debugger)
        return debugger.report


def index_of(folder):
    return [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()]


def compared(folder, recording, model, *flags, build="current-stripped", options=""):
    commands = [f"ml catch diverge {options} {recording}"]
    return hunt(folder, build, "generate", *flags, model, commands=commands)


@pytest.fixture(scope="module")
def good(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("recording")
    report = record(folder, model(), "-n2")
    assert f"the recording has {len(index_of(folder / 'good')) - 1} nodes in " in report
    return folder / "good"


def test_the_files_hold_the_nodes_values(good, model, tmp_path):
    header, *entries = index_of(good)
    assert (header["format"], header["version"]) == ("mlpeek-recording", 1)
    assert {path.name for path in good.iterdir()} == {"index.jsonl", *(e["file"] for e in entries)}
    entry = next(each for each in entries if each["name"] == "ffn_out-2")
    commands = ["ml catch node ffn_out-2"]
    with hunt(tmp_path, "current", "generate", model(), commands=commands) as debugger:
        np.testing.assert_array_equal(
            np.load(good / entry["file"]), debugger.saved(f"#{entry['node']}")
        )


@pytest.mark.parametrize(("flags", "options"), [("-t1", "-tolerance 0"), ("-t3", "")])
def test_a_run_matches_its_own_recording(good, model, tmp_path, flags, options):
    with compared(tmp_path, good, model(), flags, "-n2", options=options) as debugger:
        assert has_exited(debugger)
        assert debugger.report.endswith(
            f"checked {len(index_of(good)) - 1} nodes and found nothing"
        )


def test_fusion_does_not_matter(good, model, tmp_path):
    commands = ["set environment GGML_CPU_DISABLE_FUSION=1", f"ml catch diverge {good}"]
    with hunt(tmp_path, "current", "generate", "-n2", model(), commands=commands) as debugger:
        assert has_exited(debugger)
        assert f"checked {len(index_of(good)) - 1} nodes and found nothing" in debugger.report
        assert "the recording has no such nodes" in debugger.report


def test_nodes_with_no_match_are_reported(good, model, tmp_path):
    with compared(tmp_path, good, model(), "-f", "-n1") as debugger:
        assert has_exited(debugger)
        assert "the recording has no such nodes" in debugger.report
        assert "recorded nodes had no match, the first" in debugger.report


def with_changed_row(model, path, weight, row):
    def shift(tensor):
        tensor.data[row] = tensor.data[row - 1]

    return models.edited(model, path, {weight: shift})


@pytest.mark.parametrize(("part", "node"), [("ffn_down", "ffn_out"), ("attn_q", "Qcur")])
def test_a_changed_row_stops_at_the_node_that_uses_it(request, good, model, tmp_path, part, node):
    choices = seeded(request)
    layer, row = choices.randrange(3), choices.randrange(1, 256)
    weight = f"blk.{layer}.{part}.weight"
    bad = with_changed_row(model(), tmp_path / "bad.gguf", weight, row)
    with compared(tmp_path, good, bad, "-t2") as debugger:
        why = debugger.json("ml why")
        assert (why["tensor"]["name"], why["op"]) == (f"{node}-{layer}", "MUL_MAT")
        assert (why["cause"], why["culprit"]) == ("changed-input", weight)
        assert why["difference"]["max_abs_at"][0] == row
        assert why["input_differences"][1]["max_abs"] == 0
        assert "(equal to the recording)" in debugger.report


def test_another_prompt_blames_the_tokens(good, model, tmp_path):
    with compared(tmp_path, good, model(), "-p", "jello") as debugger:
        why = debugger.json("ml why")
        assert (why["op"], why["culprit"]) == ("GET_ROWS", "inp_tokens")


def test_a_recording_never_overwrites_and_holds_one_run(good, model, tmp_path):
    before = index_of(good)
    with Debugger(tmp_path, fixture("current", "generate")) as debugger:
        assert "is not empty" in debugger.error(f"ml trace -save {good}")
        debugger("ml trace -save two l_out")
        debugger.run("-n1", model())
        assert "it holds one run" in debugger.run("-n1", model())
        assert [each["name"] for each in index_of(tmp_path / "two")[1:]] == [
            f"l_out-{n}" for n in range(4)
        ]
        debugger("ml trace -off")
        assert '"l_out"' in debugger("ml catch diverge two")
        assert debugger.run("-n1", model()).endswith("checked 4 nodes and found nothing")
    assert index_of(good) == before


def assert_still_serves(folder, model):
    count = len(index_of(folder / "good")) - 1
    assert len(list((folder / "good").iterdir())) == count + 1
    with compared(folder, "good", model, "-n1") as debugger:
        assert f"checked {count} nodes and found nothing" in debugger.report


def test_the_cap(model, tmp_path):
    assert "it reached its cap of 200 KiB" in record(tmp_path, model(), "-n1", options="-cap 200k")
    assert (
        150 << 10 < sum(path.stat().st_size for path in (tmp_path / "good").iterdir()) < 201 << 10
    )
    assert_still_serves(tmp_path, model())


def test_a_full_disk(model, tmp_path):
    """A limit on the size of a file fails a write part of the way through, as a full disk does."""
    with Debugger(tmp_path, fixture("current", "generate")) as debugger:
        debugger("python import signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)")
        subprocess.run(["prlimit", f"--pid={debugger.process.pid}", "--fsize=12000"], check=True)
        debugger("ml trace -save good")
        assert "it could not be written: File too large" in debugger.run("-n1", model())
        assert has_exited(debugger)
    assert_still_serves(tmp_path, model())


def test_damaged_recordings(good, model, tmp_path):
    copy = shutil.copytree(good, tmp_path / "copy")
    index, text = copy / "index.jsonl", (good / "index.jsonl").read_text()
    with Debugger(tmp_path, fixture("current", "generate")) as debugger:
        assert "has no index.jsonl" in debugger.error("ml catch diverge nowhere")
        for old, new, reason in [
            ('"version": 1', '"version": 2', 'version "2"'),
            ('"file": "', '"file": "../', "line 2 of"),
            ('"rms"', '"size"', "line 2 of"),
        ]:
            index.write_text(text.replace(old, new))
            assert reason in debugger.error("ml catch diverge copy")
        index.write_text(text[:-30], "utf-8-sig", newline="\r\n")
        (copy / index_of(good)[5]["file"]).write_bytes(b"\x93NUMPY")
        debugger("ml catch diverge copy")
        assert "truncated" in debugger.run("-n2", model())


def test_a_name_from_the_target_makes_a_plain_file_name(tmp_path):
    commands = ["set breakpoint pending on", "break ggml_graph_compute"]
    with hunt(tmp_path, "current", "faults", "none", 0, 0, 0, 1, commands=commands) as debugger:
        address = debugger.tensors("product-0")[0]["address"]
        for at, byte in enumerate(b"../\x1b[2J;\xff\0"):
            debugger.poke(f"((struct ggml_tensor *) {address})->name[{at}] = {byte}")
        debugger("ml trace -save odd")
        debugger("delete")
        assert "\x1b" not in debugger("continue")
    assert len(list((tmp_path / "odd").glob("0001-*-.._2J_.npy"))) == 1


@pytest.mark.matrix
@pytest.mark.parametrize("kind", ["F16", "Q4_0", "Q4_K_M"])
@pytest.mark.parametrize("is_trained", [False, True], ids=["random", "trained"])
def test_another_build_passes_and_a_changed_row_does_not(model, tmp_path, kind, is_trained):
    """The other build has other kernels, and does not repack."""
    source = real_model() if is_trained else model()
    path = source if kind == "F16" else models.quantize(source, tmp_path / "good.gguf", kind)
    flags = ["-n2", "-p", CODE]
    record(tmp_path, path, *flags)
    with compared(tmp_path, "good", path, "-t2", *flags, build="plain") as debugger:
        assert debugger.report.endswith(
            f"{len(index_of(tmp_path / 'good')) - 1} nodes and found nothing"
        )
    layer = 20 if is_trained else 2
    bad = with_changed_row(path, tmp_path / "bad.gguf", f"blk.{layer}.ffn_down.weight", 77)
    with compared(tmp_path, "good", bad, *flags, build="plain") as debugger:
        assert debugger.json("ml why")["culprit"] == f"blk.{layer}.ffn_down.weight"
