"""Times the doctor on 100 MB of DWARF, beside readelf on the same file."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from debugger import ROOT, Debugger
from timing import measure, milliseconds, prepare, report

DWARF_BYTES = 100e6
UNIT = """
#include <map>
#include <regex>
int count(const std::string &text) {
    std::map<std::string, std::vector<int>> words;
    std::smatch match;
    std::regex_search(text, match, std::regex("[a-z]+"));
    return words[match.str()].size();
}
"""


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def info_size(path):
    return int(re.search(r"\.debug_info +(\d+)", output("size", "-A", path))[1])


def library(folder, compiler):
    """One C++ unit many times over, with new symbol names so that the linker keeps all the code."""
    (folder / "unit.cpp").write_text(UNIT)
    output(
        compiler,
        "-g",
        "-fno-exceptions",
        "-fPIC",
        "-c",
        folder / "unit.cpp",
        "-o",
        folder / "unit.o",
    )
    copies = [folder / f"{n}.o" for n in range(int(DWARF_BYTES / info_size(folder / "unit.o")) + 1)]
    for copy in copies:
        output("objcopy", f"--prefix-symbols=u{copy.stem}", folder / "unit.o", copy)
    output("ld.gold", "-shared", *copies, "-o", folder / "large.so")
    return folder / "large.so", len(copies)


def best_time(*command):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


for compiler in ("g++", "clang++"):
    with tempfile.TemporaryDirectory() as scratch, Debugger(scratch) as debugger:
        path, units = library(Path(scratch), compiler)
        print(f"{compiler}: {units} units, {info_size(path) / 1e6:.0f} MB of .debug_info")
        assert "full debug information" in debugger(f"ml doctor {path}")
        prepare(debugger)
        readelf = best_time("readelf", "--debug-dump=info", "--dwarf-depth=1", path)
        beside = f"readelf of the units alone {milliseconds(readelf)}"
        own = measure(debugger, "command", f"ml doctor {path}", 3)
        report("ml doctor", milliseconds(own), beside, "1 s")
        own = best_time(ROOT / "gdb/bin/mlpeek", "doctor", path)
        report("mlpeek doctor, with gdb's start", milliseconds(own), "", "1 s")
