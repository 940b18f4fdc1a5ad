"""Times TVM's printers and `ml ir`, beside TVM's own script()."""

import json
import sys
import tempfile
from pathlib import Path

from debugger import ROOT, Debugger
from packages import TVM
from timing import measure, milliseconds, prepare, report

with tempfile.TemporaryDirectory() as scratch, Debugger(scratch, sys.executable) as debugger:
    debugger(f"set environment PYTHONPATH={TVM}")
    debugger.run(ROOT / "test/fixtures/tvm_large.py")
    functions = json.loads((Path(scratch) / "functions.json").read_text())
    prepare(debugger)
    print("TVM in a Python process, live")
    prints = [f"print $ml({function['address']})" for function in functions]
    first = measure(debugger, "command", prints[0], 1)
    report("print, the first of a session", milliseconds(first), "", "100 ms")
    later = max(measure(debugger, "command", text) for text in prints)
    report("print, later, of the slowest function", milliseconds(later), "", "10 ms")
    for function in functions[1:]:
        own = measure(debugger, "command", f"ml ir {function['address']}", 3)
        nodes = debugger(f"ml object -json -depth 200 {function['address']}").count('"fields"')
        beside = f"script() {milliseconds(function['script'])}"
        report(f"ml ir, {nodes} objects", milliseconds(own), beside, "1 s for 50000")
    report("ml list", milliseconds(measure(debugger, "command", "ml list", 1)))
