"""`ml plot`: its numbers against numpy, its text, and its pictures."""

import os
import pty
import re
import struct
import subprocess
import zlib
from contextlib import suppress

import numpy as np
import pytest
from arena import TYPES, generators, place, random_values, shapes
from debugger import GDB, LOADER, fixture
from hypothesis import given, settings
from hypothesis import strategies as st

BLACK, YELLOW, GREEN = (0, 0, 0), (255, 224, 0), (0, 192, 64)
BLUE, RED = (28, 76, 168), (184, 24, 40)


def extremes(values, plot):
    """What the manual says of each cell."""
    matrix = values.astype(np.float64).reshape(-1, values.shape[-1])

    def by_cell(operation):
        rows = operation.reduceat(matrix, range(0, matrix.shape[0], plot["cell_rows"]), 0)
        return operation.reduceat(rows, range(0, matrix.shape[1], plot["cell_columns"]), 1)

    low, high, mean = by_cell(np.minimum), by_cell(np.maximum), np.nan_to_num(float(plot["mean"]))
    return np.where(abs(low - mean) > abs(high - mean), low, high)


def check_histogram(plot, values):
    edges = [float(edge) for edge in plot["edges"]]
    finite = values[np.isfinite(values)].astype(np.float64)
    bins = np.searchsorted(edges, finite, side="right") - 1
    assert plot["counts"] == np.bincount(bins).tolist() and plot["counts"][0]
    assert len(edges) == len(plot["counts"]) + 1
    assert 0 in edges or edges[0] * edges[-1] >= 0


@settings(max_examples=30)
@given(shapes, generators, st.data())
def test_cells_and_bins_agree_with_numpy(arena, shape, generator, data):
    values = random_values(generator, shape, generator.choice(list(TYPES)))
    values.flat[0] = 1
    place(arena, "one", values, data.draw(st.permutations(range(len(shape)))))
    plot = arena.json("ml plot one")
    np.testing.assert_array_equal(np.array(plot["cells"], np.float64), extremes(values, plot))
    check_histogram(arena.json("ml plot -hist one"), values)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(-20, 11) * 0.1,
        np.nextafter(np.arange(-20, 11) * 0.1, -np.inf),
        [7.25] * 3,
        [-0.0],
        [1, np.nextafter(1, 2)],
        [-5e-324, 5e-324],
        [-1.797e308, 1.797e308],
        [2**62, 2**62 + 1],
    ],
)
def test_values_on_edges_and_at_the_limits(arena, values):
    place(arena, "one", np.array(values))
    for option in ("", "-o plot.png"):
        check_histogram(arena.json(f"ml plot -hist {option} one"), np.array(values))
        assert arena.json(f"ml plot {option} one")["cells"] == [[float(value) for value in values]]


def test_quantized_tensors(objects):
    weight = objects.expected("weight").reshape(256, 512)
    check_histogram(objects.json("ml plot -hist weight"), weight)
    plot = objects.json("ml plot -slice 30:200,::-3 transposed_weight")
    expected = extremes(weight.T[::-3, 30:200], plot)
    np.testing.assert_array_equal(np.array(plot["cells"], np.float64), expected)


def test_the_text(arena):
    place(arena, "one", np.array([[-4, -2, 0, 1, 4], [np.nan, np.inf, -np.inf, 0, 0]], "f4"))
    assert arena("ml plot one").splitlines()[2:] == [
        "     0   1   2   3   4",
        "  0 |@@@@oooo....++++####|",
        "  1 |NNNNIIIIiiii........|",
        "  -4 @@OOoo--..++xxXX## 4   . 0   N NaN   I +Inf   i -Inf",
        "  axis 0 across; axis 1 down",
    ]
    clipped = arena("ml plot -limit 1 -slice 1:,:1 one").splitlines()
    assert clipped[2:4] == ["     1   2   3   4", "  0 |@@@@....########|"]
    assert clipped[4].startswith("  <=-1 @@OOoo--..++xxXX## >=1 ")
    place(arena, "one", np.array([-1] * 1000 + [1], "i1"))
    assert arena("ml plot -hist one").splitlines()[2:] == [
        "  [-1,  0)  1000 " + "#" * 62,
        "  [ 0,  1)     0",
        "  [ 1,  2)     1 .",
    ]


def test_shrinking_hides_nothing(arena):
    values = np.full((1500, 1000), 100, "f4")
    values[3, 999], values[700, 1], values[1499, 500] = np.nan, 0, -np.inf
    place(arena, "one", values)
    lines = arena("ml plot one").splitlines()
    cells = "".join(line.split("|")[1] for line in lines if "|" in line)
    assert cells.replace("#", "") == "N.i" and max(map(len, lines[2:])) < 80


def pixels_of(path):
    """Decodes a PNG with a palette and no filters, checking each chunk."""
    data, chunks = path.read_bytes(), {}
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    at = 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        assert zlib.crc32(data[at + 4 : end]).to_bytes(4, "big") == data[end : end + 4]
        kind = data[at + 4 : at + 8]
        chunks[kind], at = chunks.get(kind, b"") + data[at + 8 : end], end + 4
    width, height, *depth_and_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, width + 1)
    assert depth_and_type == [8, 3] and not rows[:, 0].any() and kind == b"IEND"
    return np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)[rows[:, 1:]]


def test_a_picture_shows_each_oddity_in_its_place(arena):
    values = np.zeros((1280, 1920), "f4")
    values[0, 0] = -5
    oddities = {BLACK: (1000, 17), YELLOW: (5, 900), GREEN: (640, 1500), RED: (1279, 1919)}
    for value, at in zip((np.nan, np.inf, -np.inf, 5), oddities.values()):
        values[at] = value
    place(arena, "one", values)
    assert 'Wrote its heat map to "a b.png"' in arena('ml plot -o "a b.png" one')
    pixels = pixels_of(arena.folder / "a b.png")
    top, left = np.argwhere((pixels == BLUE).all(2))[0]
    cells = pixels[top : top + 512 : 4, left : left + 768 : 4]
    for colour, (row, column) in oddities.items():
        assert np.argwhere((cells == colour).all(2)).tolist() == [[row // 10, column // 10]]


def test_a_histogram_has_a_bar_for_a_single_outlier(arena):
    place(arena, "one", np.array([1] * 10**6 + [-50], "f4"))
    arena("ml plot -hist -o plot.png one")
    pixels = pixels_of(arena.folder / "plot.png")
    outlier, bulk = ((pixels == colour).all(2).any(1).sum() for colour in (BLUE, RED))
    assert 10 <= outlier < bulk / 10


def test_a_name_stays_text(objects):
    assert "\033" not in objects("ml plot -o plot.png odd_name") + objects("ml plot odd_name")
    assert pixels_of(objects.folder / "plot.png").size


def test_colour_and_width_follow_the_settings(tmp_path):
    commands = ["run", "set width 50", "echo FIRST", "ml plot product"]
    commands += ["set style enabled off", "echo SECOND", "ml plot product", "kill", "quit"]
    settings_ = ["set confirm off", "set height 0", f"source {LOADER}"]
    arguments = [part for text in (*settings_, *commands) for part in ("-ex", text)]
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [GDB, "-q", "-nx", *arguments, fixture("current", "objects")],
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm-256color", "NO_COLOR": "", "DEBUGINFOD_URLS": ""},
        stdin=its_end,
        stdout=its_end,
    ):
        os.close(its_end)
        output = b""
        with open(terminal, "rb", buffering=0) as screen, suppress(OSError):  # EIO is its end.
            while data := screen.read(1 << 16):
                output += data
    coloured, plain = output.decode().partition("FIRST")[2].split("SECOND")
    assert "48;5;" in coloured and "48;5;" not in plain
    rows = re.findall(r".*\|", plain)
    assert len(rows) == 7 and all("N" in row and 40 < len(row) < 50 for row in rows)
    assert re.findall(r".*\|", re.sub("\033.*?m", "", coloured)) == rows


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("empty", '"empty" f32[4, 0]: it has no elements to draw'),
        ("-hist -slice 37 product", "it has no finite value to count"),
        ("-limit 0 input", "must be above 0"),
        ("-hist -limit 1 input", "-limit is for a heat map"),
        ("-o /nonesuch/a.png input", 'cannot write "/nonesuch/a.png": No such file'),
        ("cut_off", "cannot read memory at"),
    ],
)
def test_a_mistake_gives_one_line(objects, arguments, reason):
    assert reason in objects.error(f"ml plot {arguments}")
