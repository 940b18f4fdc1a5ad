"""Repacked weights, devices and forks: where reading the bytes by their type would lie."""

import numpy as np
import pytest
from debugger import Debugger, assert_same_bits


@pytest.fixture(scope="module", params=["current", "current-stripped"])
def backends(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backends")
    with Debugger.stopped_in(folder, request.param, "backends") as debugger:
        yield debugger


def test_every_packing_decodes_to_the_original_values(backends):
    names = [tensor["name"] for tensor in backends.tensors("forced", "chosen")]
    assert sum(name.startswith("forced") for name in names) == 18
    assert {"chosen.q4_0.8x8", "chosen.q4_K.8x8", "chosen.iq4_nl.8x8"} <= set(names)
    for name in names:
        expected = backends.expected(name).reshape(2, 16, 512)
        assert_same_bits(backends.saved(f'"{name}"'), expected, name)
        assert_same_bits(
            backends.saved(f'"{name}"', "500:7:-9,5:,1"), expected[1, 5:, 500:7:-9], name
        )
        assert_same_bits(
            backends.saved(f'"view.{name}"'), expected.reshape(32, 512)[3:28:3, 256:], name
        )


def test_a_scan_of_repacked_weights_finds_just_the_real_faults(backends):
    found = {bad["name"]: bad for bad in backends.json("ml scan forced chosen")["nonfinite"]}
    for tensor in backends.tensors("forced", "chosen"):
        nans = np.isnan(backends.expected(tensor["name"])).sum()
        assert found.get(tensor["name"], {"nan": 0})["nan"] == nans
    assert [name for name in found if name.startswith("chosen")] == ["chosen.q4_K.8x8"]
    assert "first at [256, 5, 1]  bad scale in row 5 of matrix 1, block 1" in backends(
        "ml scan chosen"
    )


@pytest.mark.parametrize(
    ("name", "heading", "reason"),
    [
        ("on_device", "f32[512, 16, 2]", "its data is on a device ("),
        ("for_amx", "q4_0[512, 16, 2]", "its data is packed for AMX"),
        ("fork_type", "tl2[512, 16, 2]", "no decoder for type tl2 with blocks of 256 in 54 bytes"),
        ("fork_size", "tq2_0[512, 16, 2]", "no decoder for type tq2_0 with blocks of 256 in 68"),
    ],
)
def test_what_cannot_be_decoded_is_named_and_shows_no_values(backends, name, heading, reason):
    text = backends.value(f'$ml_tensor("{name}")')
    assert text.startswith(f'"{name}" {heading}')
    assert f"<{reason}" in text
    assert "min=" not in text
    assert reason in backends.error(f'ml stats "{name}"')
    scan = backends.json(f"ml scan {name}")
    assert scan["scanned"] == 0
    assert reason in scan["skipped"][0]["reason"]
