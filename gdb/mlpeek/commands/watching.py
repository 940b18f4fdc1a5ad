"""`ml catch` and `ml next`."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from mlpeek.commands.arguments import Arguments, file_name, name_filter, split_word
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError
from mlpeek.text import quoted, table
from mlpeek.watch.catches import (
    AboveCatch,
    Catch,
    Countdown,
    ErrorCatch,
    NanCatch,
    NodeCatch,
    SplitCatch,
)
from mlpeek.watch.diverge import DivergeCatch
from mlpeek.watch.recording import Recording
from mlpeek.watch.watch import Scope

FROM_GRAPH = {"-from-graph": "N"}


def scope_of(arguments: Arguments) -> Scope:
    patterns = arguments.words()
    return Scope(patterns, name_filter(patterns), arguments.number("-from-graph", 1))


def scope_text(scope: Scope, noun: str = "node") -> str:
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
    line = f"Catch {number}: {catch.condition}, for {scope_text(catch.scope, catch.subject)}"
    return Report([line], _catch_data(number, catch))


def _magnitude(word: str, wanted: str) -> float:
    with suppress(ValueError):
        if 0 <= float(word) < math.inf:
            return float(word)
    raise PeekError(f"give {wanted}, not {quoted(word)}")


def _catch_nan(session: Session, arguments: Arguments) -> Report:
    """Stop at the first node whose output holds a NaN or an unexpected Inf, and say why.
    Usage: ml catch nan [-from-graph N] [-json] [REGEX...]

    It can be set before `run`, and stops at most once in each graph. In XGBoost it
    stops at a gradient that is not finite, and gives its row.
    -from-graph N  let the graphs before the Nth run at full speed; they count from 1
    REGEX          check only nodes whose names match at the start
    """
    return _add(session, NanCatch(scope_of(arguments)))


def _catch_above(session: Session, arguments: Arguments) -> Report:
    """Stop at the first node whose output holds a magnitude above X.
    Usage: ml catch above [-from-graph N] [-json] X [REGEX...]

    It stops at most once in each graph. Integers and a mask's -Inf do not count.
    """
    word, rest = split_word(arguments.rest)
    limit = _magnitude(word, "a magnitude, such as 65504 or 1e4")
    return _add(session, AboveCatch(scope_of(arguments._replace(rest=rest)), limit))


def _catch_node(session: Session, arguments: Arguments) -> Report:
    """Stop after each node whose name matches.
    Usage: ml catch node [-from-graph N] [-json] REGEX...

    A pattern is anchored at the start only: `l_out-1` also matches l_out-10, `l_out-1$` does not.
    """
    if not arguments.rest:
        raise PeekError("name the nodes: ml catch node REGEX...")
    return _add(session, NodeCatch(scope_of(arguments)))


def _catch_diverge(session: Session, arguments: Arguments) -> Report:
    """Stop at the first node that differs from a recording, which `ml trace -save` makes.
    Usage: ml catch diverge [-tolerance T] [-from-graph N] [-json] DIR [REGEX...]

    An element differs if it is off by more than T times the sum of its recorded
    magnitude and its tensor's RMS. By default T allows for the rounding of another
    build; 0 asks for equality. It checks the nodes that were recorded, unless REGEX
    or -from-graph says otherwise, and stops at most once in each graph.
    """
    word, rest = split_word(arguments.rest)
    if not word:
        raise PeekError("name the recording: ml catch diverge DIR")
    given = arguments.options.get("-tolerance")
    tolerance = None if given is None else _magnitude(given, "a tolerance, such as 0 or 1e-3")
    recording = Recording(file_name(word))
    patterns = arguments._replace(rest=rest).words() or recording.patterns
    first = arguments.number("-from-graph", recording.from_graph)
    return _add(
        session, DivergeCatch(Scope(patterns, name_filter(patterns), first), recording, tolerance)
    )


def _catch_error(session: Session, arguments: Arguments) -> Report:
    """Stop where TVM or XGBoost raises an error, and show it.
    Usage: ml catch error [-json] [REGEX...]

    REGEX  stop only for errors whose kind matches at the start, such as InternalError
    """
    return _add(session, ErrorCatch(scope_of(arguments)))


def _catch_split(session: Session, arguments: Arguments) -> Report:
    """Stop after XGBoost makes a split, in the function that asked for it.
    Usage: ml catch split [-tree N] [-json] [REGEX...]

    -tree N  only in tree N, counted from 0
    REGEX    only on features whose names match at the start, such as f3$
    """
    tree = arguments.number("-tree", 0, least=0) if "-tree" in arguments.options else None
    return _add(session, SplitCatch(scope_of(arguments), tree))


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
            scope_text(catch.scope, catch.subject),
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


COMMANDS = (
    Command("catch nan", _catch_nan, FROM_GRAPH, "names"),
    Command("catch above", _catch_above, FROM_GRAPH, "names"),
    Command("catch node", _catch_node, FROM_GRAPH, "names"),
    Command("catch error", _catch_error, {}, "none"),
    Command("catch diverge", _catch_diverge, {"-tolerance": "T", **FROM_GRAPH}, "file"),
    Command("catch split", _catch_split, {"-tree": "N"}, "none"),
    Command("catch list", _list, {}, "none"),
    Command("catch delete", _delete, {}, "none"),
    Command("next", _next, {}, "none", resumes=True),
)
