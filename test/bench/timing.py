"""What the benchmarks share."""

import json
import sysconfig
from pathlib import Path


def prepare(debugger):
    debugger(f"python import sys; sys.path.append({sysconfig.get_path('purelib')!r})")
    debugger(f"source {Path(__file__).with_name('in_gdb.py')}")


def measure(debugger, function, *arguments):
    return json.loads(debugger(f"python {function}(*{arguments!r})").splitlines()[-1])


def report(work, figure, beside="", target=""):
    print(f"  {work:<44} {figure:>10}  {beside:<42} {target and f'target {target}'}".rstrip())


def milliseconds(seconds):
    return f"{seconds * 1e3:.1f} ms"
