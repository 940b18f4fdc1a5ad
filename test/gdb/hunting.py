"""What the tests of catches share."""

import random
import zlib
from contextlib import contextmanager

from debugger import Debugger, fixture


def seeded(request):
    """Each test, with each of its parameters, gets its own fixed choices."""
    return random.Random(zlib.crc32(request.node.name.encode()))


@contextmanager
def hunt(folder, build, program, *arguments, commands=("ml catch nan",)):
    """Sets the catches before the program runs, and runs it until it stops or ends."""
    with Debugger(folder, fixture(build, program)) as debugger:
        for command in commands:
            debugger(command)
        debugger.report = debugger.run(*arguments)
        yield debugger


def has_exited(debugger):
    return debugger.stop.get("reason") == "exited-normally"


def summary(why):
    """The facts that every planted fault is checked for."""
    return why["tensor"]["name"], why["tensor"]["first_nonfinite"], why["cause"], why["culprit"]
