"""TVM's objects in a Python process, against TVM's own reflection."""

import json
import sys

import numpy as np
import pytest
from debugger import ROOT, Debugger, assert_same_bits
from packages import TVM, TVM_OLD

RELEASES = [TVM, pytest.param(TVM_OLD, marks=pytest.mark.matrix)]


def started(folder, release):
    debugger = Debugger(folder, sys.executable)
    debugger(f"set environment PYTHONPATH={release}")
    debugger.run(ROOT / "test/fixtures/tvm_objects.py")
    assert debugger.stop.get("signal-name") == "SIGTRAP", (folder / "program.err").read_text()
    debugger.facts = json.loads((folder / "objects.json").read_text())
    return debugger


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def live(request, tmp_path_factory):
    with started(tmp_path_factory.mktemp("tvm"), request.param) as debugger:
        yield debugger


@pytest.fixture(scope="module", params=["live", "core"])
def tvm(request, live):
    if request.param == "live":
        yield live
        return
    with Debugger(live.folder, sys.executable, live.dump_core()) as debugger:
        debugger.facts = live.facts
        yield debugger
    (live.folder / "gcore").unlink()


def shallow(value, debugger):
    """Python copies a Shape, so it is compared by its numbers and not by its address."""
    if isinstance(value, list):
        return [shallow(item, debugger) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("type") == "ffi.Shape":
        return {
            "type": "ffi.Shape",
            "fields": debugger.json(f"ml object {value['address']}")["fields"],
        }
    return {key: shallow(item, debugger) for key, item in value.items()}


def test_every_object_equals_tvms_own_reflection(tvm):
    classes = set()
    for address, expected in tvm.facts["objects"].items():
        found = tvm.json(f"ml object {address}")
        if expected is not None:
            assert shallow(found["fields"], tvm) == expected, found["type"]
            classes.add(found["type"])
    assert len(classes) >= 200


def test_every_tensor_type_equals_numpy(tvm):
    for command in tvm("complete set ml instruction-set ").splitlines():
        tvm(command)
        assert_tensors_match(tvm)


def assert_tensors_match(tvm):
    assert len(tvm.facts["tensors"]) == 28
    for name, address in tvm.facts["tensors"].items():
        expected = np.load(tvm.folder / f"{name}.npy")
        saved = tvm.saved(address)
        assert saved.shape == expected.shape, name
        assert_same_bits(saved, expected, name)
        stats = tvm.json(f"ml stats {address}")
        finite = expected[np.isfinite(expected)]
        assert (stats["shape"], stats["min"], stats["max"]) == (
            list(expected.shape),
            finite.min(),
            finite.max(),
        )
        bad = np.argwhere(~np.isfinite(expected)).tolist()
        assert stats["first_nonfinite"] == (bad[0] if bad else None), name
        if expected.ndim == 3:
            assert_same_bits(tvm.saved(address, "1:,-1,::-3"), expected[1:, -1, ::-3], name)


def test_modules_functions_and_tensors_are_found_with_no_variable(tvm):
    found = tvm.tensors()
    assert {
        "kind": "ir",
        "name": "",
        "address": tvm.facts["module"],
        "type": "ir.IRModule",
    } in found
    for each in found:
        assert "unknown" not in tvm(f"ml object -json {each['address']}"), each
    assert {each["type"] for each in tvm.tensors("main")} == {"tirx.PrimFunc"}
    assert set(tvm.facts["tensors"].values()) <= {each["address"] for each in found}
    bad = {each["address"] for each in tvm.json("ml scan")["nonfinite"]}
    assert tvm.facts["tensors"]["float8_e5m2"] in bad
    assert tvm.facts["tensors"]["float4_e2m1fn"] not in bad


def test_a_python_object_is_an_operand(tvm):
    assert tvm.json(f"ml object {tvm.facts['python']}")["address"] == tvm.facts["module"]
    function = f'$ml_field({tvm.facts["python"]}, "functions[main]")'
    assert tvm.value(f'$ml_is({function}, "ir.BaseFunc")') == "1"
    assert tvm.value(f'$ml_is({function}, "relax")') == "0"
    assert tvm.value(f'$ml_field({function}, "body.block.name_hint")') == '"root"'


def test_errors_from_c_and_from_python_stop_once_each(tmp_path):
    with started(tmp_path, TVM) as debugger:
        debugger("ml catch error")
        assert "missing" in debugger("continue")
        assert debugger.json("ml why")["error"]["kind"] == "ValueError"
        assert "division by zero" in debugger("continue")
        debugger("continue")
        assert debugger.stop["reason"] == "exited-normally"
