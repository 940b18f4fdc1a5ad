"""`ml print`, `ml stats`, `ml save`, the functions and the settings."""

import os

import numpy as np
import pytest
from debugger import Debugger, assert_same_bits
from hypothesis import given, settings
from hypothesis import strategies as st

COUNTING = np.arange(480, dtype=np.float32).reshape(2, 3, 8, 10)


def picks_for(count):
    bound = st.none() | st.integers(-count - 2, count + 2)
    step = st.none() | st.integers(-count, count).filter(bool)
    return st.integers(-count, count - 1) | st.builds(slice, bound, bound, step)


def pick_text(pick):
    if isinstance(pick, int):
        return str(pick)
    return ":".join(
        "" if part is None else str(part) for part in (pick.start, pick.stop, pick.step)
    )


@pytest.mark.parametrize("name", ["permuted", "weight", "transposed_weight", "weight_rows"])
@settings(max_examples=40)
@given(data=st.data())
def test_slices_mean_what_they_mean_in_numpy(objects, name, data):
    weight = objects.expected("weight").reshape(256, 512)
    whole = {
        "permuted": COUNTING.transpose(0, 3, 1, 2),
        "weight": weight,
        "transposed_weight": weight.T,
        "weight_rows": weight[1:10:2, 256:],
    }[name].T
    rank = data.draw(st.integers(1, whole.ndim))
    picks = tuple(data.draw(picks_for(count)) for count in whole.shape[:rank])
    text = ",".join(map(pick_text, picks))
    expected = whole[picks].T

    saved = objects.saved(name, text)
    assert saved.shape == expected.shape
    assert_same_bits(saved, expected)
    stats = objects.json(f"ml stats -slice {text} {name}")
    first = np.argwhere(np.isnan(expected))
    assert (stats["shape"], stats["nan"]) == (list(expected.shape[::-1]), len(first))
    assert stats["first_nonfinite"] == (list(first[0][::-1]) if len(first) else None)


def test_stats_as_text(objects):
    assert objects("ml stats -slice [1:3, 0, 0, 1] counting").splitlines() == [
        '"counting" f32[2], the slice [1:3, 0, 0, 1]',
        "  elements    2 (0 zero)",
        "  non-finite  none",
        "  min         241",
        "  max         242",
        "  absmax      242",
        "  mean        241.5",
        "  std         0.5",
        "  sum         483",
    ]
    assert "NaN=1 first at [37, 2]" in objects("ml stats -slice 30:,2 product")


def test_json_spells_out_numbers_that_are_not_finite(objects):
    stats = objects.json("ml stats -slice 37 product")
    assert (stats["nan"], stats["min"], stats["sum"]) == (7, "nan", 0)
    assert objects.json("ml print -slice 9,1300 large")["values"] == "inf"
    assert objects.json("ml print -n 1 strided")["values"] == [
        [2, "...", 4],
        "...",
        [62, "...", 64],
    ]


def test_print_options(objects):
    assert objects("ml print -slice 0:8,1,0,0 counting").splitlines()[1] == (
        "  [10, 11, 12, 13, 14, 15, 16, 17]"
    )
    assert objects("ml print -n 1 -slice :,::-7,0,0 -- counting").splitlines()[1:] == [
        "  [[70, ..., 79],",
        "   [ 0, ...,  9]]",
    ]
    heading, *rows = objects("ml print -around-nan -n 1 large").splitlines()
    assert heading == '"large" f32[3, 3], the slice [4:7, 1399:1402], around [5, 1400]'
    assert rows[1].split(",")[1].strip() == "nan"
    assert "around [9, 1300]" in objects("ml print -around -slice :,:1400 large")


def test_operands(objects):
    address = objects.value("/x input")
    objects("print input")
    for operand in ("*input", '"input"', address, "$", "product->src[1]", f"$ml({address})"):
        assert objects.json(f"ml stats {operand}")["name"] == "input"
    assert objects.json(r'ml stats "a\u001b[2J\"b\n\u00e9"')["count"] == 1


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ml stats", "name a tensor"),
        ("ml stats null_tensor", "null ggml_tensor pointer"),
        ("ml stats 0", "null ggml_tensor pointer"),
        ("ml stats wild_tensor", "cannot read memory at 0xdead0"),
        ("ml stats *wild_tensor", "cannot read memory at 0xdead0"),
        ("ml stats -1", "misaligned"),
        ("ml stats graph", "a ggml_cgraph is not a tensor"),
        ("ml stats 1.5", "a value of type `double` is not a tensor"),
        ("ml stats nonesuch", 'No symbol "nonesuch"'),
        ('ml stats "nonesuch"', 'no tensor is named "nonesuch"'),
        ('ml stats "input', "is not one name in double quotes"),
        ('ml stats "twin"', '2 tensors are named "twin": 0x'),
        ("ml stats cut_off", '"cut_off" f32[1024, 2]: cannot read memory at 0x'),
        ("ml stats ggml_get_first_tensor(context)", "would call into the program"),
        ("ml stats victim = input", "would call into the program or write to it"),
        ("ml stats -slice", "-slice needs a value"),
        ("ml stats -slice a:b input", 'bad slice "a:b"'),
        ("ml stats -slice 1,,2 input", 'bad slice "1,,2"'),
        ("ml stats -slice ::0 input", "a step cannot be zero"),
        ("ml stats -slice 512 input", 'index 512 is outside axis 0 of "input" f32[512, 7]'),
        ("ml stats -slice 0,0,0,0,0 input", "the slice has 5 axes"),
        ("ml stats -x input", 'unknown option "-x"'),
        ("ml print -n 0 input", "-n needs a whole number"),
        ("ml print -n 9999 large", "over the limit of 1048576 values"),
        ("ml print -around-nan input", "it holds no NaN or Inf"),
        ("ml save input", "usage: ml save"),
        ("ml save /nonesuch/a.npy input", 'cannot write "/nonesuch/a.npy": No such file'),
        ("ml save . input", "it is not a regular file"),
        ("ml list (", 'bad pattern "("'),
        ("ml relocate a", "only a core"),
        ("ml frobnicate", "Undefined ml command"),
        ("set ml precision 0", "ml precision must be from 1 to 17"),
        ("print $ml_nan()", "Usage: $ml_nan(TENSOR)"),
        ("print $ml_is(input, 1)", "expected text in double quotes"),
        ("print $ml_nan(unallocated)", "no data is allocated"),
    ],
)
def test_a_mistake_gives_one_line(objects, command, reason):
    assert reason in objects.error(command)


def test_a_failed_save_loses_nothing(objects):
    objects('ml save "a b;$(c).npy" strided')
    before = sorted(os.listdir(objects.folder))
    objects.error('ml save "a b;$(c).npy" cut_off')
    assert sorted(os.listdir(objects.folder)) == before
    assert np.load(objects.folder / "a b;$(c).npy").shape == (4, 3)


def test_functions(objects):
    assert objects.value("$ml_nan(product)") == objects.value('$ml_nan("product")') == "7"
    assert objects.value("$ml_absmax(*counting)") == "479"
    matches = ['product, "prod"', 'product, "duct"', 'product, "x|duct"', 'null_tensor, ""']
    assert [objects.value(f"$ml_is({match})") for match in matches] == ["1", "0", "1", "0"]
    assert objects.value('$ml_tensor("weight").ne[1]') == "256"


def test_a_condition_reads_afresh_at_each_hit(fresh_objects):
    fresh_objects('break show if $ml_nan(pointer) && $ml_is(reference, "act")')
    fresh_objects("continue")
    assert '"activated"' in fresh_objects.value("pointer")
    fresh_objects.poke("((float *) activated->data)[37] = 0")
    assert fresh_objects.value("$ml_nan(pointer)") == "6"


def test_settings(fresh_objects):
    fresh_objects("set ml precision 2")
    fresh_objects("set ml edge-items 1")
    assert fresh_objects.value("*strided").splitlines()[1] == "  [[ 2, ...,  4],"
    assert fresh_objects.value("strided").endswith("std=22")
    assert "ml precision is 2" in fresh_objects("show ml")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("ml sta", "ml stats"),
        ("ml print -ar", "ml print -around-nan"),
        ("ml print -around-n", "ml print -around-nan"),
        ("ml stats -json transposed_w", "ml stats -json transposed_weight"),
        ("ml stats product->view_s", "ml stats product->view_src"),
        ('ml stats "weight_r', 'ml stats "weight_rows'),
        ("ml scan transp", "ml scan transposed_weight"),
        ("ml save weight.exp", "ml save weight.expected"),
        ("ml save a.npy transposed_w", "ml save a.npy transposed_weight"),
    ],
)
def test_completion(objects, typed, completed):
    assert objects(f"complete {typed}") == completed


def test_every_command_has_help(objects):
    lines = (objects("complete ml ") + "\n" + objects("complete ml catch ")).splitlines()
    for line in set(lines) - {"ml catch"}:
        assert f"Usage: {line}" in objects(f"help {line}")


def test_long_work_shows_progress_and_stops_on_ctrl_c(tmp_path):
    with Debugger.stopped_in(tmp_path, "current", "large", "f32", 2) as debugger:
        for threads in (1, 2):
            debugger(f"set ml threads {threads}")
            debugger.send('-interpreter-exec console "ml stats endless"')
            debugger.receive(until="% (Ctrl-C stops it)")
            debugger.interrupt()
            assert debugger.receive()["payload"]["msg"] == "Quit"
            assert "Exception" not in debugger.output
        assert "partial scan of [0:4096, 0:4096]" in debugger.value("endless")


def test_the_guard_notices_a_call_and_a_write(fresh_objects):
    with pytest.raises(AssertionError, match="and the program"):
        fresh_objects("print victim->flags = 1")
    fresh_objects.send('-interpreter-exec console "print (int) getpid()"')
    fresh_objects.receive()
    assert "call" in fresh_objects.disturbances()
