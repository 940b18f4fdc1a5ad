"""The older TVM's objects, against TVM's own reflection: under Python, and as C++ variables."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from debugger import ROOT, Debugger, assert_same_bits, fixture
from packages import RELAY, RELAY_FIRST, RELAY_LAST, TVM_BETWEEN

RELEASES = [RELAY, *(pytest.param(r, marks=pytest.mark.matrix) for r in (RELAY_FIRST, RELAY_LAST))]


def started(folder, *paths):
    debugger = Debugger(folder, sys.executable)
    debugger(f"set environment PYTHONPATH={paths[0]}")
    debugger(f"set environment TVM_LIBRARY_PATH={paths[-1]}")
    debugger.run(ROOT / "test/fixtures/relay_objects.py")
    assert debugger.stop.get("signal-name") == "SIGTRAP", (folder / "program.err").read_text()
    debugger.facts = json.loads((folder / "objects.json").read_text())
    return debugger


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def live(request, tmp_path_factory):
    """Its library is stripped."""
    folder = tmp_path_factory.mktemp("relay")
    subprocess.run(
        ["strip", "-o", folder / "libtvm.so", request.param / "tvm/libtvm.so"], check=True
    )
    (folder / "libLLVM.so").symlink_to(request.param / "llvm/lib/libLLVM.so")
    with started(folder, request.param, folder) as debugger:
        assert str(folder) in debugger("info sharedlibrary libtvm")
        yield debugger


@pytest.fixture(scope="module", params=["live", pytest.param("core", marks=pytest.mark.matrix)])
def tvm(request, live):
    if request.param == "live":
        yield live
        return
    with Debugger(live.folder, sys.executable, live.dump_core()) as debugger:
        debugger.facts = live.facts
        yield debugger
    (live.folder / "gcore").unlink()


def test_every_class_has_the_fields_that_tvm_lists(tvm, record_property):
    """A field that VisitAttrs works out has only its name. TVM spells the type void as ""."""
    script = (
        f"python for address in {list(tvm.facts['objects'])}:"
        " gdb.execute('ml object -json ' + address)"
    )
    named, whole = set(), set()
    for line, expected in zip(tvm(script).splitlines(), tvm.facts["objects"].values(), strict=True):
        found = json.loads(line.replace('"void"', '""'))
        if isinstance(expected, list):
            assert found["fields"] == expected
        elif expected is not None and "fields" in found:
            assert list(found["fields"]) == list(expected), found["type"]
            known = {n: v for n, v in found["fields"].items() if "unknown" not in str(v)}
            assert known.items() <= expected.items(), found["type"]
            named.add(found["type"])
            whole.update([found["type"]] * (known == expected))
    record_property("classes", (tvm.facts["registered"], len(named), len(whole)))
    assert len(named) >= 0.95 * tvm.facts["registered"] > 500
    assert len(whole) >= 0.95 * len(named)


def test_containers_tensors_and_functions(tvm):
    named = tvm.facts["named"]
    for name, array in np.load(tvm.folder / "arrays.npz").items():
        np.testing.assert_array_equal(tvm.saved(named[name]), array)
    assert tvm.value(f"$ml({named['shape']})") == "ShapeTuple of 3 = {3, -1, 1099511627776}"
    assert tvm.value(f'$ml_field({named["adt"]}, "tag")') == "7"
    assert tvm.value(f'$ml_field({named["dense_map"]}, "[key 69].vid.name_hint")') == '"v69"'
    assert tvm.value(f"$ml({named['function']})") == 'Function "relay.ir.Call"'
    assert tvm.value(f'$ml_is({named["let"]}, "RelayExpr")') == "1"
    for name, address in tvm.facts["python"].items():
        assert tvm.value(f"$ml({address})") == tvm.value(f"$ml({named[name]})")


def test_list_finds_the_module_and_its_function(tvm):
    found = {each["address"]: each for each in tvm.tensors()}
    assert found[tvm.facts["named"]["module"]]["type"] == "IRModule"
    assert found[tvm.facts["named"]["int8"]]["shape"] == [2, 3, 4]
    assert any(each["name"] == "main" for each in found.values())


@pytest.mark.matrix
def test_freed_objects_and_errors(tmp_path):
    with started(tmp_path, RELAY) as tvm:
        assert "freed" in tvm.error(f"ml object {tvm.facts['freed']}")
        address = tvm.facts["named"]["let"]
        tvm.poke(f"*(int *) {address} = 99999")
        assert "unknown type index 99999" in tvm.error(f"ml object {address}")
        tvm("ml catch error")
        assert re.search(r"InternalError: .*diagnostic.cc:\d+: DiagnosticError", tvm("continue"))


@pytest.mark.matrix
def test_the_release_between_the_two_systems_is_refused(tmp_path):
    load = f"import ctypes, os; ctypes.CDLL('{TVM_BETWEEN}/tvm/libtvm.so'); os.kill(os.getpid(), 5)"
    with Debugger(tmp_path, sys.executable) as debugger:
        debugger.run("-c", load)
        assert "TVM 0.21" in debugger.error("ml object $sp")
        assert "TVM 0.21" in debugger("ml list")


@pytest.fixture(
    scope="module", params=["relay", pytest.param("relay-clang", marks=pytest.mark.matrix)]
)
def typed(request, tmp_path_factory):
    with Debugger.stopped_in(
        tmp_path_factory.mktemp("typed"), request.param, "relay_locals"
    ) as gdb:
        gdb("set language c++")
        yield gdb


CONVOLUTION = "nn.conv2d(%data, %weight, padding=[1, 1, 1, 1]"


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("call", CONVOLUTION),
        ("call->op", "nn.conv2d"),
        ("call->args", "Array of 2 = {%data, %weight}"),
        ("call->attrs", "padding=[1, 1, 1, 1]"),
        ("op", "nn.conv2d"),
        ("*op", "nn.conv2d"),
        ("function", "fn (%data: Tensor[(1, 3, 8, 8), float32], %weight: Tensor[(4, 3, 3, 3), fl"),
        ("global", "@main"),
        ("let", "let %y = %data"),
        ("nothing", "None"),
        ("packed", 'Function "relay.ir.Let"'),
        ("circle", 'demo.Circle(label="wheel", colour=1, radius=1.5)'),
        ("hidden", 'demo.Hidden(count=-5, note="by DWARF", sizes=[2, 3])'),
        ("odd", "demo.Odd(value=9)"),
        ("text_result", '"a result"'),
        ("object_result", "%data"),
        ("number_argument", "2.5"),
        ("text_argument", '"an argument"'),
        ("tensor_argument", "int32[3] 12 B, min=-5 max=6"),
        ("dtype_argument", "bool"),
    ],
)
def test_variables_in_print_and_in_a_variables_view(typed, expression, text):
    if "->" in expression and "incomplete" in typed("ptype call"):  # clang only declares the class.
        expression = re.sub(r"(.*)->(.*)", r'$ml_field(\1,"\2")', expression)
    assert text in typed.value(expression)
    name = typed.mi(f"-var-create - * {expression}")["name"]
    typed.mi(f"-var-list-children {name}")
    assert text in typed.mi(f"-var-evaluate-expression {name}")["value"]


def test_children(typed):
    def children(name):
        listed = typed.mi(f'-var-list-children --all-values "{name}"')["children"]
        return {each["exp"]: each for each in listed}

    fields = children(typed.mi("-var-create - * call")["name"])
    assert {"op", "args", "attrs", "type_args"} <= fields.keys()
    assert list(children(fields["args"]["name"])) == ["[0]", "[1]"]
    assert "kernel_layout" in children(fields["attrs"]["name"])
    circle = typed("ml object circle")
    assert "colour = demo::kGreen" in circle and "not_visited = 42" in circle
    assert_same_bits(typed.saved("array"), np.int32([4, -5, 6]))


def test_unmodelled_code_with_no_debug_information_gives_the_key_alone(tmp_path):
    subprocess.run(
        ["strip", "-g", "-o", tmp_path / "bare", fixture("relay", "relay_locals")], check=True
    )
    with Debugger(tmp_path, tmp_path / "bare") as debugger:
        debugger.run()
        text = debugger.value("$ml(*(long *) &odd)")
        assert "demo.Odd" in text and "rdtsc" in text and "9" not in text
        assert debugger.value("$ml(*(long *) &circle)").endswith("colour=1, radius=1.5)")
