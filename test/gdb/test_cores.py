"""Cores: bytes that a core lacks are never shown as zeros, or as another file's."""

import os
import shutil
import struct
import time

import models
import pytest
from debugger import Debugger, assert_same_bits, fixture, kernel_core

MAPPED = '"token_embd.weight"'
DUMPERS = ["gcore", pytest.param("kernel", marks=pytest.mark.matrix)]


def dump(dumper, folder, program, *arguments):
    if dumper == "kernel":
        return kernel_core(folder, fixture("current-stripped", program), *arguments)
    with Debugger.stopped_in(folder, "current-stripped", program, *arguments) as debugger:
        return debugger.dump_core()


def opened(core, program):
    return Debugger(core.parent, fixture("current-stripped", program), core)


@pytest.fixture(params=DUMPERS)
def model_core(request, model, tmp_path):
    """gdb on a core of llama.cpp, and the model file that the process had mapped."""
    path = shutil.copy(model("Q4_0"), tmp_path / "model.gguf")
    with opened(dump(request.param, tmp_path, "generate", "-s", path), "generate") as debugger:
        time.sleep(0.02)  # File times move in steps of a few milliseconds.
        yield debugger, path


def test_mapped_weights_come_from_their_file_and_say_so(model_core):
    debugger, path = model_core
    for name, expected in models.weights(path).items():
        assert_same_bits(debugger.saved(f'"{name}"'), expected, name)
    assert debugger.json(f"ml stats {MAPPED}")["source"] == "file"
    assert debugger.json('ml stats "blk.0.attn_q.weight"')["source"] == "core"
    note = f'from "{path}", not from the core'
    for command in (
        f"print $ml_tensor({MAPPED})",
        f"ml stats {MAPPED}",
        f"ml print {MAPPED}",
        "ml scan",
    ):
        assert note in debugger(command)


def test_a_moved_file_is_a_reason_until_the_user_points_at_it(model_core):
    debugger, path = model_core
    expected = debugger.json(f"ml stats {MAPPED}")
    path.rename(path.with_name("moved away.gguf"))
    assert "which cannot be read (No such file" in debugger.error(f"ml stats {MAPPED}")
    assert "min=" not in debugger.value(f"$ml_tensor({MAPPED})")
    assert debugger.json("ml scan token_embd")["scanned"] == 0
    debugger('ml relocate "moved away.gguf"')
    assert debugger.json(f"ml stats {MAPPED}") == expected


def test_a_changed_file_is_not_trusted(model_core, model):
    debugger, path = model_core
    os.utime(path)
    assert "changed after the core was written" in debugger.error(f"ml stats {MAPPED}")
    debugger(f"ml relocate {path}")
    assert debugger.json(f"ml stats {MAPPED}")["source"] == "file"

    debugger(f"ml relocate model.gguf {model('F16')}")
    assert "with another type, shape or place" in debugger.error(f"ml stats {MAPPED}")
    debugger(f"ml relocate {path}")
    size = path.stat().st_size
    path.write_bytes(bytes(size))
    assert "is not a GGUF file" in debugger.error(f"ml stats {MAPPED}")
    os.truncate(path, size // 2)
    assert "is now too short" in debugger.error(f"ml stats {MAPPED}")


@pytest.mark.parametrize("dumper", DUMPERS)
def test_memory_that_was_left_out_is_absent(dumper, tmp_path):
    with opened(dump(dumper, tmp_path, "objects"), "objects") as debugger:
        assert "the core does not hold the bytes at 0x" in debugger.error('ml stats "undumped"')
        assert "the core does not hold the bytes at 0x" in debugger.error('ml stats "cut_off"')
        assert debugger.json('ml stats -slice :,0 "cut_off"')["sum"] == 1024


@pytest.mark.parametrize("dumper", DUMPERS)
def test_a_truncated_core_gives_what_it_has_and_a_reason_for_the_rest(dumper, tmp_path):
    core = dump(dumper, tmp_path, "objects")
    with opened(core, "objects") as debugger:
        row = debugger.saved('"large"', ":,1000").tobytes()
        expected = debugger.json('ml stats "product"')
        address = debugger.tensors("large")[0]["address"]
    # Cores hold the libraries' data last. This moves the segment of the tensors behind it all.
    move_segment_to_end(core, address)
    os.truncate(core, core.read_bytes().rindex(row))
    with opened(core, "objects") as debugger:
        assert debugger.json(f"ml stats -slice :,:1000 {address}")["count"] == 1000 * 1000
        assert "the core is truncated" in debugger.error(f"ml stats {address}")
        assert "the core is truncated" in debugger.value(f"$ml({address})")
        assert debugger.json('ml stats "product"') == expected
        assert "Tensors may be missing" in debugger("ml list")


def move_segment_to_end(core, address):
    data = bytearray(core.read_bytes())
    table, count = struct.unpack_from("<Q", data, 32)[0], struct.unpack_from("<H", data, 56)[0]
    for entry in range(table, table + 56 * count, 56):
        offset, start, _, size = struct.unpack_from("<4Q", data, entry + 8)
        if start <= address < start + size:
            struct.pack_into("<Q", data, entry + 8, len(data))
            data += data[offset : offset + size]
    core.write_bytes(data)
