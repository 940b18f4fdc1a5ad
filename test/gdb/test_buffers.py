"""`$ml_view`, C arrays and standard containers as tensors."""

import numpy as np
import pytest
from debugger import Debugger, assert_same_bits, fixture

GRID = np.arange(6, dtype=np.float32).reshape(2, 3)
DOUBLES = np.arange(100_000) + 0.5


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Debugger.stopped_in(tmp_path_factory.mktemp("buffers"), "current", "buffers") as debugger:
        yield debugger


@pytest.fixture(scope="module", params=["live", "core"])
def buffers(request, live):
    if request.param == "live":
        yield live
        return
    with Debugger(live.folder, fixture("current", "buffers"), live.dump_core()) as debugger:
        yield debugger


@pytest.mark.parametrize(
    ("operand", "values"),
    [
        ("grid", GRID),
        ("grid[1]", GRID[1]),
        ("grid[0][1]@4", GRID.ravel()[1:5]),
        ("small", np.int8([-1, 2, -3, 4])),
        ("halves", np.float32([1, -2])),
        ("nested", np.int16([[1, 2], [3, 4], [5, -6]])),
        ("doubles", DOUBLES),
        ("empty", DOUBLES[:0]),
        ("middle", DOUBLES[10:14]),
        ("fixed", GRID[1]),
        ('$ml_view(grid, "f32", 3, 2)', GRID.reshape(3, 2)),
        ('$ml_view(&grid[0][0], "float32", 3, 2, "4, 12")', GRID.T),
        ('$ml_view((long) &grid[1][2], "F32", 6, "-4")', GRID.ravel()[::-1]),
        ('$ml_view(doubles, "f64", 100, 1000)', DOUBLES.reshape(100, 1000)),
        ('$ml_view((char *) grid + 2, "bf16", 6, "4")', GRID.ravel()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_operands(buffers, operand, values):
    saved = buffers.saved(operand)
    assert saved.shape == values.shape
    assert_same_bits(saved, values)


@pytest.mark.parametrize(("index", "name"), [(0, "q4_K"), (1, "iq3_xxs")])
def test_quantized_buffers_equal_ggmls_own_values(buffers, index, name):
    expected = buffers.expected(name).reshape(4, 256)
    assert_same_bits(buffers.saved(f'$ml_view(blocks[{index}], "{name}", 4, 256)'), expected)
    size = int(buffers.value(f'$ml_field(blocks[{index}], "shape")').strip("[]")) // 4
    strided = f'$ml_view(blocks[{index}], "{name}", 2, 256, "{2 * size}, {size}")'
    assert_same_bits(buffers.saved(strided), expected[::2])


@pytest.mark.parametrize(
    ("operand", "reason"),
    [
        ("bits", "packs its items"),
        ("words", "and not numbers"),
        ("{1.5, 2.5}", "not in memory"),
        ('$ml_view(grid, "f33", 2)', 'no type "f33"'),
        ('$ml_view(grid, "f32")', "dimensions"),
        ('$ml_view(grid, "f32", -2)', "negative"),
        ('$ml_view(grid, "f32", 1.5)', "whole number"),
        ('$ml_view(grid, "f32", 2, 3, "4")', "give 2 strides"),
        ('$ml_view(grid, "f32", 2, "four")', "not whole numbers"),
        ('$ml_view(grid, "q4_0", 33)', "multiple of 32"),
        ('$ml_view(1.5, "f32", 2)', "not a"),
        ('$ml_view(0, "f32", 2)', "null"),
        ('$ml_view(4096, "f32", 2)', "cannot read memory"),
        ('$ml_view(reserved, "f32", 2)', "may be a GPU's"),
        ("$ml_view(grid)", "Usage"),
    ],
)
def test_a_bad_operand_gets_one_line(live, operand, reason):
    assert reason in live.error(f"ml stats {operand}")


def test_print_and_a_watch_window(live):
    assert live.value("grid") == "{{0, 1, 2}, {3, 4, 5}}"
    assert live.value('$ml_view(grid, "f32", 2, 3)').endswith("[[0, 1, 2],\n   [3, 4, 5]]")
    assert live.value("$ml_absmax(nested)") == "6"
    assert "$ml_view" in live.error("print $ml_absmax(grid)")
    name = live.mi(r'-var-create - * "$ml_view(grid, \"f32\", 2, 3)"')["name"]
    for step in ("values", "[1]", "[2]"):
        children = live.mi(f'-var-list-children --all-values "{name}"')["children"]
        child = next(each for each in children if each["exp"] == step)
        name = child["name"]
    assert child["value"] == "5"


def test_a_condition(tmp_path):
    with Debugger.stopped_in(tmp_path, "current", "buffers") as debugger:
        debugger('break step if $ml_nan($ml_view(values, "f32", count))')
        debugger("continue")
        assert debugger.value("round") == "4"
