"""`print` on ggml's types."""

import re

import numpy as np
import pytest
from builds import EVERY_BUILD
from debugger import Debugger, GdbError

PRODUCT = '"product" f32[256, 7] = MUL_MAT("weight", "input"), NaN=7 first at [37, 0], min='


def numbers(text):
    return [float(word) for word in re.findall(r"[-\w.+]+", text) if word != "..."]


def test_a_pointer_is_one_line_of_exact_statistics(objects):
    address, text = objects.value("product").split(" ", 1)
    finite = objects.expected("product")
    finite = finite[np.isfinite(finite)].astype(float)
    assert address == objects.value("/x product")
    assert text == (
        f"{PRODUCT}{finite.min():.4g} max={finite.max():.4g}"
        f" mean={finite.mean():.4g} std={finite.std():.4g}"
    )


def test_a_value_adds_its_dequantized_edges(objects):
    summary, *rows = objects.value("*weight").splitlines()
    assert summary.startswith('"weight" q4_K[512, 256] 72 KiB, NaN=256 first at [256, 37], min=')
    edges = [0, 1, 2, -3, -2, -1]
    expected = objects.expected("weight").reshape(256, 512)[np.ix_(edges, edges)]
    assert numbers(" ".join(rows)) == [float(f"{value:.4g}") for value in expected.ravel()]
    assert len({len(row) for row in rows if row.strip() != "...,"}) == 1


def test_a_view_shows_its_own_elements(objects):
    assert objects.value("*strided").splitlines() == [
        '"strided" f32[3, 4] = VIEW("counting"), min=2 max=64 mean=33 std=22.38',
        "  [[ 2,  3,  4],",
        "   [22, 23, 24],",
        "   [42, 43, 44],",
        "   [62, 63, 64]]",
    ]


def test_edge_cases_of_values(objects):
    assert "min=-9223372036854775807 max=9223372036854775806" in objects.value("integers")
    assert objects.value("*empty") == '"empty" f32[4, 0], no elements'
    assert objects.value("*odd_name").splitlines() == [
        r'"a\u001b[2J\"b\n\u00e9" f32[1] 4 B, min=1e-30 max=1e-30 mean=1e-30 std=0',
        "  [1e-30]",
    ]
    assert "min=1 max=1" in objects.value("guarded")


def test_references_copies_and_backtraces(fresh_objects):
    debugger = fresh_objects
    debugger("break show if pointer == product")
    debugger("continue")
    shown = debugger.value("*pointer")
    assert shown.startswith(PRODUCT)
    assert debugger.value("reference") == debugger.value("copy") == shown
    debugger("set $kept = *pointer")
    assert debugger.value("$kept") == shown
    assert re.search(r'pointer=0x\w+ "product" f32\[256, 7\], reference=', debugger("backtrace"))


def test_the_budget_limits_a_scan_and_says_so(fresh_objects):
    debugger = fresh_objects
    assert "NaN=1 +Inf=1 first at [9, 1300]" in debugger.value("large")
    debugger("set ml scan-budget 100000")
    text = debugger.value("large")
    assert "partial scan of [0:1000, 0:100]: min=" in text
    assert "NaN" not in text
    assert debugger.json("ml stats large")["nan"] == 1
    first, second = debugger.value("product->src").split(", 0x")[:2]
    assert "partial scan of [0:512, 0:195]" in first
    assert "partial scan of [0:512, 0:3]" in second
    debugger("set ml scan-budget 0")
    assert debugger.value("large").endswith("not scanned")


def test_gdbs_print_settings_are_honoured(objects):
    assert "view_src = 0x0" in objects("print -raw-values -- *input")
    assert objects("print -address off -- product").partition(" = ")[2].startswith(PRODUCT)
    counts = [
        len(numbers(objects(f"print -elements {limit} -- *counting").split("\n", 1)[1]))
        for limit in (30, 200, "unlimited")
    ]
    assert counts == [2 * 2 * 2 * 2, 4 * 4 * 3 * 2, 6 * 6 * 3 * 2]


def test_one_printer_can_be_disabled(fresh_objects):
    fresh_objects("disable pretty-printer global mlpeek;ggml_tensor")
    assert "view_src = 0x0" in fresh_objects.value("*input")
    assert "graph of" in fresh_objects.value("graph")
    fresh_objects("enable pretty-printer global mlpeek;ggml_tensor")
    assert "min=" in fresh_objects.value("*input")


def test_other_types(objects):
    graph = 'graph of 2 nodes and 2 leafs, ending in "activated" f32[256, 7]'
    assert objects.value("graph").endswith(graph)
    assert re.search(r"context of 16 tensors, [\d.]+ MiB of 16 MiB used$", objects.value("context"))
    assert objects.value("buffer").endswith(" CPU buffer of 256 B")
    assert (objects.value("half"), objects.value("brain_half")) == ("0.33301", "-1.5")
    assert objects.value("/x half") == "0x3554"
    block = objects.value("*(block_q4_K *) weight->data")
    expected = objects.expected("weight")[[0, 1, 2, 253, 254, 255]]
    assert numbers(block.removeprefix("q4_K block ")) == [float(f"{v:.4g}") for v in expected]


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("null_tensor", "<null>"),
        ("wild_tensor", "<cannot read memory at 0xdead0>"),
        ("(ggml_tensor *) input->data", "<not a ggml_tensor: its shape would be"),
        ("(ggml_tensor *) buffered->data", "<not a ggml_tensor: "),
        ("(ggml_tensor *) ((char *) input + 1)", "is misaligned>"),
        ("*unallocated", "<no data is allocated>"),
        ("*in_freed_buffer", "was freed, or is not a ggml_backend_buffer>"),
        ("freed_context", "<freed, or not a ggml_context>"),
        ("(ggml_cgraph *) input->data", "<freed, or not a ggml_cgraph>"),
    ],
)
def test_what_is_not_there_gives_a_reason(objects, expression, reason):
    text = objects.value(expression)
    assert reason in text
    assert "\n" not in text


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("type = (ggml_type) 77", "type77[512, 7] <type 77 is not in this ggml's table of types>"),
        ("type = (ggml_type) 4", "<type 4 is not in this ggml's table of types>"),
        ("type = (ggml_type) -5", "<not a ggml_tensor: its type would be -5>"),
        ("op = (ggml_op) 5000", "<not a ggml_tensor: its op would be 5000>"),
        ("ne[1] = -1", "<not a ggml_tensor: its shape would be [512, -1, 1, 1]>"),
        ("ne[2] = 0x7fffffffffff", "<not a ggml_tensor: its shape would be"),
        ("ne[1] = 8", "do not fit in its place in the context>"),
        ("nb[1] = -2048", "do not fit in its place in the context>"),
        ("nb[0] = 0", "<it is half built: nb[0] is 0>"),
        ("nb[1] = 0", "<it is half built: nb[1] is 0>"),
        ("type = GGML_TYPE_Q4_0", "<its rows are not whole q4_0 blocks>"),
        ("data = (void *) 0x1000", "<cannot read memory at 0x1000>"),
        ("buffer = (ggml_backend_buffer *) 0x1000", "is not a ggml_backend_buffer>"),
    ],
)
def test_a_damaged_tensor_gives_a_reason(objects, damage, reason):
    objects("set $intact = *victim")
    objects.poke(f"victim->{damage}")
    text = objects.value("*victim")
    with pytest.raises(GdbError) as refusal:
        objects("ml stats victim")
    objects.poke("*victim = $intact")
    assert reason in text
    assert "\n" not in text
    assert reason.rpartition("<")[2].rstrip(">") in str(refusal.value)


@pytest.mark.parametrize("build", EVERY_BUILD)
def test_objects_print_by_address_and_name_in_any_build(build, tmp_path):
    with Debugger.stopped_in(tmp_path, build, "objects") as debugger:
        assert debugger.value('$ml_tensor("product")').startswith(PRODUCT)
        addresses = {tensor["name"]: tensor["address"] for tensor in debugger.tensors()}
        assert '= SILU("product"), NaN=7' in debugger.value(f"$ml({addresses['activated']})")
        assert "<no data is allocated>" in debugger.value(f"$ml({addresses['unallocated']})")
        assert "min=0 max=0" in debugger.value(f"$ml({addresses['buffered']})")
        assert "freed" not in addresses
        counting = np.arange(480, dtype=np.float32).reshape(2, 3, 8, 10)
        assert (debugger.saved('"permuted"') == counting.transpose(0, 3, 1, 2)).all()


@pytest.mark.matrix
def test_opaque_pointers_print_with_no_debug_information_for_ggml(tmp_path):
    with Debugger.stopped_in(tmp_path, "conda", "objects") as debugger:
        assert debugger.value("$ml(*(void **) &graph)").startswith("graph of 2 nodes and 2 leafs")
        assert debugger.value("$ml(*(void **) &context)").startswith("context of 16 tensors")
        assert debugger.value("$ml((*(void ***) &buffered)[1])") == "CPU buffer of 256 B"
