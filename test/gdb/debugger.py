"""Drives a real gdb over MI. After each command it checks that the program was left alone."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from pygdbmi.gdbmiparser import parse_response

ROOT = Path(__file__).resolve().parents[2]
LOADER = ROOT / "gdb/mlpeek-gdb.py"
GDB = os.environ.get("MLPEEK_GDB", "gdb")
TIMEOUT = 60


def fixture(build, program):
    path = ROOT / "build/fixtures" / build / program
    assert path.exists(), f"{path} is missing; run the tests through make"
    return path


class GdbError(Exception):
    pass


class Debugger:
    def __init__(self, folder, *arguments, load=True):
        self.folder = Path(folder)
        early = ["-iex", f"source {ROOT}/test/gdb/guard.py"]
        early += ["-iex", f"source {LOADER}"] * load
        self.process = subprocess.Popen(
            [GDB, "-q", "-nx", "-i=mi", *early, *map(str, arguments)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "OMP_WAIT_POLICY": "passive", "DEBUGINFOD_URLS": ""},
        )
        self._unread = b""
        self.mi("-enable-pretty-printing")
        self.greeting = self.output
        assert "is on" in self("show may-call-functions"), "with calls off, gdb would hide them"

    @classmethod
    def stopped_in(cls, folder, build, program, *arguments):
        """A test program, run until it stops itself."""
        debugger = cls(folder, fixture(build, program))
        debugger.run(*arguments)
        assert debugger.stop.get("signal-name") == "SIGTRAP", debugger.output
        return debugger

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        try:
            self.process.communicate(b"kill\n-gdb-exit\n", timeout=20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def _next_record(self):
        deadline = time.monotonic() + TIMEOUT
        while b"\n" not in self._unread:
            ready, _, _ = select.select([self.process.stdout], [], [], deadline - time.monotonic())
            data = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            assert data, f"gdb died or hung after: {self.output[-2000:]}"
            self._unread += data
        line, self._unread = self._unread.split(b"\n", 1)
        return parse_response(line.decode(errors="replace"))

    def send(self, command):
        self.output = ""
        self.process.stdin.write(command.encode() + b"\n")
        self.process.stdin.flush()

    def receive(self, until=None):
        """The command's result, once the program has stopped again or the output has `until`."""
        while not (until and until in self.output):
            record = self._next_record()
            kind, message, payload = record["type"], record["message"], record["payload"]
            if kind in ("console", "log", "target"):
                self.output += payload
            elif kind == "output":
                self.output += payload + "\n"
            elif kind == "notify" and message == "stopped":
                self.stop = payload
            elif kind == "result":
                self._result, self.stop = record, None if message == "running" else self.stop
            elif (
                kind == "done"
                and self._result
                and (self._result["message"] != "running" or self.stop)
            ):
                result, self._result = self._result, None
                return result
        return None

    stop = _result = None

    def disturbances(self):
        output = self.output
        self.send("-disturbances")
        seen = self.receive()["payload"]["seen"]
        self.output = output + self.output
        return seen

    def mi(self, command, *, disturbs=False):
        self.send(command)
        result = self.receive()
        assert bool(self.disturbances()) == disturbs, f"{command} and the program"
        for symptom in ("Traceback", "Python Exception", "mlpeek failed", "occurred in Python"):
            assert symptom not in self.output + str(result["payload"]), self.output
        if result["message"] == "error":
            raise GdbError(result["payload"]["msg"])
        return result["payload"]

    def __call__(self, command, **options):
        self.mi(f"-interpreter-exec console {json.dumps(command, ensure_ascii=False)}", **options)
        # Progress shows whenever the machine is slow enough.
        return re.sub(r"(?m)^.*\(Ctrl-C stops it\)\n", "", self.output).rstrip("\n")

    def run(self, *arguments):
        return self(f"run {shlex.join(map(str, arguments))} </dev/null >program.out 2>program.err")

    def value(self, expression):
        """What `print` shows after `$N = `."""
        return self(f"print {expression}").partition(" = ")[2]

    def json(self, command):
        words = command.split()
        name = words[:3] if words[1] == "catch" else words[:2]
        return json.loads(self(" ".join([*name, "-json", *words[len(name) :]])))

    def error(self, command):
        try:
            self(command)
        except GdbError as error:
            reason = str(error)
        else:
            raise AssertionError(f"`{command}` succeeded: {self.output}")
        assert "\n" not in reason
        return reason

    def poke(self, assignment):
        """Damages the program on purpose."""
        self(f"set variable {assignment}", disturbs=True)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def saved(self, operand, slice_=None):
        self(f"ml save {f'-slice {slice_} ' if slice_ else ''}saved.npy {operand}")
        return np.load(self.folder / "saved.npy")

    def expected(self, name, dtype=np.float32):
        """What the program itself says that a tensor holds."""
        return np.fromfile(self.folder / f"{name}.expected", dtype)

    def tensors(self, *patterns):
        return self.json(f"ml list {' '.join(patterns)}")["objects"]

    def dump_core(self, name="gcore"):
        self(f"gcore {name}")
        return self.folder / name


def kernel_core(folder, program, *arguments):
    """Runs a program until it stops itself, which with no debugger dumps core."""
    command = ["sh", "-c", 'ulimit -c unlimited && exec "$@"', "sh", program, *map(str, arguments)]
    subprocess.run(command, cwd=folder, check=False, capture_output=True)
    cores = list(Path(folder).glob("core*"))
    assert cores, "no core appeared; /proc/sys/kernel/core_pattern must be `core`"
    return cores[0]


def assert_same_bits(actual, expected, what=""):
    """All NaNs count as equal."""
    actual, expected = np.ravel(actual), np.ravel(expected)
    assert (actual.dtype, actual.size) == (expected.dtype, expected.size), what
    bits = f"u{actual.itemsize}"
    same = (actual.view(bits) == expected.view(bits)) | (np.isnan(actual) & np.isnan(expected))
    assert same.all(), f"{what} differs first at {np.argmin(same)}"
