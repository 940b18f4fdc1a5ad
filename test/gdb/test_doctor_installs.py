"""`mlpeek doctor`, and the fix for each way of installing a library."""

import json
import os
import shlex
import subprocess

import pytest
from debugger import ROOT, Debugger
from packages import CONDA_LLAMA, LLAMA, TVM
from specimens import build, causes, examine, follow

SCIKIT_BUILD = "--config-settings=cmake.build-type=Debug --config-settings=install.strip=false"
PIP = "pip install --force-reinstall --no-deps --no-cache-dir --no-binary"
CHECKOUT = "$ cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug"


def mlpeek_doctor(*arguments, **options):
    command = [ROOT / "gdb/bin/mlpeek", "doctor", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def fixes(library):
    (found,) = json.loads(mlpeek_doctor("--json", library).stdout)["libraries"]
    return found["install"], {each["cause"]: each["commands"] for each in found["findings"]}


def test_the_shell_command_reads_the_users_gdbinit(tmp_path):
    build(tmp_path, "lib -g; separate; by_id add.debug debug")
    options = {"cwd": tmp_path, "env": {**os.environ, "HOME": tmp_path, "XDG_CONFIG_HOME": ""}}
    assert "cause  debug-file-missing" in mlpeek_doctor("libadd.so", **options).stdout
    (tmp_path / ".gdbinit").write_text(f"set debug-file-directory {tmp_path}/debug\n")
    done = mlpeek_doctor("libadd.so", **options)
    assert (done.returncode, done.stdout.split()[1]) == (0, "ok")
    with open(tmp_path / ".gdbinit", "a") as gdbinit:
        gdbinit.write(done.stdout.partition("add to gdbinit: ")[2])
    assert "its C library are loaded" in mlpeek_doctor("libadd.so", **options).stdout
    done = mlpeek_doctor("main.c", **options)
    assert (done.returncode, done.stdout) == (125, "")
    assert done.stderr == f'mlpeek: "{tmp_path}/main.c" is not an ELF file\n'


def test_real_wheels():
    install, found = fixes(LLAMA / "lib/libggml-base.so")
    assert (install, list(found)) == ("pip", ["optimized", "sources-missing"])
    assert found["optimized"] == [
        f"$ {PIP} llama-cpp-python llama-cpp-python==0.3.38 {SCIKIT_BUILD}"
    ]
    assert found["sources-missing"][1] == "$ tar xf ./llama_cpp_python-0.3.38.tar.gz"
    variables = "CFLAGS=-g CMAKE_ARGS=-DTVM_FFI_ATTACH_DEBUG_SYMBOLS=OFF"
    command = f"$ {variables} {PIP} apache-tvm-ffi apache-tvm-ffi==0.1.16 {SCIKIT_BUILD}"
    assert fixes(TVM / "tvm_ffi/lib/libtvm_ffi.so") == ("pip", {"stripped": [command]})
    assert fixes(TVM / "tvm/lib/libtvm_runtime.so")[1]["stripped"][0].startswith(CHECKOUT)


@pytest.mark.parametrize(
    ("version", "command"),
    [
        ("1.7.6", CHECKOUT),
        ("3.3.0", f"$ CMAKE_BUILD_TYPE=Debug {PIP} xgboost xgboost==3.3.0"),
        ("3.4.1", f"$ {PIP} xgboost xgboost==3.4.1 {SCIKIT_BUILD}"),
        ("3.4;id", f"$ {PIP} xgboost 'xgboost==3.4;id' {SCIKIT_BUILD}"),
    ],
)
def test_xgboosts_command_goes_by_its_release(tmp_path, version, command):
    record = shlex.quote(f"xgboost-{version}.dist-info")
    library = "xgboost/lib/libxgboost.so"
    install = (
        f"mkdir -p xgboost/lib {record}; mv libadd.so {library}; echo {library},, >{record}/RECORD"
    )
    build(tmp_path, f"lib; {install}")
    assert fixes(tmp_path / library)[1]["no-debug-info"][0] == command


def test_a_debian_package():
    version = subprocess.getoutput("dpkg-query -W -f '${Version}' libelf1")
    command = "$ " + shlex.join(["sudo", "apt-get", "install", f"libelf1-dbgsym={version}"])
    assert fixes("libelf.so.1") == ("debian", {"debug-file-missing": [command]})


@pytest.mark.matrix
def test_a_conda_package():
    install, found = fixes(CONDA_LLAMA / "lib/libllama.so")
    assert (install, [commands[0] for commands in found.values()]) == ("conda", [CHECKOUT])


def test_the_command_for_a_cmake_build_works(tmp_path):
    """The library goes to lib/ in the checkout, as XGBoost's does."""
    checkout = tmp_path / "it's here é"
    checkout.mkdir()
    (checkout / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(add C)\n"
        "set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ../lib)\n"
        "add_library(add SHARED src/add.c src/other.c)\n"
    )
    build(checkout, "cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=Release; cmake --build out")
    (tmp_path / "libadd.so").symlink_to(checkout / "lib/libadd.so")
    with Debugger(tmp_path) as debugger:
        (finding,) = examine(debugger, "libadd.so")["findings"]
        assert "build type is Release" in finding["fix"]
        follow(debugger, finding)
        assert causes(debugger, "libadd.so") == []
