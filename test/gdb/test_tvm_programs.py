"""Programs in C: one with only DLPack's header, and one that gets its objects from a plugin."""

import shutil
import subprocess

import pytest
from debugger import ROOT, Debugger, kernel_core
from packages import TVM

FFI = TVM / "tvm_ffi"
LINKED = (f"-L{FFI}/lib", f"-Wl,-rpath,{FFI}/lib", "-ltvm_ffi")


def compiled(folder, source, *flags):
    output = folder / source.partition(".")[0]
    compiler = ["c++", "-std=c++17"] if source.endswith(".cpp") else ["cc"]
    common = ["-g", "-O0", "-Wall", "-Wextra", "-Werror", "-isystem", FFI / "include"]
    subprocess.run(
        [*compiler, *common, "-o", output, ROOT / "test/fixtures" / source, *flags], check=True
    )
    return output


@pytest.fixture(scope="module", params=["live", pytest.param("core", marks=pytest.mark.matrix)])
def dlpack(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dlpack")
    program = compiled(folder, "tvm_dlpack.c")
    core = [kernel_core(folder, program)] if request.param == "core" else []
    with Debugger(folder, program, *core) as debugger:
        if not core:
            debugger.run()
        debugger("frame function show")
        yield debugger


def test_dlpack_needs_nothing_of_tvm(dlpack):
    assert [dlpack.json(f"ml print tensors[{index}]")["values"] for index in range(5)] == [
        [[2, 3, 4], [5, 6, "inf"]],
        [[5, 4, 3], [2, 1, 0]],
        [[0, 2, 4], [0, 2, 4]],
        4,
        [[0, 1], [2, 3]],
    ]
    assert dlpack.json("ml stats managed")["first_nonfinite"] == [1, 2]
    assert "managed=float32[2, 3])" in dlpack("backtrace")


@pytest.mark.parametrize(
    ("index", "text"),
    [
        (5, "<its strides reach outside the address space>"),
        (6, "float32[1, 1, 1, 1, 1, 1, 1, 2, 2] 16 B <its 9 axes are over the limit of 8>"),
        (7, "uint1[2, 8] 2 B <no decoder for type uint1x8>"),
        (8, "float8_e4m3fn would have 32 bits>"),
        (9, "float4_e2m1fn would have 8 bits>"),
    ],
)
def test_what_cannot_be_decoded_shows_no_values(dlpack, index, text):
    assert dlpack.value(f"tensors[{index}]").endswith(text)
    assert dlpack.error(f"ml print tensors[{index}]")


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    # A library with a unique symbol is never unloaded.
    flags = ("-shared", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique", *LINKED)
    return compiled(tmp_path_factory.mktemp("plugin"), "tvm_plugin.cpp", *flags)


def hosting(folder, plugin, *, is_stripped=False):
    """At a fixed address, as Debian's Python is, which puts the heap below 4 GiB."""
    copy = shutil.copy(plugin, folder)
    if is_stripped:
        subprocess.run(["strip", copy], check=True)
    debugger = Debugger(folder, compiled(folder, "tvm_host.c", "-no-pie", *LINKED))
    debugger.run()
    assert debugger.stop.get("signal-name") == "SIGTRAP"
    return debugger


def test_freed_objects_on_a_low_heap_say_so(tmp_path, plugin):
    with hosting(tmp_path, plugin) as debugger:
        for index in range(12):
            assert "was freed" in debugger.value(f"freed[{index}]")


def test_the_last_link_of_a_free_list_is_not_taken_for_counts(tmp_path, plugin):
    with hosting(tmp_path, plugin) as debugger:
        assert "was freed" in debugger.value("last_in_list")


def test_debug_information_settles_what_the_table_leaves_open(tmp_path, plugin):
    with hosting(tmp_path, plugin) as debugger:
        assert debugger("ml object part").splitlines()[1:] == [
            "  narrow = -300",
            f"  huge = {2**64 - 1}",
            "  pointer = 0x1234",
            "  sizes = std::vector of length 2, capacity 2 = {2, 3}",
        ]


@pytest.mark.parametrize("flavour", ["att", "intel"])
def test_unoptimised_getters_do_not_tell_signedness(tmp_path, plugin, flavour):
    with hosting(tmp_path, plugin, is_stripped=True) as debugger:
        debugger(f"set disassembly-flavor {flavour}")
        fields = debugger.json("ml object part")["fields"]
        assert fields["narrow"] == {"unknown": "-300 if signed, else 65236"}
        assert fields["huge"] == {"unknown": f"-1 if signed, else {2**64 - 1}"}


def test_an_object_that_outlives_its_library_says_so(tmp_path, plugin):
    with hosting(tmp_path, plugin) as debugger:
        assert "plugin.Part(narrow=-300" in debugger.value("part")
        debugger("continue")
        assert plugin.name not in debugger("info sharedlibrary")
        assert "is no longer loaded" in debugger.value("part")
        core = debugger.dump_core()
    with Debugger(tmp_path, tmp_path / "tvm_host", core) as debugger:
        assert "is no longer loaded" in debugger.error("ml object part")
