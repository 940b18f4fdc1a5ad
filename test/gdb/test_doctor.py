"""The causes that lie in a library's files. gdb itself is the oracle for whether there is one."""

import contextlib
import random
import re

import pytest
from debugger import Debugger, GdbError
from specimens import build, causes, examine, follow, shell, with_each_compiler

ELSEWHERE = "cp libadd.so first.so; lib -g -fno-builtin -fstack-protector-all"
SPLIT = "objects -g -gsplit-dwarf; link"
PACKAGED = "objects -gdwarf-4 -gsplit-dwarf; link; llvm-dwp -o libadd.so.dwp *.dwo; rm *.dwo"
UNITY = "CMakeFiles/add.dir/Unity"
EDIT = "sed -i 's/both/two/g' src/add.c"

# Each script, with the causes and a piece of the evidence.
CASES = {
    "healthy": ("lib -g", [], ""),
    "hidden symbols": ("lib -g -fvisibility=hidden", [], ""),
    "a section each": ("lib -g -ffunction-sections", [], ""),
    "DWARF 4": ("lib -gdwarf-4 -ffunction-sections", [], ""),
    "compressed": ("lib -g -gz", [], ""),
    "no types to describe": ("echo 'void f() {}' >f.c; lib -g f.c", [], ""),
    "debug link": ("lib -g; separate; mkdir .debug; mv add.debug .debug", [], ""),
    "split": (SPLIT, [], ""),
    "packaged": (PACKAGED, [], ""),
    "dwz": ("lib -gdwarf-4; shared_by_dwz", [], ""),
    "a unity build": (
        f"mkdir -p {UNITY}; printf '#include \"%s\"\\n' $PWD/src/*.c >{UNITY}/all.c;"
        f" $CC -g -shared -fPIC {UNITY}/all.c -o libadd.so; rm -r CMakeFiles",
        [],
        "",
    ),
    "no -g": ("lib -O2", ["no-debug-info"], "without -g"),
    "an empty debug file": ("lib; separate", ["no-debug-info"], "without -g"),
    "-g in startup code only": (
        "echo 'void _setup(void) {}' >s.c; $CC -g -c s.c; lib s.o",
        ["no-debug-info"],
        "covers none",
    ),
    "strip -g": ("lib -g; strip -g libadd.so", ["stripped"], "strip -g"),
    "strip": ("lib -g; strip libadd.so", ["stripped"], "no symbol table"),
    "lost debug file": ("lib -g; separate; rm add.debug", ["debug-file-missing"], "add.debug"),
    "another's debug file": (
        f"lib -g; separate; {ELSEWHERE}; separate; mv first.so libadd.so",
        ["debug-file-mismatch"],
        "has the CRC",
    ),
    "lost dwz file": ("lib -gdwarf-4; shared_by_dwz; rm common.debug", ["dwz-missing"], "common"),
    "another's dwz file": (
        "lib -gdwarf-4; shared_by_dwz; cp twin.so common.debug",
        ["dwz-missing"],
        "has the id",
    ),
    "lost .dwo": (f"{SPLIT}; rm add.dwo", ["dwo-missing"], "1 of 2 units"),
    "stale .dwo": (
        f"{SPLIT}; cp -p src/add.c .; {EDIT}; objects -g -gsplit-dwarf; mv add.c src",
        ["dwo-stale"],
        "add.dwo",
    ),
    "-g1": ("lib -g1", ["line-tables-only"], "all 2 units"),
    "-g1, unrecorded": ("lib -g1 -gno-record-gcc-switches", ["line-tables-only"], "all 2 units"),
    "one file without -g": (
        "objects -g; $CC -c -fPIC src/add.c; link",
        ["partial-debug-info"],
        "2 of 3 functions",
    ),
    "sources deleted": ("lib -g; rm src/add.c", ["sources-missing"], "1 of 2 source files"),
    "sources of a split build deleted": (f"{SPLIT}; rm -r src", ["sources-missing"], "add.c"),
}

# gdb shows lines and variables for these too; they are just misleading.
MISLEADING = {
    "-O2": ("lib -g -O2", ["optimized"], "all 2 units"),
    "-O2, unrecorded": ("lib -g -O2 -gno-record-gcc-switches", ["optimized"], "add.c"),
    "-O2, split": ("objects -g -O2 -gsplit-dwarf; link", ["optimized"], "all 2 units"),
    "-O2 with dwz": ("lib -gdwarf-4 -O2; shared_by_dwz", ["optimized"], "add.c"),
    "-O2 then -O0": ("lib -g -O2 -O0", [], ""),
    "LTO": ("lib -g -O2 -flto", ["optimized"], "add.c"),
    "a header edited": (
        "lib -g; echo >>src/add.h; touch -d tomorrow src/add.h",
        ["sources-changed"],
        "add.h",
    ),
}


@pytest.fixture(scope="module")
def gdb(tmp_path_factory):
    with Debugger(tmp_path_factory.mktemp("doctor")) as debugger:
        yield debugger


def shows_source_and_locals(debugger, library):
    try:
        debugger(f"file {library}")
        return "struct pair" in debugger("list add") and "both" in debugger("info scope add")
    except GdbError:
        return False
    finally:
        debugger("file")


@with_each_compiler
@pytest.mark.parametrize("case", [*CASES, *MISLEADING])
def test_each_cause_is_told_apart(gdb, tmp_path, case, compiler):
    script, expected, evidence = {**CASES, **MISLEADING}[case]
    library = build(tmp_path, script, compiler)
    findings = examine(gdb, library)["findings"]
    assert [finding["cause"] for finding in findings] == expected
    assert all(evidence in finding["evidence"] and finding["fix"] for finding in findings)
    if case in CASES:
        assert shows_source_and_locals(gdb, library) == (not expected)


def test_a_clean_bill_and_the_word_on_hidden_symbols(gdb, tmp_path):
    library = build(tmp_path, "lib -Og -g; cp libadd.so bare.so; strip bare.so")
    assert re.match(rf"{library}\n  ok +It has full debug", gdb(f"ml doctor {library}"))
    assert "mlpeek and its C library are loaded" in gdb.output.splitlines()[-1]
    assert "Hidden symbols are not the cause" in gdb(f"ml doctor {tmp_path}/bare.so")


def test_a_checksum_outranks_the_date(gdb, tmp_path):
    library = build(tmp_path, "lib -g; touch -d tomorrow src/*", "clang")
    assert causes(gdb, library) == []
    shell(tmp_path, f"{EDIT}; touch -d yesterday src/*")
    assert causes(gdb, library) == ["sources-changed"]


@with_each_compiler
def test_the_fixes_for_moved_files_work(tmp_path, compiler):
    build(tmp_path / "old", f"{SPLIT}; mkdir ../dwo; mv *.dwo ../dwo", compiler)
    library = (tmp_path / "old").rename(tmp_path / "new") / "libadd.so"
    with Debugger(tmp_path) as debugger:
        for cause in ("dwo-missing", "sources-missing"):
            assert not shows_source_and_locals(debugger, library)
            (finding,) = examine(debugger, library)["findings"]
            assert finding["cause"] == cause
            follow(debugger, finding, tmp_path / "dwo")
        assert causes(debugger, library) == []
        assert shows_source_and_locals(debugger, library)


def test_a_namesake_in_the_current_folder_is_not_the_source(tmp_path):
    library = build(tmp_path / "built", "lib -g; rm src/add.c; echo 'a namesake' >../add.c")
    with Debugger(tmp_path, library) as debugger:
        assert "a namesake" in debugger("list add.c:1")
        (finding,) = examine(debugger, library)["findings"]
        assert f'gdb would show "{tmp_path}/add.c"' in finding["evidence"]
        debugger(f"directory {tmp_path}")
        assert "sources-missing" not in causes(debugger, library)


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("by_id add.debug debug", ["debug-file-directory /none:{}/debug"]),
        ("mkdir -p debug$PWD; mv add.debug debug$PWD", ["debug-file-directory {}/debug"]),
        ("by_id add.debug root/usr/lib/debug", ["sysroot {}/root"]),
    ],
)
def test_debug_files_are_sought_where_gdb_is_told(tmp_path, script, settings):
    library = build(tmp_path, f"lib -g; separate; {script}")
    with Debugger(tmp_path) as debugger:
        assert causes(debugger, library) == ["debug-file-missing"]
        for setting in settings:
            debugger(f"set {setting.format(tmp_path)}")
        assert causes(debugger, library) == []
        assert shows_source_and_locals(debugger, library)


@pytest.mark.parametrize(
    ("compiler", "script", "first_gdb"),
    [
        ("clang", f"{SPLIT}; llvm-dwp -o libadd.so.dwp *.dwo; rm *.dwo", 16),
        ("gcc", "lib -g; shared_by_dwz --dwarf-5", 17),
    ],
)
def test_what_only_a_newer_gdb_reads(gdb, tmp_path, compiler, script, first_gdb):
    library = build(tmp_path, script, compiler)
    is_old = int(gdb.value("$_gdb_major")) < first_gdb
    assert causes(gdb, library) == ["debugger-too-old"] * is_old
    assert is_old or shows_source_and_locals(gdb, library)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo text >bad", "is not an ELF file"),
        (": >bad", "is not an ELF file"),
        ("lib -g; head -c 5000 libadd.so >bad", "is cut short"),
        ("mkdir bad", "is not a regular file"),
        ("mkfifo bad", "is not a regular file"),
        (":", "No such file or directory"),
    ],
)
def test_a_bad_file_is_one_line(gdb, tmp_path, script, reason):
    build(tmp_path, script)
    assert gdb.error(f"ml doctor {tmp_path}/bad").endswith(reason)


def test_a_fifo_in_place_of_a_linked_file_is_not_opened(gdb, tmp_path):
    library = build(tmp_path, "lib -g; separate; rm add.debug; mkfifo add.debug")
    assert causes(gdb, library) == ["debug-file-missing"]
    shell(tmp_path, f"{SPLIT}; rm add.dwo src/other.c; mkfifo add.dwo src/other.c", "clang")
    assert causes(gdb, library) == ["dwo-missing", "sources-missing"]


def test_corrupt_files_never_bring_gdb_down(gdb, tmp_path):
    whole = build(tmp_path, "lib -g -ffunction-sections", "clang").read_bytes()
    start, chance, seen = whole.index(b"clang version"), random.Random(1), set()
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(12):
            damaged[chance.randrange(start, len(whole))] = chance.choice([0, 1, 0x80, 0xFF])
        (tmp_path / "damaged.so").write_bytes(damaged)
        with contextlib.suppress(GdbError):
            seen.update(causes(gdb, tmp_path / "damaged.so"))
    assert "debug-info-corrupt" in seen


def test_a_crash_of_the_reader_stays_in_its_process(gdb):
    gdb("python import os; from mlpeek.doctor.isolation import isolated")
    gdb.send("python isolated(lambda: os.kill(os.getpid(), 11))")
    assert gdb.receive()["message"] == "error" and "libdwarf crashed" in gdb.output
    assert gdb("python print(isolated(os.getppid))") == str(gdb.process.pid)


def test_zstd_is_read_or_the_fix_works(gdb, tmp_path):
    """libdwarf 2 reads it, and 20210528 does not."""
    library = build(tmp_path, "lib -g -O1; objcopy --compress-debug-sections=zstd libadd.so")
    (finding,) = examine(gdb, library)["findings"]
    if finding["cause"] == "not-examined":
        follow(gdb, finding)
        library = "plain.so"
    assert causes(gdb, library) == ["optimized"]


def test_text_from_a_file_stays_text(gdb, tmp_path):
    library = build(tmp_path, "lib -g -O1 -fdebug-prefix-map=$PWD=$'/\\e[2J\\nquit; a'")
    assert "\x1b" not in gdb(f"ml doctor {library}") and "\nquit" not in gdb.output
    assert "\\u001b[2J\\nquit" in gdb.output
