"""`mlpeek run`, `mlpeek core` and `mlpeek gdb`."""

import os
import shutil
import subprocess
import sys

import pytest
from debugger import GDB, ROOT, fixture
from hunting import hunt

FAULTS = ROOT / "build/fixtures/current-stripped/faults"
CLEAN = f"{FAULTS} none 0 0 0 2"
ENVIRONMENT = {
    "PATH": f"{os.path.dirname(shutil.which(GDB))}:/usr/bin:/bin",
    "HOME": "/",
    "COLUMNS": "77",
}


def mlpeek(*arguments, **options):
    command = [sys.executable, ROOT / "gdb/bin/mlpeek", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=ENVIRONMENT, timeout=120, **options)


def test_a_nan_ends_the_run_with_a_report():
    result = mlpeek("run", "--", FAULTS, "log", 2, 5, 3, 4)
    assert (result.returncode, result.stdout) == (100, b"")
    assert b'node #24 "log-2"' in result.stderr
    assert b"log of a negative" in result.stderr
    assert (
        mlpeek(
            "run", "--filter", "log-1", "--filter", "x", "--", FAULTS, "log", 2, 5, 3, 4
        ).returncode
        == 0
    )


def test_a_clean_run_has_the_programs_own_output(model):
    command = [fixture("current-stripped", "generate"), "-t2", model()]
    result = mlpeek("run", *command)
    assert (result.returncode, result.stdout) == (0, subprocess.check_output(command))
    assert result.stderr.endswith(b"nodes and found nothing\n")


def test_arguments_input_output_and_environment_pass_through():
    script = (
        'printf "[%s]" "$@"; cat; echo warning >&2; env;'
        " ls /proc/$$/fd; grep SigIgn /proc/$$/status; exec " + CLEAN
    )
    command = [
        "sh",
        "-c",
        script,
        "sh",
        "",
        "a  b",
        "it's",
        '"$HOME"\n*',
        "--filter",
        "--",
        os.fsdecode(b"\xff"),
    ]
    data = bytes(range(256))
    direct = subprocess.run(command, input=data, capture_output=True, env=ENVIRONMENT, check=True)
    result = mlpeek("run", "--", *command, input=data)
    assert (result.returncode, sorted(result.stdout.split(b"\n"))) == (
        0,
        sorted(direct.stdout.split(b"\n")),
    )
    assert result.stderr.startswith(b"warning\nmlpeek: ")


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["true"], 125, "checked no node: no ggml graph"),
        (["--filter", "zzz", *CLEAN.split()], 125, "no computed node's name matches"),
        (["--from-graph", "3", *CLEAN.split()], 125, "only 2 graphs ran"),
        (["sh", "-c", "exit 7"], 7, "checked no node"),
        (["sh", "-c", "kill -TERM $$"], 143, "died of signal 15"),
        (["sh", "-c", "kill -TRAP $$"], 133, "died of signal 5"),
        (["sh", "-c", f"trap '' SEGV; kill -SEGV $$; exec {CLEAN}"], 0, "found nothing"),
        ([FAULTS, "index", 1, 1, 1, 2], 134, '"picks-1" holds the index 9 at [1]'),
        (["--filter", "(", "true"], 125, "bad pattern"),
        (["no-such-program"], 127, "there is no program"),
        ([], 125, "name the program"),
    ],
)
def test_the_exit_status(arguments, status, reason, tmp_path):
    result = mlpeek("run", *arguments, cwd=tmp_path, text=True)
    assert (result.returncode, result.stdout) == (status, "")
    assert reason in result.stderr


def test_a_crash_report_from_a_core(tmp_path):
    with hunt(tmp_path, "current-stripped", "faults", "index", 1, 1, 1, 2, commands=[]) as debugger:
        core = debugger.dump_core().rename(tmp_path / "a core")
    result = mlpeek("core", FAULTS, core, text=True)
    assert result.returncode == 0
    for fact in ("SIGABRT", "in ggml_abort", 'node #19 "picked-1"', "holds the index 9 at [1]"):
        assert fact in result.stdout
    assert mlpeek("core", FAULTS, FAULTS).returncode == 125


def test_gdb_starts_with_mlpeek_loaded():
    assert mlpeek("gdb", "-nx", "-batch", "-ex", "ml catch list").stdout == b"No catches\n"
