"""`ml trace`."""

from __future__ import annotations

import re

from mlpeek.commands.arguments import Arguments, file_name
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.watching import FROM_GRAPH, scope_of, scope_text
from mlpeek.errors import PeekError
from mlpeek.text import byte_size, counted, quoted
from mlpeek.watch.recording import DEFAULT_CAP, Recorder
from mlpeek.watch.trace import SavingTrace, Trace

_FOR_NODES = {"-format": "llama", "-save": "DIR", "-cap": "SIZE", **FROM_GRAPH}


def _cap(arguments: Arguments) -> int:
    text = arguments.options.get("-cap", str(DEFAULT_CAP))
    if not (match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)([kmgt]?)(?:i?b)?", text.lower())):
        raise PeekError(f"-cap needs a size such as 500M or 8G, not {quoted(text)}")
    return int(float(match[1]) * (1 << 10 * " kmgt".index(match[2] or " ")))


def _turn_off(session: Session, arguments: Arguments) -> Report:
    arguments.expect_no_operands()
    if not (trace := session.watcher.trace):
        raise PeekError("no trace is on")
    session.watcher.set_trace(None)
    line = f"The trace is off, after {counted(trace.checked, trace.subject)} of this run"
    return Report(["; ".join([line, *trace.remarks()])], {"tracing": False})


def _trace(session: Session, arguments: Arguments) -> Report:
    """Show a line for each node as it is computed, or record each, without stopping.
    Usage: ml trace [-format llama] [-o FILE] [-from-graph N] [-json] [REGEX...]
           ml trace -save DIR [-cap SIZE] [-o FILE] [-from-graph N] [-json] [REGEX...]
           ml trace -splits [-o FILE] [-json] [REGEX...]
           ml trace -off

    -format llama  the text of llama-eval-callback, with quantized values as well
    -save DIR      record each node as .npy in a new folder, for `ml catch diverge`
    -cap SIZE      end the recording at this size (default 4G)
    -splits        a line for each split that XGBoost makes; REGEX is for features
    -o FILE        write the lines to FILE, replacing it
    A new trace ends the one before it.
    """
    watcher, options = session.watcher, arguments.options
    if "-off" in options:
        return _turn_off(session, arguments)
    scope, is_llama, cap = scope_of(arguments), arguments.is_llama_format(), _cap(arguments)
    path = file_name(options["-o"]) if "-o" in options else None
    subject = "split" if "-splits" in options else "node"
    if subject == "split" and (misfits := [name for name in options if name in _FOR_NODES]):
        raise PeekError(f"{misfits[0]} is for nodes, and does not go with -splits")
    if "-cap" in options and "-save" not in options:
        raise PeekError("-cap goes with -save")
    line = f"Tracing {scope_text(scope, subject)}" + (f", to {quoted(path)}" if path else "")
    folder = file_name(options["-save"]) if "-save" in options else None
    if folder is None:
        watcher.set_trace(Trace(scope, watcher.write, path, subject, is_llama=is_llama))
    else:
        recorder = Recorder(folder, scope, cap)
        watcher.set_trace(SavingTrace(scope, watcher.write, path, recorder, is_llama=is_llama))
        line += f", and recording up to {byte_size(cap)} in {quoted(folder)}"
    return Report([line], {"tracing": True, "file": path, "recording": folder})


TRACE = Command("trace", _trace, {**_FOR_NODES, "-o": "FILE", "-splits": "", "-off": ""}, "names")
