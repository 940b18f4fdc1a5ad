"""Typed locals in a C++ program that is built on tvm-ffi's headers."""

import pytest
from debugger import Debugger

BUILDS = [
    "ffi",
    *(pytest.param(build, marks=pytest.mark.matrix) for build in ("ffi-old", "ffi-first")),
]
TENSOR = "float32[2, 3] 24 B, NaN=1 first at [1, 1], min=0 max=5 mean=2.2 std=1.72"
TEXTS = {
    "null": "None",
    "small": '"short"',
    "large": r'"a\u001b[2J long string"',
    "array": "Array of 3 = {1, 2, 3}",
    "tuple": 'Array of 2 = {7, "seven"}',
    "small_map": 'Map of 2 = {"b": 2, "a": 1}',
    "extents": "Shape of 2 = {2, 3}",
    "function": 'Function "demo.refuse"',
    "error": "KeyError: no such key",
    "opaque": "demo.Opaque(<no reflected fields>)",
    "any_number": "2.5",
    "any_array": "Array of 3 = {1, 2, 3}",
    "view": '"borrowed"',
    "optional": "Array of 3 = {1, 2, 3}",
    "no_string": "None",
    "variant": '"either"',
    "dtype": "bfloat16x4",
    "device": "cuda:1",
    **dict.fromkeys(
        ("plain", "managed", "versioned", "tensor", "tensor_view", "any_tensor"), TENSOR
    ),
}


@pytest.fixture(scope="module", params=BUILDS)
def ffi(request, tmp_path_factory):
    with Debugger.stopped_in(
        tmp_path_factory.mktemp("ffi"), request.param, "tvm_locals"
    ) as debugger:
        yield debugger


def children(debugger, variable):
    listed = debugger.mi(f'-var-list-children --all-values "{variable}" 0 1000')["children"]
    return {child["exp"]: child for child in listed}


def test_each_kind_of_local(ffi):
    assert {name: ffi.value(f"all->{name}").splitlines()[0] for name in TEXTS} == TEXTS


@pytest.mark.parametrize("name", ["pointer", "shape", "raw"])
def test_a_class_of_the_users_own_prints_by_its_dynamic_type(ffi, name):
    assert 'demo.Circle(label="a label that is long", colour=1' in ffi.value(f"all->{name}")
    fields = ffi.json(f"ml object all->{name}")["fields"]
    assert fields.pop("self")["type"] == "demo.Circle"
    assert fields == {
        "label": "a label that is long",
        "colour": 1,
        "negative": -2,
        "large": 4000000000,
        "radius": 1.5,
        "note": "plain",
        "one": 1,
        "many": 256,
        "zero": 0,
        "absent": None,
        "ratio": 0.25,
        "flag": False,
        "huge": 2**64 - 1,
    }


def test_the_variables_view_adds_enum_names_and_unreflected_members(ffi):
    root = ffi.mi('-var-create - * "all->shape"')
    assert root["value"].startswith("demo.Circle(")
    members = children(ffi, root["name"])
    assert (members["colour"]["value"], members["secret"]["value"]) == ("demo::Colour::green", "42")
    assert children(ffi, members["self"]["name"])["negative"]["value"] == "-2"


def test_the_variables_view_reaches_every_item(ffi):
    groups = children(ffi, ffi.mi('-var-create - * "all->long_array"')["name"])
    assert children(ffi, groups["[2400..2499]"]["name"])["[2499]"]["value"] == "2499"
    entries = children(ffi, ffi.mi('-var-create - * "all->dense_map"')["name"])
    assert [entry["value"] for entry in entries.values()] == [
        f"{n}: {n * n}" for n in range(40, 0, -1) if n != 20
    ]
    members = children(ffi, ffi.mi('-var-create - * "all->tensor"')["name"])
    rows = children(ffi, members["values"]["name"])
    assert children(ffi, rows["[1]"]["name"])["[2]"]["value"] == "5"


def test_print_elements_says_where_a_string_is_cut(ffi):
    assert ffi.value("all->paragraph") == '"' + "x" * 196 + "..."
    assert ffi.value("-elements 10 -- all->paragraph") == '"xxxxxx...'
    assert ffi.value("-elements unlimited -- all->paragraph") == '"' + "x" * 300 + '"'


def test_a_backtrace_is_short(ffi):
    (line,) = (line for line in ffi("backtrace").splitlines() if " show (" in line)
    assert "shape=demo.Circle(" in line and "array=Array of 3 = {1, 2, 3}" in line
    assert len(line) < 400


def test_tensor_commands_are_row_major(ffi):
    assert ffi.json("ml print -slice 1 all->versioned")["values"] == [3, "nan", 5]
    assert ffi.json("ml print &all->plain")["values"] == [[0, 1, 2], [3, "nan", 5]]
    assert "around [1, 1]" in ffi("ml print -around-nan all->tensor")
    assert ffi.value("$ml_nan(all->any_tensor)") == "1"


def test_fields_and_types_in_expressions(ffi):
    assert ffi.value('$ml_field(all->shape, "self.self.negative") + 3') == "1"
    assert ffi.value('$ml_field(all->dense_map, "[7]")') == "49"
    assert ffi.value('$ml_field(all->tuple, "[-1]")') == '"seven"'
    assert ffi.value('$ml_is(all->raw, "demo.Circle") && $ml_is(all->shape, "demo.Shape")') == "1"
    assert ffi.value("""$ml_field(all->odd_keys, "['a[0]']")""") == "1"
    assert ffi.value('$ml_is(all->small, "ffi.String") && $ml_is(all->large, "ffi.String")') == "1"
    assert ffi.value('$ml_is(all->null, "demo")') == "0"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ('print $ml_field(all->shape, "nothing")', 'has no field "nothing"; it has label, colour'),
        ('print $ml_field(all->array, "[3]")', "index 3 is outside the ffi.Array of 3"),
        ('print $ml_field(all->array, "[")', "bad path"),
        ("ml stats all->array", "is not a tensor"),
        ("ml ir all->shape", "is not IR"),
        ("ml object 8", "cannot read memory"),
        ("ml object all->values + 0", "is not a TVM object"),
        ("ml object -depth 999 all->shape", "over the limit of 200"),
    ],
)
def test_a_mistake_gives_one_line(ffi, command, reason):
    assert reason in ffi.error(command)


def test_freed_objects_say_so(ffi):
    for index in range(24):
        assert "was freed" in ffi.value(f"all->freed[{index}]")


def test_packed_and_padded_elements_below_a_byte(tmp_path):
    with Debugger.stopped_in(tmp_path, "ffi", "tvm_locals") as debugger:
        tensor = "all->versioned.dl_tensor"
        debugger.poke(
            f"{tensor}.dtype.code = 17, {tensor}.dtype.bits = 4, {tensor}.byte_offset = 8"
        )
        debugger.poke("*(long *) &all->values[2] = 0x0f0705030201")
        assert "do not each start on a byte" in debugger.error("ml print all->versioned")
        debugger.poke("all->versioned.flags = 4")
        assert debugger.json("ml print all->versioned")["values"] == [[0.5, 1, 1.5], [3, 6, -6]]
        debugger.poke("all->versioned.version.major = 2")
        assert "DLPack version 2" in debugger.value("all->versioned")


def test_damage_gives_a_reason(tmp_path):
    with Debugger.stopped_in(tmp_path, "ffi", "tvm_locals") as debugger:
        debugger.poke("all->plain.device.device_type = 2")
        assert "on a device (cuda:0)" in debugger.value("all->plain")
        debugger.poke("all->array.data_.data_->header_.type_index = 99999")
        assert "unknown type index 99999" in debugger.value("all->array")
        debugger.poke("((long *) all->long_array.data_.data_)[4] = -1")
        assert "over the limit" in debugger.value("all->long_array")


@pytest.mark.parametrize("build", BUILDS)
def test_each_error_stops_once_where_it_is_raised(build, tmp_path):
    with Debugger.stopped_in(tmp_path, build, "tvm_locals") as debugger:
        debugger("ml catch error")
        for _ in range(2):
            assert "ValueError: refused 7\n  for no reason" in debugger("continue")
            assert "~ErrorBuilder" in debugger("backtrace 3")
            assert "RuntimeError: from C" in debugger("continue")
        debugger("ml catch delete")
        debugger("ml catch error Runtime")
        debugger.run()
        assert "RuntimeError: from C" in debugger("continue")
