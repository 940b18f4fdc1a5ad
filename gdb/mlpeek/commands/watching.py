"""`ml catch`, `ml next` and `ml trace`."""

from __future__ import annotations

import math
from typing import Any

from mlpeek.commands.arguments import Arguments, file_name, name_filter, split_word
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError
from mlpeek.text import counted, quoted, table
from mlpeek.watch.catches import (
    AboveCatch,
    Catch,
    Countdown,
    ErrorCatch,
    NanCatch,
    NodeCatch,
    SplitCatch,
)
from mlpeek.watch.trace import Trace
from mlpeek.watch.watch import Scope

_FROM_GRAPH = {"-from-graph": "N"}


def _scope(arguments: Arguments) -> Scope:
    patterns = arguments.words()
    return Scope(patterns, name_filter(patterns), arguments.number("-from-graph", 1))


def _scope_text(scope: Scope, noun: str = "node") -> str:
    patterns = " or ".join(map(quoted, scope.patterns))
    names = f"{noun}s matching {patterns}" if patterns else f"every {noun}"
    return names + f", from graph {scope.from_graph}" * (scope.from_graph > 1)


def _catch_data(number: int, catch: Catch) -> dict[str, Any]:
    return {
        "number": number,
        "kind": catch.kind,
        "condition": catch.condition,
        "patterns": catch.scope.patterns,
        "from_graph": catch.scope.from_graph,
        **{key: getattr(catch, key) for key in ("checked", "unseen", "hits")},
    }


def _add(session: Session, catch: Catch) -> Report:
    number = session.watcher.add(catch)
    line = f"Catch {number}: {catch.condition}, for {_scope_text(catch.scope, catch.subject)}"
    return Report([line], _catch_data(number, catch))


def _catch_nan(session: Session, arguments: Arguments) -> Report:
    """Stop at the first node whose output holds a NaN or an unexpected Inf, and say why.
    Usage: ml catch nan [-from-graph N] [-json] [REGEX...]

    It can be set before `run`, and stops at most once in each graph. In XGBoost it
    stops at a gradient that is not finite, and gives its row.
    -from-graph N  let the graphs before the Nth run at full speed; they count from 1
    REGEX          check only nodes whose names match at the start
    """
    return _add(session, NanCatch(_scope(arguments)))


def _catch_above(session: Session, arguments: Arguments) -> Report:
    """Stop at the first node whose output holds a magnitude above X.
    Usage: ml catch above [-from-graph N] [-json] X [REGEX...]

    It stops at most once in each graph. Integers and a mask's -Inf do not count.
    """
    word, rest = split_word(arguments.rest)
    try:
        limit = float(word)
    except ValueError:
        limit = math.nan
    if not 0 <= limit < math.inf:
        raise PeekError(f"give a magnitude, such as 65504 or 1e4, not {quoted(word)}")
    return _add(session, AboveCatch(_scope(arguments._replace(rest=rest)), limit))


def _catch_node(session: Session, arguments: Arguments) -> Report:
    """Stop after each node whose name matches.
    Usage: ml catch node [-from-graph N] [-json] REGEX...

    A pattern is anchored at the start only: `l_out-1` also matches l_out-10, `l_out-1$` does not.
    """
    if not arguments.rest:
        raise PeekError("name the nodes: ml catch node REGEX...")
    return _add(session, NodeCatch(_scope(arguments)))


def _catch_error(session: Session, arguments: Arguments) -> Report:
    """Stop where TVM or XGBoost raises an error, and show it.
    Usage: ml catch error [-json] [REGEX...]

    REGEX  stop only for errors whose kind matches at the start, such as InternalError
    """
    return _add(session, ErrorCatch(_scope(arguments)))


def _catch_split(session: Session, arguments: Arguments) -> Report:
    """Stop after XGBoost makes a split, in the function that asked for it.
    Usage: ml catch split [-tree N] [-json] [REGEX...]

    -tree N  only in tree N, counted from 0
    REGEX    only on features whose names match at the start, such as f3$
    """
    tree = arguments.number("-tree", 0, least=0) if "-tree" in arguments.options else None
    return _add(session, SplitCatch(_scope(arguments), tree))


def _list(session: Session, arguments: Arguments) -> Report:
    """List the catches, and what each has checked in this run.
    Usage: ml catch list [-json]
    """
    arguments.expect_no_operands()
    catches = session.watcher.catches
    rows = [
        (
            str(number),
            catch.condition,
            str(catch.checked),
            str(catch.hits),
            _scope_text(catch.scope, catch.subject),
        )
        for number, catch in catches.items()
    ]
    lines = (
        table([("Num", "Catch", "Checked", "Stops", "Where"), *rows]) if rows else ["No catches"]
    )
    return Report(lines, {"catches": [_catch_data(*each) for each in catches.items()]})


def _delete(session: Session, arguments: Arguments) -> Report:
    """Delete some catches, or all.
    Usage: ml catch delete [-json] [N...]
    """
    known = {str(number): number for number in session.watcher.catches}
    words = arguments.words() or list(known)
    if unknown := [word for word in words if word not in known]:
        raise PeekError(f"there is no catch {quoted(unknown[0])}; `ml catch list` shows them")
    numbers = [known[word] for word in words]
    session.watcher.delete(numbers)
    return Report([], {"deleted": numbers})


def _next(session: Session, arguments: Arguments) -> Report:
    """Run until N more nodes are computed (default 1).
    Usage: ml next [N]

    Views are not computed, and a fused pair counts as one. `ml why` shows the node's inputs.
    """
    count = Arguments({"ml next": arguments.rest or "1"}, "").number("ml next", 1)
    session.watcher.set_countdown(Countdown(count))
    try:
        session.resume()
    finally:
        session.watcher.set_countdown(None)
    return Report([], {})


def _trace(session: Session, arguments: Arguments) -> Report:
    """Show a line for each node as it is computed, without stopping.
    Usage: ml trace [-format llama] [-o FILE] [-from-graph N] [-json] [REGEX...]
           ml trace -splits [-o FILE] [-json] [REGEX...]
           ml trace -off

    -format llama  the text of llama-eval-callback, with quantized values as well
    -splits        a line for each split that XGBoost makes; REGEX is for features
    -o FILE        write to FILE, replacing it
    A new trace ends the one before it.
    """
    watcher, options = session.watcher, arguments.options
    if "-off" in options:
        arguments.expect_no_operands()
        if not (trace := watcher.trace):
            raise PeekError("no trace is on")
        watcher.set_trace(None)
        return Report(
            [f"The trace is off, after {counted(trace.checked, trace.subject)} of this run"],
            {"tracing": False},
        )
    scope, is_llama = _scope(arguments), arguments.is_llama_format()
    path = file_name(options["-o"]) if "-o" in options else None
    subject = "split" if "-splits" in options else "node"
    if subject == "split" and (is_llama or "-from-graph" in options):
        raise PeekError("-format and -from-graph are for nodes, and do not go with -splits")
    watcher.set_trace(Trace(scope, watcher.write, path, subject, is_llama=is_llama))
    line = f"Tracing {_scope_text(scope, subject)}" + (f", to {quoted(path)}" if path else "")
    return Report([line], {"tracing": True, "file": path})


COMMANDS = (
    Command("catch nan", _catch_nan, _FROM_GRAPH, "names"),
    Command("catch above", _catch_above, _FROM_GRAPH, "names"),
    Command("catch node", _catch_node, _FROM_GRAPH, "names"),
    Command("catch error", _catch_error, {}, "none"),
    Command("catch split", _catch_split, {"-tree": "N"}, "none"),
    Command("catch list", _list, {}, "none"),
    Command("catch delete", _delete, {}, "none"),
    Command("next", _next, {}, "none", resumes=True),
    Command(
        "trace",
        _trace,
        {"-format": "llama", "-o": "FILE", "-splits": "", "-off": "", **_FROM_GRAPH},
        "names",
    ),
)
