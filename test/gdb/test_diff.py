"""`ml diff`, and the .npy files that it reads and `ml save` writes, against numpy."""

import io
import os
import pickle

import numpy as np
import pytest
from arena import TYPES, generators, place, random_values, shapes
from debugger import Debugger, assert_same_bits
from hypothesis import given, settings
from hypothesis import strategies as st

FILE_TYPES = [*TYPES, "u1", "u2", "u4", "u8", "g", "?"]
tolerances = st.sampled_from([0, 0.1, 1])


def check_against_numpy(found, actual, expected, atol, rtol):
    a, e = actual.astype(np.float64), expected.astype(np.float64)
    differs = ~np.isclose(a, e, rtol=rtol, atol=atol, equal_nan=True)
    finite = np.isfinite(a) & np.isfinite(e)
    a, e = np.where(finite, a, 0), np.where(finite, e, 0)
    error = np.abs(a - e)
    rank = len(found["actual"]["shape"])

    def first(mask):
        return list(np.argwhere(mask)[0][::-1])[:rank] if mask.any() else None

    assert (found["count"], found["finite"]) == (a.size, finite.sum())
    assert (found["equal"], found["mismatches"]) == (not differs.any(), differs.sum())
    assert found["nonfinite_disagreements"] == (differs & ~finite).sum()
    assert found["first_mismatch"] == first(differs)
    assert found["max_abs"] == error.max()
    assert found["max_abs_at"] == first((error == error.max()) & (error > 0))
    assert found["expected_absmax"] == np.abs(e).max()
    with np.errstate(all="ignore"):
        measures = {
            "nmse": (error**2).sum() / (e**2).sum() if error.any() else 0,
            "cosine": (a * e).sum() / np.sqrt((a**2).sum() * (e**2).sum()),
            "expected_rms": np.sqrt((e**2).sum() / max(finite.sum(), 1)),
        }
    for key, value in measures.items():
        assert float(found[key]) == pytest.approx(value, rel=1e-9, abs=1e-13, nan_ok=True), key


def near_copy(generator, values, dtype):
    others = random_values(generator, values.shape, dtype)
    with np.errstate(all="ignore"):
        copy = values.astype(dtype)
    changed = generator.random(values.shape) < generator.choice([0, 1e-4, 0.3])
    return np.where(changed, others, copy).astype(dtype)


@settings(max_examples=40)
@given(shapes, generators, st.data())
def test_two_tensors_compare_and_save_as_in_numpy(arena, shape, generator, data):
    actual = random_values(generator, shape, generator.choice(list(TYPES)))
    expected = near_copy(generator, actual, generator.choice(list(TYPES)))
    for name, values in (("one", actual), ("other", expected)):
        place(arena, name, values, data.draw(st.permutations(range(len(shape)))))
    atol, rtol = data.draw(tolerances), data.draw(tolerances)
    found = arena.json(f"ml diff -atol {atol} -rtol {rtol} one, other")
    check_against_numpy(found, actual, expected, atol, rtol)
    assert_same_bits(arena.saved("one"), actual.astype("f4") if actual.dtype == "f2" else actual)


@pytest.mark.parametrize("code", FILE_TYPES)
@settings(max_examples=3)
@given(shapes, generators)
def test_files_that_numpy_writes(arena, code, shape, generator):
    actual = random_values(generator, shape, "f4")
    place(arena, "one", actual)
    expected = near_copy(generator, actual, code)
    for byte_order, layout, version in zip("<>>", "FCF", generator.permutation([1, 2, 3])):
        stored = expected.astype(expected.dtype.newbyteorder(byte_order), order=layout)
        with open(arena.folder / "file.npy", "wb") as file:
            np.lib.format.write_array(file, stored, (int(version), 0))
        check_against_numpy(arena.json("ml diff -file file.npy one"), actual, expected, 0, 0)


def test_numbers_that_a_double_cannot_square_or_hold(arena):
    for scale in (1e-200, 1e200):
        place(arena, "one", np.array([3.0, 5.0, np.nan]) * scale)
        place(arena, "other", np.array([3.0, 4.0, np.nan]) * scale)
        found = arena.json("ml diff one, other")
        assert (found["mismatches"], found["nmse"]) == (1, pytest.approx(1 / 25))
    place(arena, "one", np.array([-1, 2**62 + 1]))
    np.save(arena.folder / "file.npy", np.array([2**64 - 1, 2**62], "u8"))
    assert arena.json("ml diff -file file.npy one")["mismatches"] == 2
    assert f"1 at [1]: {2**62 + 1} vs {2**62}" in arena("ml diff -slice 1: -file file.npy one")


def test_the_text(arena):
    place(arena, "one", np.array([[1, 2, 3], [np.nan, 5.000001, -np.inf]], "f4"))
    np.save(arena.folder / "file.npy", np.array([[[1, 2, 3.5], [4, 5, -np.inf]]]))
    assert arena("ml diff -file file.npy one").splitlines() == [
        '"one" f32[3, 2] vs "file.npy" f64[1, 2, 3]: different in 3 of 6 elements (50%)',
        "  first       at [2, 0]: 3 vs 3.5",
        "  non-finite  NaN or Inf disagrees in 1 and agrees in 1; the measures leave these out",
        "  max error   0.5 at [2, 0]: 3 vs 3.5",
        "  NMSE        0.005917",
        "  cosine      0.997721569",
    ]
    assert arena("ml diff -slice 1 -rtol 1e-6 -file file.npy one").splitlines()[:2] == [
        '"one" f32[2], the slice [1, 0:2], vs "file.npy" f64[1, 2]: equal in 2 elements,'
        " within atol=0 rtol=1e-06",
        "  max error  9.537e-07 at [1, 1]: 5.000001 vs 5",
    ]


@pytest.mark.parametrize(
    "name", ["weight", "transposed_weight", "weight_rows", "permuted", "integers", "empty"]
)
def test_a_tensor_equals_its_own_file(objects, name):
    count = objects.saved(name).size
    found = objects.json(f"ml diff -file saved.npy {name}")
    assert (found["equal"], found["count"], found["max_abs"]) == (True, count, 0)


def test_a_slice_compares_with_its_own_file(objects):
    objects.saved("weight", "100:3:-7,37:")
    assert objects.json("ml diff -slice 100:3:-7,37: -file saved.npy weight")["equal"]


def test_a_core_compares_with_a_file(fresh_objects):
    values = fresh_objects.saved("large")
    values[1499, 3] += 1
    np.save(fresh_objects.folder / "saved.npy", values)
    program, core = fresh_objects.process.args[-1], fresh_objects.dump_core()
    with Debugger(fresh_objects.folder, program, core) as debugger:
        found = debugger.json("ml diff -file saved.npy large")
    assert (found["mismatches"], found["max_abs_at"]) == (1, [3, 1499])
    assert (found["actual"]["source"], found["expected"]["source"]) == ("core", "file")


def test_operands_split_at_the_top_level_only(objects):
    objects("frame function main")
    for operands in (
        '"input","input"',
        "(0, input), product->src[0, 1]",
        r'"a\u001b[2J\"b\n\u00e9", odd_name',
        "static_cast<ggml_tensor *>(input) , input",
        "guarded, undumped",
        "undumped, guarded",
    ):
        assert ": equal in" in objects(f"ml diff {operands}") and "\033" not in objects.output
    assert objects('complete ml diff input, "weight_r') == 'ml diff input, "weight_rows'
    assert objects("complete ml diff -file weight.exp") == "ml diff -file weight.expected"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("input", "usage: ml diff"),
        ("-file a.npy input, input", "usage: ml diff"),
        ("input,", "name a tensor"),
        ('"a,b", input', 'no tensor is named "a,b"'),
        ("-atol -1 input, input", '-atol needs a finite number of 0 or more, not "-1"'),
        ("-rtol 1e999 input, input", "-rtol needs a finite number"),
        ("input, product", 'of "input" f32[512, 7] and "product" f32[256, 7] differ'),
        ("weight, transposed_weight", "differ; one is transposed"),
        ("undumped, cut_off", '"cut_off" f32[1024, 2]: cannot read memory at'),
        ("cut_off, undumped", '"cut_off" f32[1024, 2]: cannot read memory at'),
        ("buffered, unallocated", '"unallocated" f32[64]: no data is allocated'),
        ("-file nonesuch.npy input", 'cannot read "nonesuch.npy": No such file'),
        ("-file . input", "it is not a regular file"),
    ],
)
def test_a_mistake_gives_one_line(objects, arguments, reason):
    assert reason in objects.error(f"ml diff {arguments}")


def written(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text.encode()


def with_shape(text):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {text}}}")


REFUSALS = {
    "one is transposed (ggml lists axes innermost first, so its tensor pairs with (4, 3))": [
        written(np.zeros((3, 4))),
        with_shape("(3L, 4L)") + bytes(48),
    ],
    "may need reshaping": [written(np.zeros(12))],
    "pickled": [written(np.array([{}])), pickle.dumps(np.zeros(3))],
    "zip archive": [written(np.zeros(3), np.savez)],
    "structured": [written(np.zeros(3, "f4,i4"))],
    "complex numbers": [written(np.zeros(3, "c8"))],
    "strings": [written(np.array(["a"]))],
    "times": [written(np.zeros(3, "M8[s]"))],
    "truncated, with 95 of its 96 bytes": [written(np.zeros((4, 3)))[:-1]],
    "truncated in its header": [written(np.zeros(3))[:length] for length in (0, 3, 7, 9, 60)],
    "not a .npy file": [b"1, 2, 3\n"],
    "format is 4.0": [b"\x93NUMPY\x04\x00"],
    "too long": [with_header(" " * 20000)],
    "over the limit": [written(np.zeros((1,) * 9)), with_shape((2**62, 0))],
    "damaged": [
        *map(with_shape, ["(-1,)", "3", "(1.5,)", "(True,)", "exit()"]),
        *map(with_header, ["{}", "{[]: 1}", "(" * 5000, "-" * 5000 + "1", "\0"]),
    ],
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_bad_file_gets_a_clear_refusal(objects, reason):
    for contents in REFUSALS[reason]:
        (objects.folder / "bad.npy").write_bytes(contents)
        assert reason in objects.error("ml diff -file bad.npy strided"), contents[:80]


def test_a_pipe_is_not_waited_for(objects):
    os.mkfifo(objects.folder / "pipe")
    assert "not a regular file" in objects.error("ml diff -file pipe input")
