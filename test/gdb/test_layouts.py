"""Layout tables. The oracle for a layout is the compiler's own offsetof."""

import json
import subprocess

import pytest
from boosting import DEBIAN, MODELS, Trainer, builds
from debugger import ROOT, Debugger, GdbError, assert_same_bits, fixture

SHIPPED = sorted((ROOT / "gdb/layouts").glob("*.json"))


def mlpeek_layouts(*arguments):
    command = [ROOT / "gdb/bin/mlpeek", "layouts", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def offset_in_bits(types, name, path):
    """None if the type has no such member."""
    first, _, rest = path.partition(".")
    for member, type_name, offset, *bit_field in types[name].get("members", ()):
        if member == first and not rest:
            return 8 * offset + sum(bit_field[:1])
        inner = (
            offset_in_bits(types, type_name, rest if member else path)
            if member in (first, "")
            else None
        )
        if inner is not None:
            return 8 * offset + inner
    return None


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(
    "flags", ["-gdwarf-4", "-gdwarf-5", "-g -fdebug-types-section", "-g -gsplit-dwarf"]
)
def test_layouts_agree_with_the_compiler(tmp_path, compiler, flags):
    source = ROOT / "test/fixtures/shapes.cpp"
    subprocess.run([compiler, *flags.split(), "-w", "-c", source], cwd=tmp_path, check=True)
    subprocess.run([compiler, "shapes.o", "-o", "shapes"], cwd=tmp_path, check=True)
    facts = json.loads(subprocess.check_output([tmp_path / "shapes"]))
    made = mlpeek_layouts(
        "--type", "outer::", tmp_path / ("shapes.dwo" if "split" in flags else "shapes")
    )
    assert not made.stderr
    types = json.loads(made.stdout)["types"]
    assert types["outer::Whole"]["size"] == facts.pop("size")
    assert {path: offset_in_bits(types, "outer::Whole", path) for path in facts} == facts
    members = {name: rest for name, *rest in types["outer::Whole"]["members"]}
    assert members["wide"][-1] == 21
    assert types[members["grid"][0]] == {"kind": "array", "size": 48, "target": "double"}
    assert types[members["list"][0]]["arguments"] == ["outer::Whole::Inner"]
    assert types["outer::Alias"]["target"] == "outer::Box<float, 3>"
    assert types["outer::Colour"]["enumerators"] == {"low": -2, "high": 200}
    assert "Unwanted" not in types


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    with Trainer(tmp_path_factory.mktemp("layouts"), DEBIAN) as debugger:
        debugger.train("")
        yield debugger


@pytest.mark.parametrize("build", builds(quick=[DEBIAN]))
def test_a_wrong_table_never_gives_wrong_numbers(tmp_path, build):
    commands = ("ml object -depth 2 booster", "ml trees -stats booster", "ml object dmatrix")
    with Trainer(tmp_path, build) as trainer:
        trainer.train(MODELS["categorical"])
        right, reasons = [trainer(command) for command in commands], []
        for table in SHIPPED:
            trainer(f"ml layouts -clear {table}")
            for command, expected in zip(commands, right):
                try:
                    assert trainer(command) == expected, (table.name, command)
                except GdbError as error:
                    reasons.append(str(error))
        if "debug" in build.name:
            assert not reasons, "the library's own debug information comes first"
        else:
            assert any("layouts do not fit this library; build it with -g" in r for r in reasons)


def test_an_unknown_release_asks_for_layouts(tmp_path):
    with Trainer(tmp_path, DEBIAN) as trainer:
        trainer.train("")
        trainer("find /b /1 XGBoostVersion, +16, 0xc7, 0x07, 0x01")
        trainer.poke("((char *) $_)[2] = 9")
        assert "XGBoost 9.7 has no debug information" in trainer.value("booster")
        assert "ml layouts" in trainer("ml list")
        trainer(f"ml layouts {SHIPPED[0]}")
        assert trainer("ml trees -stats booster") == trainer.dump()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_saved_on_windows(debian, encoding):
    (debian.folder / "my table").write_text(SHIPPED[0].read_text(), encoding, newline="\r\n")
    (loaded,) = debian.json('ml layouts -clear "my table"')["files"]
    assert loaded["types"] == len(json.loads(SHIPPED[0].read_text())["types"])
    assert debian.value("booster").startswith("Booster gbtree")


def table_with(**types):
    return json.dumps({"format": "mlpeek-layouts", "version": 1, "types": types}).encode()


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (b"", "neither an ELF file nor a layout table"),
        (b"[" * 100_000, "neither"),
        (b"{}", "not a layout table"),
        (b'{"format": "mlpeek-layouts", "version": 2}', "of version 2"),
        (table_with(a={"kind": "struct", "size": -1}), 'entry for "a" is malformed'),
        (table_with(a={"kind": "struct", "size": 8, "members": [3]}), "malformed"),
        (table_with(a={"kind": "struct", "size": 8, "members": [["", "a", 0]]}), "contains itself"),
        (table_with(a={"kind": "typedef", "size": 0, "target": "a"}), "contains itself"),
        (b"\x7fELF" + bytes(100), "not a whole ELF file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line(debian, contents, reason):
    (debian.folder / "bad").write_bytes(contents)
    assert reason in debian.error("ml layouts bad")
    made = mlpeek_layouts(debian.folder / "bad")
    assert (made.returncode, made.stdout, made.stderr.count("\n")) == (125, "", 1)


def test_an_object_with_no_types(debian):
    assert "no such types" in debian.error(f"ml layouts {fixture('static', 'types')}")
    assert "no such file" in debian.error("ml layouts nowhere")


@pytest.mark.matrix
def test_layouts_serve_a_stripped_ggml_too(tmp_path):
    with Debugger.stopped_in(tmp_path, "wide-stripped", "objects") as debugger:
        debugger(f"ml layouts {fixture('wide', 'objects')}")
        assert_same_bits(debugger.saved('"weight"'), debugger.expected("weight"))
