"""`ml graph`, and what `print` and `ml scan` say of memory that is not a tensor's own."""

import json
import subprocess

import numpy as np
import pytest
from debugger import Debugger
from hunting import hunt


@pytest.fixture(scope="module")
def midway(model, tmp_path_factory):
    """Stopped after a node of layer 2, with the values that every node had when it was new."""
    folder = tmp_path_factory.mktemp("midway")
    commands = ["ml trace -format llama -o trace.txt", "ml catch node ffn_out-2"]
    with hunt(
        folder, "current-stripped", "generate", "-t4", model(), commands=commands
    ) as debugger:
        yield debugger


def states(debugger):
    return [node["state"] for node in debugger.json("ml graph")["nodes"]]


def index_of(debugger, name):
    return debugger.json(f"ml graph {name}$")["nodes"][-1]["index"]


def test_valid_nodes_still_hold_what_they_held_and_overwritten_ones_do_not(midway):
    traced = (midway.folder / "trace.txt").read_text()
    nodes = [node for node in midway.json("ml graph")["nodes"] if node["dtype"] == "f32"]
    for node in nodes:
        if node["state"] in ("valid", "overwritten"):
            now = midway(f"ml print -format llama #{node['index']}").rpartition("common_debug")[2]
            assert (now in traced) == (node["state"] == "valid"), node
    assert {node["state"] for node in nodes} == {"valid", "overwritten", "fused", "pending"}
    stop = index_of(midway, "ffn_out-2")
    assert set(states(midway)[stop + 1 :]) == {"pending"}


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("ffn_out-0", "overwritten by #"),
        ("ffn_out-3", "not yet computed"),
        ("norm-0", "never written"),
    ],
)
def test_print_and_scan_mark_it_and_show_no_numbers(midway, name, mark):
    index = index_of(midway, name)
    text = midway.value(f"$ml_node({index})")
    assert f"<{mark}" in text
    assert "min=" not in text
    assert midway(f"ml stats #{index}").startswith(f"Note: {mark}")
    scan = midway.json(f"ml scan {name}$")
    assert scan["scanned"] == 0
    assert any(mark[:11] in skipped["reason"] for skipped in scan["skipped"])
    variable = midway.mi(f'-var-create - * "$ml_node({index})"')["name"]
    values = midway.mi(f"-var-list-children --all-values {variable}")["children"][0]
    assert values["value"].startswith(f"<{mark}")


def test_a_valid_node_prints_as_usual(midway):
    assert "min=" in midway.value(f"$ml_node({index_of(midway, 'ffn_out-2')})")
    assert "the graph has #0 to #" in midway.error("ml stats #9999")
    assert "is not a node" in midway.error("ml stats #x")


@pytest.mark.parametrize("kind", ["F16", "MOE"])
def test_the_stacks_alone_show_the_running_node(kind, model, tmp_path):
    ops = "rope soft_max mul_mat add rms_norm_mul_fused set_rows".split()
    commands = ["set breakpoint pending on", "tbreak ggml_graph_compute"]
    with hunt(
        tmp_path, "current-stripped", "generate", "-t4", model(kind), commands=commands
    ) as debugger:
        assert set(states(debugger)) == {"pending"}
        for op in ops * 3:
            debugger(f"tbreak *ggml_compute_forward_{op}")
            debugger("continue")
            address = int(debugger.value("/d $rdx" if "fused" in op else "/d $rsi"))
            nodes = debugger.json("ml graph")["nodes"]
            assert [node["address"] for node in nodes if node["state"] == "running"] == [address]
            assert "being computed" in debugger.value(f"$ml({address})")


def test_an_idle_graph_is_valid_only_if_it_is_known_to_have_run(objects, model, tmp_path):
    assert states(objects) == ["unknown", "unknown"]
    with Debugger.stopped_in(tmp_path, "current", "generate", "-s", model()) as debugger:
        assert states(debugger)[-1] == "valid"
        assert "none whose values survive holds NaN" in debugger.error("ml why")


def test_graphviz_marks_bad_nodes_and_keeps_names_as_text(tmp_path):
    with hunt(tmp_path, "current", "faults", "log", 1, 5, 3, 1) as debugger:
        name = b'a"]\\N&lt;\n'
        debugger.poke(
            f"{{char[{len(name) + 1}]}} &$ml_node(3).name = {{{', '.join(map(str, name))}, 0}}"
        )
        debugger("ml graph -dot 'a graph.dot'")
        assert np.isnan(debugger.saved("#14")[3, 5])
    drawn = subprocess.run(
        ["dot", "-Tjson", tmp_path / "a graph.dot"], capture_output=True, check=True
    )
    graph = json.loads(drawn.stdout)
    lines = {
        tuple(op["text"] for op in node["_ldraw_"] if "text" in op): node
        for node in graph["objects"]
    }
    assert [text for text, node in lines.items() if node.get("color") == "red"] == [
        ("#14 log-1", "LOG f32[64, 8]", "valid", "NaN=1 first at [5, 3]")
    ]
    assert ('#3 a\\"]\\\\N&lt;\\n', "ADD f32[64, 8]", "overwritten") in lines
    assert len(graph["edges"]) == 6 * 17
