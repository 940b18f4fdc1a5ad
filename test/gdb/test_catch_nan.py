"""Faults planted in models that the real llama.cpp runs."""

import re
import socket
import subprocess
import time

import models
import numpy as np
import pytest
from debugger import fixture
from hunting import has_exited, hunt, seeded, summary

matrix = pytest.mark.matrix
SETUPS = [
    ("current", 1),
    ("current-stripped", 4),
    pytest.param(("current", 4), marks=matrix),
    pytest.param(("current-stripped", 1), marks=matrix),
    pytest.param(("conda", 4), marks=matrix),
    pytest.param(("wide-stripped", 4), marks=matrix),
]


@pytest.fixture(params=SETUPS, ids=lambda setup: f"{setup[0]}-{setup[1]}")
def generate(request, model, tmp_path):
    """generate(KIND, EDITS, ARGUMENTS...) hunts in an edited model."""
    build, threads = request.param

    def start(kind, edits, *arguments, **options):
        path = models.edited(model(kind), tmp_path / "model.gguf", edits)
        return hunt(tmp_path, build, "generate", "-t", threads, *arguments, path, **options)

    return start


@pytest.fixture
def place(request):
    """A layer, other than the last, and a channel."""
    choices = seeded(request)
    return choices.randrange(3), choices.randrange(models.WIDTH)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("F16", ["-f"]),
        ("MOE", []),
        *(
            pytest.param(*each, marks=matrix)
            for each in [("F16", []), ("Q4_K_M", []), ("MOE", ["-f"])]
        ),
    ],
)
def test_a_clean_model_never_stops(generate, kind, flags):
    with generate(kind, {}, "-n2", *flags) as debugger:
        assert has_exited(debugger)
        assert (
            int(re.search(r"checked (\d+) nodes and found nothing\n", debugger.report + "\n")[1])
            > 100
        )


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_element_of_a_weight(generate, place, value):
    layer, row = place
    weight = f"blk.{layer}.ffn_down.weight"
    with generate("F16", {weight: models.set_element((row, 100), value)}) as debugger:
        why = debugger.json("ml why")
        assert summary(why) == (f"ffn_out-{layer}", [row, 0], "nonfinite-input", weight)
        assert (why["graph"], why["op"]) == (1, "MUL_MAT")
        assert why["inputs"][0]["first_nonfinite"] == [100, row]
        assert f"channel {row} in all 9 tokens" in debugger.report
        assert f"at [100, {row}] (row {row})" in debugger("ml why")
        assert debugger.json(f"ml stats #{why['node']}").items() <= why["tensor"].items()


@pytest.mark.parametrize("kind", ["Q4_0", "Q4_K_M"])
def test_a_bad_scale(generate, place, kind):
    layer, row = place
    weight = f"blk.{layer}.ffn_down.weight"
    with generate(kind, {weight: models.set_scale(row, 1, np.nan)}) as debugger:
        assert summary(debugger.json("ml why")) == (
            f"ffn_out-{layer}",
            [row, 0],
            "nonfinite-input",
            weight,
        )
        assert f"bad scale in row {row}, block 1" in debugger.report


def test_a_nan_from_a_fused_norm_that_quantization_would_swallow(generate, place):
    layer, channel = place
    weight = f"blk.{layer}.ffn_norm.weight"
    with generate("Q8_0", {weight: models.set_element(channel, np.nan)}) as debugger:
        why = debugger.json("ml why")
        assert summary(why) == (f"ffn_norm-{layer}", [channel, 0], "nonfinite-input", weight)
        assert why["inputs"][0]["nan"] == 0


def test_an_overflow_in_the_hidden_conversion(generate, place):
    layer, channel = place
    with generate(
        "Q4_0", {f"blk.{layer}.ffn_norm.weight": models.set_element(channel, 1e11)}
    ) as debugger:
        assert summary(debugger.json("ml why")) == (
            f"ffn_gate-{layer}",
            [0, 0],
            "f16-overflow",
            f"ffn_norm-{layer}",
        )
        assert "converts it to q8_0" in debugger.report


@pytest.mark.parametrize("flags", [[], ["-f"]], ids=["transposed", "flash"])
def test_an_overflow_in_the_kv_cache(generate, place, flags):
    layer, channel = place
    with generate(
        "F16", {f"blk.{layer}.attn_v.weight": models.set_element(channel, 60000)}, *flags
    ) as debugger:
        why = debugger.json("ml why")
        name, (column, row), cause, culprit = summary(why)
        assert (cause, culprit) == ("f16-overflow", f"Vcur-{layer}")
        assert name.startswith(f"cache_v_l{layer}")
        assert (column if flags else row // 512) == channel
        assert f'the KV cache "cache_v_l{layer}"' in debugger.report
        assert f"channel {channel} in" in why["pattern"] or f"[{channel}, " in why["pattern"]


def test_the_last_node_of_a_graph(generate, place):
    _, row = place
    with generate("F16", {"output.weight": models.set_element((row, 0), np.nan)}) as debugger:
        why = debugger.json("ml why")
        assert summary(why) == ("result_output", [row], "nonfinite-input", "output.weight")
        assert why["node"] == len(debugger.json("ml graph")["nodes"]) - 1


def test_a_fault_that_starts_in_generation(generate, place):
    _, channel = place
    prompt = [1, *(3 + byte for byte in "▁hello".encode())]
    others = [token for token in range(models.VOCABULARY) if token not in prompt]
    with generate(
        "F16", {"token_embd.weight": models.set_element((others, channel), np.nan)}
    ) as debugger:
        why = debugger.json("ml why")
        assert summary(why)[1:] == ([channel], "nonfinite-input", "token_embd.weight")
        assert (why["graph"], why["op"]) == (2, "GET_ROWS")


def test_the_expert_that_was_used_is_the_one_named(generate, place):
    layer, row = place
    weight = f"blk.{layer}.ffn_down_exps.weight"
    with generate("MOE", {weight: models.set_element((slice(None), row, 7), np.nan)}) as debugger:
        why = debugger.json("ml why")
        assert summary(why) == (f"ffn_moe_down-{layer}", [row, 0, 0], "nonfinite-input", weight)
        expert = debugger.saved(f"#{why['inputs'][2]['node']}")[0, 0]
        assert f"NaN at [7, {row}, {expert}]" in why["verdict"]


def test_a_fully_masked_row(generate, request):
    token = seeded(request).randrange(9)
    with generate("F16", {}, commands=["ml catch node attn_norm-0", "ml catch nan"]) as debugger:
        softmax = next(n for n in debugger.json("ml graph")["nodes"] if n["op"] == "SOFT_MAX")
        source = f"((long **) {softmax['address']})[20]"
        data, stride = (int(debugger.value(f"/d {source}[{word}]")) for word in (31, 7))
        masked = ", ".join(["-1.0f/0"] * (token + 1))
        debugger.poke(f"{{float[{token + 1}]}} {data + token * stride} = {{{masked}}}")
        debugger("continue")
        assert summary(debugger.json("ml why"))[:3] == (
            softmax["name"],
            [0, token, 0],
            "masked-row",
        )


def bad_weight(model, folder, layer):
    edits = {f"blk.{layer}.ffn_down.weight": models.set_element((37, 0), np.nan)}
    return models.edited(model(), folder / "bad.gguf", edits)


@matrix
def test_a_node_that_blas_computes(model, tmp_path):
    with hunt(
        tmp_path, "conda", "generate", "-t4", "-p", "a" * 70, bad_weight(model, tmp_path, 2)
    ) as debugger:
        assert summary(debugger.json("ml why")) == (
            "ffn_out-2",
            [37, 0],
            "nonfinite-input",
            "blk.2.ffn_down.weight",
        )
        assert "ggml_graph_compute ()" in debugger("frame"), "the CPU computed it itself"


@matrix
@pytest.mark.parametrize("build", ["old", "old-stripped"])
def test_without_node_hooks_each_graph_is_checked_at_its_end(build, model, tmp_path):
    with hunt(tmp_path, build, "generate", "-t4", bad_weight(model, tmp_path, 1)) as debugger:
        assert "lacks the per-node hooks" in debugger.report
        why = debugger.json("ml why")
        (origin,) = debugger.json("ml graph ffn_out-1")["nodes"]
        assert why["origin"][0] <= origin["index"] <= why["origin"][1] == why["node"]
        assert (origin["state"], why["culprit"]) == ("overwritten", "blk.1.ffn_down.weight")
        assert debugger.tensors("ffn_out-1")
    with hunt(tmp_path, build, "generate", "-t4", model()) as debugger:
        assert has_exited(debugger)


@pytest.fixture
def device():
    """The address of an RPC server of the test's own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    endpoint = f"{address[0]}:{address[1]}"
    with subprocess.Popen(
        [fixture("current", "server"), endpoint], stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(200):
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.05)
            yield endpoint
        finally:
            server.kill()


def test_a_device_hides_a_span_of_nodes(device, model, tmp_path):
    with hunt(
        tmp_path, "current", "generate", "-r", device, bad_weight(model, tmp_path, 3)
    ) as debugger:
        why = debugger.json("ml why")
        (origin,) = debugger.json("ml graph ffn_out-3")["nodes"]
        first, last = why["origin"]
        assert first <= origin["index"] <= last < why["node"]
        assert f"it came from a device (rpc), which hides #{first} to #{last}" in debugger.report
    with hunt(tmp_path, "current", "generate", "-r", device, model()) as debugger:
        assert has_exited(debugger)
        assert debugger.report.count(f"nodes (#{first} to #{last}): its data is on a device") == 1
        assert "more could not be seen" in debugger.report
