"""Every element type against the ggml that made it: live, from a core, in each instruction set."""

import numpy as np
import pytest
from builds import EVERY_BUILD
from debugger import Debugger, assert_same_bits, fixture

PLAIN = {"f32": "f4", "f64": "f8", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
SINCE_2024 = {
    *PLAIN,
    *"f16 bf16 q4_0 q4_1 q5_0 q5_1 q8_0 q8_1 q2_K q3_K q4_K q5_K q6_K q8_K tq1_0 tq2_0".split(),
    *"iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s iq4_nl iq4_xs".split(),
}
PINNED = SINCE_2024 | {"mxfp4", "nvfp4", "q1_0", "q2_0", "f8_e4m3"}


def check_stats(stats, values):
    finite = values[np.isfinite(values)]
    bad = np.flatnonzero(~np.isfinite(values))
    assert stats["count"] == values.size
    assert stats["nan"] == np.isnan(values).sum()
    assert (stats["posinf"], stats["neginf"]) == (
        (values == np.inf).sum(),
        (values == -np.inf).sum(),
    )
    assert stats["zeros"] == (values == 0).sum()
    assert (stats["min"], stats["max"]) == (finite.min().item(), finite.max().item())
    assert stats["absmax"] == max(-finite.min().item(), finite.max().item())
    assert stats["first_nonfinite"] == ([bad[0] % 512, bad[0] // 512] if bad.size else None)
    wide = finite.astype(np.longdouble)
    slack = float(stats["absmax"]) * 1e-14
    assert stats["mean"] == pytest.approx(float(wide.mean()), abs=slack)
    assert stats["std"] == pytest.approx(float(wide.std()), rel=1e-11)


def check_tensor(debugger, tensor):
    kind, dtype = tensor["name"].split(".")
    expected = debugger.expected(tensor["name"], PLAIN.get(dtype, "f4"))
    saved = debugger.saved(tensor["address"])
    assert (tensor["dtype"], saved.shape) == (dtype, (24, 512))
    if kind == "source":
        # ggml's quantizer rounds each value to the nearest of 127 steps a side.
        blocks = expected.reshape(-1, 32 if dtype == "q8_1" else 256)
        step = np.abs(blocks).max(axis=1, keepdims=True) / 127
        assert (np.abs(saved.reshape(blocks.shape) - blocks) <= 0.57 * step).all()
    else:
        assert_same_bits(saved, expected, tensor["name"])
    check_stats(debugger.json(f"ml stats {tensor['address']}"), saved.ravel())


def check_every_type(debugger, build, instruction_sets):
    tensors = debugger.tensors()
    wanted = PINNED if build.startswith(("current", "static")) else SINCE_2024
    assert {tensor["dtype"] for tensor in tensors} >= wanted
    for name in instruction_sets:
        debugger(f"set ml instruction-set {name}")
        for tensor in tensors:
            check_tensor(debugger, tensor)


# Quantizing takes long, and the static build is also a stripped one.
@pytest.mark.parametrize(
    "build",
    [
        pytest.param(b, marks=pytest.mark.matrix) if b == "current-stripped" else b
        for b in EVERY_BUILD
    ],
)
def test_every_type_live_and_from_a_core(build, tmp_path):
    with Debugger.stopped_in(tmp_path, build, "types") as debugger:
        names = debugger.mi('-complete "set ml instruction-set "')["matches"]
        instruction_sets = [name.split()[-1] for name in names]
        assert "baseline" in instruction_sets
        if build != "current":
            instruction_sets = instruction_sets[:1]
        check_every_type(debugger, build, instruction_sets)
        assert debugger.json('ml stats "real.q4_K"')["source"] == "live"
        core = debugger.dump_core()
    with Debugger(tmp_path, fixture(build, "types"), core) as debugger:
        check_every_type(debugger, build, instruction_sets)
        assert debugger.json('ml stats "real.q4_K"')["source"] == "core"
