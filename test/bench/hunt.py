"""Times `ml catch nan` beside empty breakpoints, plain gdb and llama-eval-callback."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import models
from debugger import ROOT, fixture
from packages import CONDA_LLAMA
from real_model import PROMPT, real_model
from timing import milliseconds, prepare, report

REPEATS = 7


def in_turn(*works):
    """The best time of each. They take turns, so that a busy spell slows them all."""
    return [min(times) for times in zip(*([work() for work in works] for _ in range(REPEATS)))]


def under_gdb(build, arguments, setup):
    """A new gdb each time, so that the time includes mlpeek's first look at the libraries."""

    def work():
        commands = ["set breakpoint pending on", "tbreak llama_decode", "run"]
        prepare(commands.append)
        commands.append(f"python finish({setup!r})")
        options = [part for command in commands for part in ("-ex", command)]
        gdb = ["gdb", "-q", "-nx", "-batch", "-ix", ROOT / "gdb/mlpeek-gdb.py", *options]
        command = [*gdb, "--args", fixture(build, "generate"), *arguments]
        result = subprocess.run(command, capture_output=True, check=True, text=True)
        return float(result.stdout.splitlines()[-1])

    return work


def from_a_shell(*command):
    def work():
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    return work


def compare(work, own, peer, peer_name, target=""):
    mine, theirs = in_turn(own, peer)
    beside = f"{peer_name} {milliseconds(theirs)}: {mine / theirs:.2f}x"
    report(work, milliseconds(mine), beside, target)


def hunt(tiny):
    print("A hunt through one graph of 1,017 nodes")
    for build, label in (("current-stripped", "stripped"), ("current", "with DWARF")):
        for threads in (1, 4):
            arguments = [f"-t{threads}", "-n1", tiny]
            own, peer = (
                under_gdb(build, arguments, setup)
                for setup in ("ml catch nan", "python empty_handlers()")
            )
            compare(f"{label}, -t{threads}", own, peer, "empty handlers", "1.3x")

    print("64 tokens of SmolLM2-135M")
    arguments = ["-t2", "-n64", "-p", PROMPT, real_model()]
    own, peer = (
        under_gdb("current-stripped", arguments, setup)
        for setup in ("ml catch nan -from-graph 99", "echo")
    )
    compare("before -from-graph", own, peer, "plain gdb", "1.1x")

    print("A prompt, from the start of the process to its end")
    for label, path in (("1,017 nodes", tiny), ("SmolLM2-135M", real_model())):
        generate = [fixture("conda", "generate"), "-t2", "-n1", "-p", PROMPT, path]
        own = from_a_shell(sys.executable, ROOT / "gdb/bin/mlpeek", "run", *generate)
        peer = from_a_shell(
            CONDA_LLAMA / "bin/llama-eval-callback", "-t", "2", "-m", path, "-p", PROMPT
        )
        compare(f"mlpeek run, {label}", own, peer, "llama-eval-callback")


with tempfile.TemporaryDirectory() as scratch:
    hunt(models.write_model(Path(scratch) / "model.gguf", layers=28))
