"""Replays the MI commands that VS Code's cppdbg sends for its variables view."""

import json

import numpy as np
import pytest
from debugger import Debugger


def create(debugger, expression):
    return debugger.mi(f"-var-create - * {json.dumps(expression)}")


def children(debugger, variable):
    listed = debugger.mi(f'-var-list-children --simple-values "{variable["name"]}" 0 1000')
    assert listed["has_more"] == "0"
    return {child["exp"]: child for child in listed.get("children", [])}


def descend(debugger, variable, *path):
    for name in path:
        variable = children(debugger, variable)[name]
    return variable


@pytest.mark.parametrize("expression", ["weight", "*weight", '$ml_tensor("weight")'])
def test_a_summary_and_a_path_down_to_single_numbers(objects, expression):
    root = create(objects, expression)
    assert '"weight" q4_K[512, 256] 72 KiB, NaN=256 first at [256, 37], min=' in root["value"]
    assert "\n" not in root["value"]
    assert root["has_more"] == "1"
    numbers = children(objects, descend(objects, root, "values", "[0..99]", "[37]", "[200..299]"))
    assert list(numbers) == [f"[{index}]" for index in range(200, 300)]
    shown = np.array([child["value"].split("(")[0] for child in numbers.values()], np.float32)
    np.testing.assert_array_equal(shown, objects.expected("weight").reshape(256, 512)[37, 200:300])


def test_sources_and_raw_fields(objects):
    members = children(objects, create(objects, "activated"))
    shown = {name: members[name]["value"] for name in ("name", "type", "ne", "op", "view_src")}
    assert shown == {
        "name": '"activated"',
        "type": "f32",
        "ne": "[256, 7, 1, 1]",
        "op": "SILU",
        "view_src": "0x0",
    }
    assert descend(objects, members["ne"], "[1]")["value"] == "7"
    weight = descend(objects, members["src"], "[0]", "src", "[0]")
    assert weight["value"].startswith('"weight" q4_K[512, 256] 72 KiB, NaN=256')


def test_no_level_has_more_than_a_hundred_rows(objects):
    groups = children(objects, descend(objects, create(objects, "large"), "values"))
    assert list(groups) == [f"[{start}..{start + 99}]" for start in range(0, 1500, 100)]


def test_graphs_contexts_and_blocks_open(objects):
    assert "SILU" in descend(objects, create(objects, "graph"), "nodes", "[1]")["value"]
    assert "counting" in descend(objects, create(objects, "context"), "tensors", "[0]")["value"]
    block = create(objects, "*(block_q4_K *) weight->data")
    assert (
        np.float32(descend(objects, block, "values", "[0..99]", "[5]")["value"])
        == (objects.expected("weight")[5])
    )
    assert "qs" in children(objects, block)


def test_trouble_shows_as_text(objects):
    assert create(objects, "wild_tensor")["value"] == "0xdead0 <cannot read memory at 0xdead0>"
    row = descend(objects, create(objects, "unallocated"), "values")
    assert row["value"] == children(objects, row)["error"]["value"] == "<no data is allocated>"


def test_the_stack_and_locals_at_a_stop(fresh_objects):
    debugger = fresh_objects
    debugger("break show")
    debugger("continue")
    frames = debugger.mi("-stack-list-arguments 2")["stack-args"]
    assert '"counting" f32[10, 8, 3, 2]' in frames[0]["args"][0]["value"]
    for local in debugger.mi("-stack-list-variables 0")["variables"]:
        assert "min=0 max=479" in create(debugger, local["name"])["value"]


def test_it_opens_with_no_debug_information(tmp_path):
    with Debugger.stopped_in(tmp_path, "static", "objects") as debugger:
        root = create(debugger, '$ml_tensor("strided")')
        assert root["value"].startswith('"strided" f32[3, 4] = VIEW("counting"), min=2')
        assert descend(debugger, root, "values", "[1]", "[2]")["value"] == "24"
