"""Times Relay's text, beside TVM's own astext()."""

import json
import sys
import tempfile
from pathlib import Path

from debugger import ROOT, Debugger
from packages import RELAY
from timing import measure, milliseconds, prepare, report

with tempfile.TemporaryDirectory() as scratch, Debugger(scratch, sys.executable) as debugger:
    debugger(f"set environment PYTHONPATH={RELAY}")
    debugger.run("-B", ROOT / "test/fixtures/relay_corpus_timed.py")
    prepare(debugger)
    print("Relay in a Python process, live")
    networks = json.loads((Path(scratch) / "functions.json").read_text())
    for position, network in enumerate(networks):
        command = f"ml ir {network['address']}"
        if not position:
            cold = measure(debugger, "command", command, 1)
            report(f"ml ir, {network['name']}, the first of a session", milliseconds(cold))
        own, lines = measure(debugger, "command", command, 3), debugger(command).count("\n") + 1
        beside = f"astext() {milliseconds(network['astext'])}"
        report(f"ml ir, {network['name']}, {lines} lines", milliseconds(own), beside, "1 s")
    line = max(measure(debugger, "command", f"print $ml({each['address']})") for each in networks)
    report("print, of the slowest network", milliseconds(line), "", "10 ms")
