"""Finding and reading the tensors of a model that the real llama.cpp has loaded."""

import re
import sys

import models
import numpy as np
import pytest
from builds import WITH_LLAMA
from debugger import Debugger, assert_same_bits
from packages import LLAMA


def assert_weights_match(debugger, path):
    for name, expected in models.weights(path).items():
        saved = debugger.saved(f'"{name}"')
        assert saved.shape == expected.shape
        assert_same_bits(saved, expected, name)


@pytest.mark.parametrize("build", WITH_LLAMA)
@pytest.mark.parametrize("kind", ["Q4_0", "Q4_K_M"])
def test_every_weight_saves_as_the_file_has_it(build, kind, model, tmp_path):
    with Debugger.stopped_in(tmp_path, build, "generate", "-s", model(kind)) as debugger:
        assert_weights_match(debugger, model(kind))
        if build == "current":
            assert "CPU_REPACK" in debugger.value('$ml_tensor("blk.0.attn_q.weight").buffer')


@pytest.mark.parametrize("build", WITH_LLAMA)
@pytest.mark.parametrize("flash", [[], ["-f"]])
def test_a_clean_model_scans_clean_despite_its_mask(build, flash, model, tmp_path):
    with Debugger.stopped_in(
        tmp_path, build, "generate", "-s", "-n", 1, *flash, model()
    ) as debugger:
        names = {tensor["name"] for tensor in debugger.tensors()}
        assert {"blk.3.ffn_up.weight", "cache_k_l3"} <= names
        # The old release frees the graph's context, so its nodes are found only while it runs.
        assert ({"ffn_out-2", "result_output"} <= names) != build.startswith("old")
        scan = debugger.json("ml scan")
        assert scan["nonfinite"] == []
        assert scan["gaps"] == []
        assert scan["scanned"] >= 39 + 8


def test_a_scan_names_the_row_and_block_of_a_bad_scale(model, tmp_path):
    edits = {
        "blk.2.ffn_down.weight": models.set_scale(37, 1, np.nan),
        "blk.3.attn_q.weight": models.set_scale(200, 0, np.inf),
    }
    path = models.edited(model("Q4_K_M"), tmp_path / "bad.gguf", edits)
    with Debugger.stopped_in(tmp_path, "current-stripped", "generate", "-s", path) as debugger:
        text = debugger(r"ml scan blk\.")
        assert re.search(
            r'"blk.2.ffn_down.weight" .* NaN=256 .* bad scale in row 37, block 1', text
        )
        assert re.search(r'"blk.3.attn_q.weight" .* bad scale in row 200, block 0', text)
        assert "NaN or Inf in 2 of the 36 tensors scanned" in text
        listed = {tensor["name"] for tensor in debugger.tensors(r"blk\.1\.attn_[qk]", "output_n")}
        assert listed == {"blk.1.attn_q.weight", "blk.1.attn_k.weight", "output_norm.weight"}
        assert debugger.tensors("attn_q") == []


LATE_LOADER = """
import ctypes, _ctypes, os, signal, sys

class Params(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool)]

signal.signal(signal.SIGTRAP, signal.SIG_IGN)
os.kill(os.getpid(), signal.SIGTRAP)
_ctypes.dlclose(ctypes.CDLL(sys.argv[1])._handle)
ggml = ctypes.CDLL(sys.argv[1])
ggml.ggml_init.restype = ggml.ggml_new_tensor_1d.restype = ctypes.c_void_p
context = ctypes.c_void_p(ggml.ggml_init(Params(1 << 20, None, False)))
tensor = ctypes.c_void_p(ggml.ggml_new_tensor_1d(context, 22, ctypes.c_int64(256)))
ggml.ggml_set_name(tensor, b"late")
ggml.ggml_set_zero(tensor)
os.kill(os.getpid(), signal.SIGTRAP)
"""


def test_a_library_that_python_opens_late(tmp_path):
    (tmp_path / "late.py").write_text(LATE_LOADER)
    with Debugger(tmp_path, sys.executable) as debugger:
        debugger.run("late.py", LLAMA / "lib/libggml-base.so")
        assert debugger.tensors() == []
        assert "ggml is not loaded" in debugger.error("ml stats $sp")
        debugger("continue")
        stats = debugger.json('ml stats "late"')
        assert (stats["dtype"], stats["zeros"]) == ("iq2_s", 256)
