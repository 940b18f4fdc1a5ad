"""A tiny library and its caller, which the doctor's tests build in many ways."""

import os
import subprocess

import pytest

SOURCES = {
    "src/add.h": "static inline int twice(int x) { return 2 * x; }\n",
    "src/add.c": """#include "add.h"
struct pair { int first, second; };
int other(int x);
__attribute__((visibility("default"))) int add(int a, int b) {
    struct pair both = {a, b};
    return twice(other(both.first)) + both.second;
}
""",
    "src/other.c": "int other(int x) { return x * x; }\n",
    "main.c": """int add(int a, int b);
int main(void) {
    return add(1, 2) == 0;
}
""",
}

FUNCTIONS = """
lib() { $CC -shared -fPIC -Wl,--build-id,-soname,libadd.so "$@" src/*.c -o libadd.so; }
objects() { $CC -c -fPIC "$@" src/add.c src/other.c; }
link() { $CC -shared -Wl,--build-id add.o other.o -o libadd.so; }
separate() {
    objcopy --only-keep-debug libadd.so add.debug
    objcopy --strip-all --add-gnu-debuglink=add.debug libadd.so
}
by_id() {
    id=$(readelf -n libadd.so | sed -n 's/.*Build ID: \\(..\\)/\\1\\//p')
    mkdir -p "$(dirname "$2/.build-id/$id")" && mv "$1" "$2/.build-id/$id.debug"
}
shared_by_dwz() { cp libadd.so twin.so && dwz -m common.debug "$@" libadd.so twin.so; }
program() { $CC main.c -o main -L. -ladd -Wl,-z,lazy "$@"; }
"""

with_each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def shell(folder, script, compiler="gcc"):
    environment = {**os.environ, "CC": compiler}
    subprocess.run(["bash", "-ec", FUNCTIONS + script], cwd=folder, env=environment, check=True)


def build(folder, script, compiler="gcc"):
    """Writes the sources, runs a script that may use FUNCTIONS, and gives the library's path."""
    (folder / "src").mkdir(parents=True)
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    shell(folder, script, compiler)
    return folder / "libadd.so"


def examine(debugger, library="libadd"):
    (found,) = debugger.json(f"ml doctor {library}")["libraries"]
    return found


def causes(debugger, library="libadd"):
    return [finding["cause"] for finding in examine(debugger, library)["findings"]]


def follow(debugger, finding, folder=None):
    """Types the commands of a fix, as its reader would."""
    assert finding["commands"]
    for line in finding["commands"]:
        prompt, command = line.replace("FOLDER", str(folder)).split(" ", 1)
        if prompt == "$":
            shell(debugger.folder, command)
        else:
            debugger(command)
