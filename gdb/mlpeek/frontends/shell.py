"""The shell command. All but `mlpeek layouts` replace this process with a gdb."""

from __future__ import annotations

import argparse
import fcntl
import os
import shlex
import shutil
import signal
import sys
import tempfile
from contextlib import nullcontext
from typing import NoReturn

from mlpeek.errors import PeekError
from mlpeek.native import library
from mlpeek.text import quoted

FOUND, FAILED, NOT_FOUND = 100, 125, 127

_LOADER = os.path.normpath(os.path.join(__file__, "../../../mlpeek-gdb.py"))
_BATCH = (
    "-q",
    "-nx",
    "-batch",
    "-iex",
    "set auto-load python-scripts off",
    "-iex",
    "set print thread-events off",
)
_SET_BY_GDB = ("LINES", "COLUMNS")


def _fail(reason: str, status: int = FAILED) -> NoReturn:
    sys.stderr.write(f"mlpeek: {reason}\n")
    sys.exit(status)


def _become_gdb(*arguments: str, loader: tuple[str, ...] = ("-ix", _LOADER)) -> NoReturn:
    """Python's own changes to signals and the locale must not reach the program."""
    library.load()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    environment = {name: value for name, _, value in entries if name}
    try:
        os.execvpe("gdb", ["gdb", *loader, *arguments], environment)
    except OSError as error:
        _fail(f"cannot start gdb: {error.strerror}")


def _batch(call: str, *arguments: str) -> NoReturn:
    command = f"python from mlpeek.frontends.gdb import batch; batch.{call}"
    _become_gdb(*_BATCH, "-ex", command, *arguments)


def _run(options: argparse.Namespace) -> NoReturn:
    from mlpeek.commands.arguments import name_filter  # It brings in every command.

    command = options.command[options.command[:1] == ["--"] :]
    if not command:
        _fail("name the program: mlpeek run -- PROGRAM ARGS")
    if not shutil.which(command[0]):
        _fail(f"there is no program {quoted(command[0])}", NOT_FOUND)
    name_filter(options.filter)
    # gdb's own quoting of arguments varies by release, so it starts a script that execs them.
    restore = [
        f"export {name}={shlex.quote(os.environ[name])}" if name in os.environ else f"unset {name}"
        for name in _SET_BY_GDB
    ]
    # It also takes back the output streams, which gdb must not write to.
    output, errors = (fcntl.fcntl(stream, fcntl.F_DUPFD, 3) for stream in (1, 2))
    if errors > 9:
        _fail("two of the file descriptors 3 to 9 must be free")
    restore.append(f"exec 1>&{output} 2>&{errors} {output}>&- {errors}>&-")
    # A shell drops the variables that it could not name.
    if unusual := [
        f"{name}={value}" for name, value in os.environ.items() if not name.isidentifier()
    ]:
        command = ["env", "--", *unusual, *command]
    with tempfile.TemporaryFile() as nameless:
        script = fcntl.fcntl(nameless, fcntl.F_DUPFD, 3)
    os.write(script, os.fsencode("\n".join([*restore, f"exec {shlex.join(command)}"])))
    _batch(f"run({script}, {errors}, {options.filter!a}, {max(options.from_graph, 1)})", "/bin/sh")


def _core(options: argparse.Namespace) -> NoReturn:
    for path in (options.program, options.core):
        if not os.path.isfile(path):
            _fail(f"there is no file {quoted(path)}")
    _batch("core()", f"--se={options.program}", f"--core={options.core}")


def _doctor(options: argparse.Namespace) -> NoReturn:
    """The user's gdbinit counts, for its search paths. gdb itself never opens the library."""
    script = (
        f"python import sys; sys.path.append({os.path.dirname(_LOADER)!a});"
        " from mlpeek.frontends.gdb import doctor;"
        f" doctor.main({options.library!a}, {options.json}, {FAILED})"
    )
    _become_gdb("-q", "-batch", "-ex", script, loader=())


def _layouts(options: argparse.Namespace) -> None:
    from mlpeek.commands.arguments import name_filter
    from mlpeek.files import replacing
    from mlpeek.target.tables import read_table

    text = read_table(options.object, name_filter(options.type)).text().encode()
    with replacing(options.output) if options.output else nullcontext(sys.stdout.buffer) as file:
        file.write(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mlpeek", description="Find NaNs in ggml programs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser(
        "run",
        help="run a program, and stop it with a report at the first NaN",
        usage="mlpeek run [--filter REGEX]... [--from-graph N] -- PROGRAM [ARGS...]",
        epilog=f"The exit status is {FOUND} for a NaN or an unexpected Inf, {FAILED} if no node was"
        " checked, and otherwise the program's own. Reports go to standard error.",
    )
    run.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="REGEX",
        help="check only nodes whose names start with a match",
    )
    run.add_argument(
        "--from-graph", type=int, default=1, metavar="N", help="skip the graphs before the Nth"
    )
    run.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    run.set_defaults(action=_run)
    core = commands.add_parser("core", help="say what ggml was doing when a program crashed")
    core.add_argument("program", metavar="PROGRAM")
    core.add_argument("core", metavar="CORE")
    core.set_defaults(action=_core)
    doctor = commands.add_parser("doctor", help="say why a library shows only assembly in gdb")
    doctor.add_argument("--json", "-json", action="store_true", help="print one JSON object")
    doctor.add_argument("library", metavar="LIBRARY", help="a path, or a name such as libxgboost")
    doctor.set_defaults(action=_doctor)
    layouts = commands.add_parser("layouts", help="write an object's types as a layout table")
    layouts.add_argument(
        "--type",
        action="append",
        default=[],
        metavar="REGEX",
        help="only types whose names start with a match, and those that they refer to",
    )
    layouts.add_argument("-o", "--output", metavar="FILE", help="instead of standard output")
    layouts.add_argument("object", metavar="OBJECT", help="a program, library or .o with DWARF")
    layouts.set_defaults(action=_layouts)
    commands.add_parser("gdb", help="start gdb with mlpeek loaded; the arguments are gdb's")
    return parser


def main() -> None:
    try:
        if sys.argv[1:2] == ["gdb"]:
            _become_gdb(*sys.argv[2:])
        options = _parser().parse_args()
        options.action(options)
    except (PeekError, OSError) as error:
        _fail(str(error))
