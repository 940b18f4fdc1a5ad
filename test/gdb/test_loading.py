"""The ways in which mlpeek gets into gdb."""

import re
import shutil
import subprocess

import pytest
from debugger import LOADER, ROOT, Debugger, fixture


def readme_gdbinit():
    lines = re.findall(
        r"^    ((?:directory|add-auto-load-safe-path) .*)", (ROOT / "README").read_text(), re.M
    )
    assert len(lines) == 2
    return [part for line in lines for part in ("-iex", line.replace("CHECKOUT", str(ROOT)))]


@pytest.mark.parametrize("build", ["current", "static"])
def test_the_header_auto_loads_with_the_readmes_two_lines(build, tmp_path):
    with Debugger(tmp_path, *readme_gdbinit(), fixture(build, "objects"), load=False) as debugger:
        for _ in range(2):
            debugger.run()
            assert "NaN=7" in debugger.value('$ml_tensor("product")')


def test_loading_twice_changes_nothing(tmp_path):
    with Debugger(tmp_path) as debugger:
        debugger("set ml precision 7")
        assert debugger(f"source {LOADER}") == ""
        assert debugger("info pretty-printer").count("mlpeek") == 1
        assert "is 7" in debugger("show ml precision")
        assert debugger("ml list") == "0 tensors"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (None, "cannot load the C library"),
        ("int mlpeek_abi(void) { return -1; }", "is from another version of mlpeek"),
    ],
)
def test_a_missing_or_mismatched_library_is_one_line(source, reason, tmp_path):
    shutil.copytree(ROOT / "gdb", tmp_path / "gdb")
    if source:
        (tmp_path / "build").mkdir()
        compiler = ["cc", "-shared", "-xc", "-", "-o", tmp_path / "build/libmlpeek.so"]
        subprocess.run(compiler, input=source, text=True, check=True)
    with Debugger(tmp_path, load=False) as debugger:
        (line,) = debugger("source gdb/mlpeek-gdb.py").splitlines()
        assert reason in line
        assert f"run `make` in {tmp_path}" in line
        assert debugger.error("ml stats x") == line
