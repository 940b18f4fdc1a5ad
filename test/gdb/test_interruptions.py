"""Ctrl-C and a failing disk stop long commands, and leave files as they were."""

import os
import resource

import pytest
from debugger import Debugger


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    with Debugger.stopped_in(folder, "current", "large", "f32", 4) as debugger:
        (folder / "precious").write_text("precious")
        # Progress is the cue to interrupt, and the sooner it shows the less is written.
        debugger("python import mlpeek.frontends.gdb.console as c; c._QUIET_SECONDS = 0")
        yield debugger


def files_of(debugger):
    return sorted(os.listdir(debugger.folder)), (debugger.folder / "precious").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "ml save precious endless",
        "ml save new.npy endless",
        "ml plot -o precious endless",
        "ml diff endless, endless",
    ],
)
def test_ctrl_c(large, command):
    before = files_of(large)
    large.send(f'-interpreter-exec console "{command}"')
    large.receive(until="% (Ctrl-C stops it)")
    large.interrupt()
    assert large.receive()["payload"]["msg"] == "Quit"
    assert files_of(large) == before


@pytest.mark.parametrize("command", ["ml save precious", "ml plot -o precious"])
def test_a_write_that_fails_halfway(large, command):
    before = files_of(large)
    large("python import signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)")
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    usual = resource.prlimit(large.process.pid, resource.RLIMIT_FSIZE, (1000, most))
    reason = large.error(f"{command} tensors[0]")
    resource.prlimit(large.process.pid, resource.RLIMIT_FSIZE, usual)
    assert (reason, files_of(large)) == ('cannot write "precious": File too large', before)
