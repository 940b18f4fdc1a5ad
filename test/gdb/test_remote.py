"""gdbserver on loopback gives the answers that a local process gives."""

import re
import subprocess

from debugger import Debugger, assert_same_bits, fixture


def without_addresses(report):
    return re.sub(r"0x\w+", "ADDRESS", report)


def test_the_same_answers_under_a_smaller_budget(objects, tmp_path):
    program = fixture("current", "objects")
    command = ["gdbserver", "--once", "127.0.0.1:0", program]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(line for line in server.stderr if "Listening on port" in line).split()[-1]
            with Debugger(tmp_path, "-iex", "set sysroot /", program) as remote:
                remote(f"target remote 127.0.0.1:{port}")
                remote("continue")
                for report in (
                    "ml list",
                    "ml stats -json large",
                    "ml print weight",
                    "ml plot product",
                    "ml scan [pw]",
                ):
                    assert without_addresses(remote(report)) == without_addresses(objects(report))
                assert_same_bits(remote.saved('"weight"'), remote.expected("weight"))
                assert remote.json('ml diff -file saved.npy "weight"')["equal"]
                assert remote.value("*product") == objects.value("*product")
                assert "partial scan of [0:1000, 0:65]" in remote.value("large")
        finally:
            server.kill()
