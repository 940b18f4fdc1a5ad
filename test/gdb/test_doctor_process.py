"""The causes that lie in the process or in gdb. Each fix is typed, and must cure its cause."""

import json
import os
import pty
import subprocess

import pytest
from debugger import GDB, LOADER, Debugger
from specimens import build, causes, examine, follow, shell, with_each_compiler

RUNPATH = "-Wl,--enable-new-dtags,-rpath,'$ORIGIN'"
HEALTHY = f"lib -g; program -g {RUNPATH}"
TWO_COPIES = "lib -g; mkdir debug; mv libadd.so debug; lib"


def started(folder, *settings):
    debugger = Debugger(folder, *(f"-iex={setting}" for setting in settings), "main")
    debugger("break main")
    debugger.run()
    return debugger


def steps_into_the_library(debugger):
    debugger("step")
    return "src/add.c" in debugger("frame")


def cure(debugger, cause, folder=None):
    finding, *_ = examine(debugger)["findings"]
    assert finding["cause"] == cause
    follow(debugger, finding, folder)
    return finding


@with_each_compiler
def test_settings_that_hide_a_healthy_library(tmp_path, compiler):
    build(tmp_path, HEALTHY, compiler)
    with started(tmp_path, "set auto-solib-add off") as debugger:
        cure(debugger, "symbols-not-read")
        for skip in ("file add.c", "-gfi src/*.c", "function add"):
            debugger(f"skip {skip}")
            cure(debugger, "skipped")
        debugger("skip -rfu ^std::")
        debugger("skip file d.c")
        assert causes(debugger) == []
        assert steps_into_the_library(debugger)


def test_the_default_is_the_frames_file_and_the_runtimes(tmp_path):
    runtime = "$CC -shared -s src/other.c -o libxgboost.so"
    build(tmp_path, f"lib -g; {runtime}; program -g {RUNPATH} -Wl,--no-as-needed -lxgboost")

    def default():
        return {
            os.path.basename(each["path"]): [finding["cause"] for finding in each["findings"]]
            for each in debugger.json("ml doctor")["libraries"]
        }

    with Debugger(tmp_path, "main") as debugger:
        assert default() == {"main": [], "libxgboost.so": ["stripped", "not-loaded"]}
        cure(debugger, "not-loaded")
        debugger("break other")
        debugger.run()
        assert default() == {"libadd.so": [], "libxgboost.so": ["stripped"]}
        assert "no file and no loaded library" in debugger.error("ml doctor nothing")
        for printers in ("mlpeek", "mlpeek;ggml.*"):
            debugger(f"disable pretty-printer global {printers}")
            debugger(debugger.json("ml doctor")["mlpeek"].split("`")[1])
            assert "printers are off" not in debugger("ml doctor")


def test_a_debug_file_that_came_late_and_readnever(tmp_path):
    build(tmp_path, f"{HEALTHY}; separate; mv add.debug later")
    with started(tmp_path) as debugger:
        assert causes(debugger) == ["debug-file-missing"]
        shell(tmp_path, "mv later add.debug")
        cure(debugger, "symbols-not-read")
        assert causes(debugger) == [] and steps_into_the_library(debugger)
    with Debugger(tmp_path, "--readnever", "main") as debugger:
        assert causes(debugger, "main") == ["symbols-not-read"]


@with_each_compiler
def test_a_plt_stub(tmp_path, compiler):
    build(tmp_path, HEALTHY, compiler)
    with started(tmp_path) as debugger:
        debugger("tbreak *'add@plt'")
        debugger("continue")
        (finding,) = examine(debugger, "")["findings"]
        assert finding["cause"] == "plt-stub"
        follow(debugger, finding)
        assert "src/add.c" in debugger("frame")


@with_each_compiler
def test_a_caller_without_lines_and_step_mode(tmp_path, compiler):
    build(tmp_path, f"lib -g; program {RUNPATH}", compiler)
    with started(tmp_path, "set step-mode on") as debugger:
        assert causes(debugger) == ["caller-no-debug-info"]
        assert causes(debugger, "") == ["no-debug-info", "step-mode"]


def test_the_assembly_layout(tmp_path):
    build(tmp_path, HEALTHY)
    record = "python open('{}', 'w').write(gdb.execute('ml doctor -json', to_string=True))"
    commands = ["start", "layout asm", record.format("asm"), "layout split", record.format("split")]
    commands = ["set confirm off", "set pagination off", *commands, "kill", "quit"]
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [GDB, "-q", "-nx", "-ix", LOADER, *(f"-ex={each}" for each in commands), "main"],
        cwd=tmp_path,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm", "DEBUGINFOD_URLS": ""},
    ):
        os.close(theirs)
        with open(ours, "rb") as screen, pytest.raises(OSError, match="Input/output"):
            screen.read()
    for layout, expected in (("asm", ["assembly-view"]), ("split", [])):
        (program,) = json.loads((tmp_path / layout).read_text())["libraries"]
        assert [finding["cause"] for finding in program["findings"]] == expected


@pytest.mark.parametrize(("compiler", "tags"), [("gcc", "disable"), ("clang", "enable")])
def test_a_copy_with_debug_information_that_is_passed_over(tmp_path, tags, compiler):
    build(
        tmp_path,
        f"{TWO_COPIES}; program -g -Wl,--{tags}-new-dtags,-rpath,$PWD:$PWD/debug",
        compiler,
    )
    with started(tmp_path) as debugger:
        via = f'{"RUNPATH" if tags == "enable" else "RPATH"} of "main"'
        assert examine(debugger)["copies"] == [
            {"path": f"{tmp_path}/libadd.so", "via": via, "loaded": True, "debug_info": False},
            {
                "path": f"{tmp_path}/debug/libadd.so",
                "via": via,
                "loaded": False,
                "debug_info": True,
            },
        ]
        assert causes(debugger, "debug/libadd.so") == ["wrong-copy"]
        cure(debugger, "wrong-copy")
        debugger.run()
        assert causes(debugger) == [] and steps_into_the_library(debugger)


def test_python_loads_the_copy_in_its_package(tmp_path):
    package = "mkdir -p site/add/lib; mv libadd.so site/add/lib; touch site/add/__init__.py"
    build(tmp_path, f"{TWO_COPIES}; {package}")
    script = "import ctypes; ctypes.CDLL(__import__('os').path.abspath('site/add/lib/libadd.so'))"
    with Debugger(tmp_path, "/usr/bin/python3") as debugger:
        debugger(f"set environment LD_LIBRARY_PATH {tmp_path}/debug")
        debugger("catch load libadd")
        debugger.run("-c", script)
        assert "(the Python package)" in cure(debugger, "wrong-copy")["evidence"]
        debugger.run("-c", script)
        assert causes(debugger) == []


@pytest.mark.parametrize(("compiler", "build_id"), [("gcc", "none"), ("clang", "sha1")])
def test_a_file_replaced_under_the_process(tmp_path, compiler, build_id):
    build(tmp_path, f"lib -g -Wl,--build-id={build_id}; program -g {RUNPATH}", compiler)
    with started(tmp_path) as debugger:
        shell(tmp_path, "rm libadd.so")
        assert "file-replaced: It was loaded, but" in debugger("ml doctor libadd")
        shell(tmp_path, "lib -g -fstack-protector-all", compiler)
        cure(debugger, "file-replaced")
        assert causes(debugger) == []


def test_a_core_of_another_build(tmp_path):
    build(tmp_path, HEALTHY)
    with started(tmp_path) as debugger:
        core = debugger.dump_core()
    with Debugger(tmp_path, "main", core) as debugger:
        assert causes(debugger) == []
    shell(tmp_path, "lib -g -fstack-protector-all")
    with Debugger(tmp_path, "main", core) as debugger:
        assert causes(debugger) == ["file-replaced"]
        assert "is a core" in debugger.error(f"ml doctor {core}")
