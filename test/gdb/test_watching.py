"""Stepping, tracing, and how catches last through a debugging session."""

import re
import subprocess
import sys

import pytest
from debugger import Debugger, fixture
from hunting import has_exited, hunt
from packages import CONDA_LLAMA

CLEAN = ("none", 0, 0, 0, 4)
BAD = ("log", 2, 5, 3, 4)


def stopped_after(debugger):
    why = debugger.json("ml why")
    return why["graph"], why["tensor"]["name"]


def test_catch_node_then_next_steps_through_the_graph_and_into_the_next(tmp_path):
    with hunt(
        tmp_path, "current", "faults", *CLEAN, commands=["ml catch node log-[15]$"]
    ) as debugger:
        assert stopped_after(debugger) == (1, "log-1")
        assert debugger.json("ml why")["cause"] is None
        debugger("continue")
        assert stopped_after(debugger) == (1, "log-5")
        debugger("ml catch delete")
        assert re.search(r'#55 "before_root-5" f32\[64, 8\] = ADD, min=', debugger("ml next"))
        debugger("ml next 4")
        assert stopped_after(debugger) == (1, "picked-5")
        debugger("ml next 2")
        assert stopped_after(debugger) == (2, "softmax-0")
        assert "mlpeek" not in debugger("continue")
        assert has_exited(debugger)
        assert "not being run" in debugger.error("ml next")


@pytest.mark.parametrize(
    ("function", "name"),
    [("ggml_graph_compute", "product-0"), ("ggml_compute_forward_log", "log-0")],
)
def test_next_from_an_ordinary_breakpoint(function, name, tmp_path):
    commands = ["set breakpoint pending on", f"tbreak {function}"]
    with hunt(tmp_path, "current-stripped", "faults", *CLEAN, commands=commands) as debugger:
        debugger("ml next")
        assert stopped_after(debugger) == (1, name)
        debugger("ml catch node picked-5")
        debugger("continue")
        assert stopped_after(debugger) == (1, "picked-5")


def test_catch_above_ignores_masks_and_indexes(model, tmp_path):
    with hunt(
        tmp_path, "current", "faults", "square", 3, 9, 4, 2, commands=["ml catch above 1e6"]
    ) as debugger:
        assert stopped_after(debugger) == (1, "scaled-3")
        assert debugger.json("ml why")["pattern"] == "column 9 in row 4"
    with hunt(
        tmp_path, "current", "generate", "-f", model(), commands=["ml catch above 200"]
    ) as debugger:
        assert has_exited(debugger)


def test_catches_are_listed_and_deleted(tmp_path):
    with hunt(
        tmp_path, "current", "faults", *BAD, commands=["ml catch nan", "ml catch above 1e9 x y"]
    ) as debugger:
        first, second = debugger.json("ml catch list")["catches"]
        assert (first["kind"], first["checked"], first["hits"]) == ("nan", 25, 1)
        assert (second["condition"], second["patterns"]) == ("above 1e+09", ["x", "y"])
        assert "no catch" in debugger.error("ml catch delete 1 7")
        debugger("ml catch delete 1")
        assert [row.split()[0] for row in debugger("ml catch list").splitlines()] == ["Num", "2"]
        assert "checked no node: no computed node's name matches" in debugger("continue")
        assert debugger("info breakpoints").startswith("No breakpoints")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ml catch nan (", 'bad pattern "(": missing )'),
        ("ml trace a[", 'bad pattern "a["'),
        ("ml catch nan -from-graph 0", "needs a whole number of 1 or more"),
        ("ml catch above nan", "give a magnitude"),
        ("ml catch node", "name the nodes"),
        ("ml catch nothing", "Undefined ml catch command"),
        ("ml next x", "needs a whole number"),
        ("ml trace -format csv", "the only format is llama"),
        ("ml trace -o /no/such/folder", "cannot write"),
        ("ml trace -off", "no trace is on"),
        ("ml why", "ggml is not loaded"),
        ("ml graph", "ggml is not loaded"),
    ],
)
def test_a_bad_command_is_one_line(command, reason, idle):
    assert reason in idle.error(command)
    assert idle("ml catch list") == "No catches"


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with Debugger(tmp_path_factory.mktemp("idle")) as debugger:
        yield debugger


def test_a_catch_lasts_across_runs(tmp_path):
    with hunt(tmp_path, "current-stripped", "faults", *BAD) as debugger:
        debugger("set disable-randomization off")
        for layer in (4, 1):
            debugger.run("log", layer, 5, 3, 4)
            assert stopped_after(debugger) == (1, f"log-{layer}")
        assert "checked 120 nodes and found nothing" in debugger.run(*CLEAN)
        assert "checked 120 nodes and found nothing" in debugger.run(*CLEAN)


@pytest.mark.parametrize(("build", "is_checked"), [("static-symbols", True), ("static", False)])
def test_a_static_build_needs_its_symbols(build, is_checked, tmp_path):
    with hunt(tmp_path, build, "faults", *BAD) as debugger:
        assert ('"log-2"' in debugger.report) == is_checked
        assert ("checked no node: no ggml graph was seen" in debugger.report) != is_checked


def test_a_catch_set_after_attaching(model, tmp_path):
    command = [fixture("current-stripped", "generate"), "-t2", "-n500", "-w", model()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            program.stdout.read(1)
            with Debugger(tmp_path) as debugger:
                debugger(f"attach {program.pid}")
                debugger("ml catch nan")
                debugger("ml next 200")
                assert debugger.json("ml catch list")["catches"][0]["checked"] == 200
                debugger("detach")
                program.communicate()
                assert program.returncode == 0
        finally:
            program.kill()


REOPENER = """
import ctypes, _ctypes, sys

class Params(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool)]

def call(name, *arguments):
    function = ggml[f"ggml_{name}"]
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))

for number in range(3):
    ggml = ctypes.CDLL(sys.argv[1])
    context = call("init", Params(1 << 20, None, False))
    zeros = call("set_zero", call("new_tensor_1d", context, 0, ctypes.c_int64(8)))
    graph = call("new_graph", context)
    node = call("set_name", call("log", context, zeros), b"round %d" % number)
    call("build_forward_expand", graph, node)
    call("graph_compute_with_ctx", context, graph, 1)
    _ctypes.dlclose(ggml._handle)
    assert sys.argv[1] not in open("/proc/self/maps").read()
    elsewhere = bytearray(number + 1 << 22)
"""


def test_a_catch_follows_a_library_that_is_opened_and_closed(tmp_path):
    (tmp_path / "reopen.py").write_text(REOPENER)
    with Debugger(tmp_path, sys.executable) as debugger:
        debugger("ml catch nan")
        debugger.run("reopen.py", fixture("static-symbols", "plugin.so"))
        for number in range(3):
            assert stopped_after(debugger) == (number + 1, f"round {number}")
            assert debugger.json("ml why")["cause"] == "log-of-zero"
            debugger("continue")
        assert has_exited(debugger)


def test_a_trace_has_a_line_for_each_node_until_it_is_off(tmp_path):
    commands = ["ml trace log soft", "ml catch node picked-1"]
    with hunt(tmp_path, "current", "faults", "log", 1, 5, 3, 4, commands=commands) as debugger:
        lines = re.findall(r"^graph 1 #(\d+) (.*)", debugger.report, re.MULTILINE)
        assert [int(index) for index, _ in lines] == [1, 4, 11, 14]
        assert lines[-1][1].startswith(
            '"log-1" f32[64, 8] = LOG("before_log-1"), NaN=1 first at [5, 3]'
        )
        debugger("ml trace -o trace.txt")
        assert "#20" not in debugger("continue")
        debugger("ml trace -off")
        debugger("continue")
        assert len((tmp_path / "trace.txt").read_text().splitlines()) == 60


def test_a_full_disk_stops_the_program_with_the_reason(tmp_path):
    with hunt(
        tmp_path, "current", "faults", *CLEAN, commands=["ml trace -o /dev/full"]
    ) as debugger:
        assert 'cannot write "/dev/full": No space left' in debugger.report
        debugger("ml trace -off")
        debugger("continue")
        assert has_exited(debugger)


def test_only_the_rows_written_to_the_cache_are_read(model, tmp_path):
    with hunt(
        tmp_path, "current", "generate", "-f", model(), commands=[r"ml trace cache_k_l0"]
    ) as debugger:
        assert re.findall(r"SET_ROWS.*wrote (\[.*?\])", debugger.report) == [
            "[0:256, 0:9]",
            "[0:256, 9:10]",
            "[0:256, 10:11]",
        ]


def test_the_llama_format_shows_quantized_values_too(objects):
    header, _, _, row, *_, total = objects("ml print -format llama weight_rows").splitlines()
    assert header == (
        "common_debug_cb_eval:              weight_rows = (q4_K)"
        "       VIEW(weight{512, 256, 1, 1}, }) = {256, 5, 1, 1}"
    )
    values = objects.expected("weight").reshape(256, 512)[1:11:2, 256:]
    first, last = (
        ", ".join(f"{value:12.4f}" for value in end) for end in (values[0, :3], values[0, -3:])
    )
    assert row == f"            [{first},    ..., {last}  ],"
    assert total == f"    sum = {values.ravel().cumsum(dtype='f4')[-1]:f}"


@pytest.mark.matrix
@pytest.mark.parametrize("kind", ["F16", "MOE"])
def test_the_llama_format_equals_llama_eval_callback(kind, model, tmp_path):
    with Debugger(tmp_path, CONDA_LLAMA / "bin/llama-eval-callback") as debugger:
        debugger("ml trace -format llama -o trace.txt")
        debugger.run("-m", model(kind), "-p", "hello", "-t", "2", "--log-colors", "off")
    theirs = (tmp_path / "program.out").read_text().rstrip("\n")
    assert theirs.count("common_debug_cb_eval:") > 100
    # Its logger may drop the end at exit.
    assert (tmp_path / "trace.txt").read_text()[: len(theirs)] == theirs
