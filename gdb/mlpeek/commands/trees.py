"""`ml trees`."""

from __future__ import annotations

from collections.abc import Iterator

from mlpeek import progress
from mlpeek.commands.arguments import Arguments, file_name
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import object_operand
from mlpeek.errors import PeekError
from mlpeek.files import replacing
from mlpeek.native.trees import Feature, Style
from mlpeek.runtimes import RUNTIMES
from mlpeek.text import counted, graphviz_text, quoted
from mlpeek.views.forest import Forest


def _texts(forest: Forest, numbers: range, style: Style) -> Iterator[str]:
    for done, number in enumerate(numbers):
        progress.report(done / len(numbers))
        try:
            yield forest.read(forest.addresses[number]).text(style, number)
        except PeekError as error:
            raise PeekError(f"tree {number}: {error}") from None


def _chosen(arguments: Arguments, count: int) -> range:
    if "-tree" not in arguments.options:
        return range(count)
    if (number := arguments.number("-tree", 0, least=0)) >= count:
        raise PeekError(f"there is no tree {number}; the model has {count}, counted from 0")
    return range(number, number + 1)


def _graphviz(forest: Forest, numbers: range, *, with_stats: bool) -> Iterator[str]:
    if forest.linear:
        raise PeekError("a linear model has no trees to draw")
    features = [Feature(graphviz_text(name), kind) for name, kind in forest.features]
    style = Style(features, with_stats=with_stats, is_graphviz=True)
    yield "digraph trees {\n"
    for number, text in zip(numbers, _texts(forest, numbers, style)):
        yield f' subgraph cluster_{number} {{\n  label="tree {number}";\n{text} }}\n'
    yield "}\n"


def _trees(session: Session, arguments: Arguments) -> Report:
    """Show a booster's trees, in the text of XGBoost's own dump.
    Usage: ml trees [-stats] [-tree N] [-o FILE] [-dot FILE] [-json] OBJECT

    OBJECT is a booster's handle or address, or one RegTree.
    -stats     add each node's gain and cover
    -tree N    only tree N, counted from 0
    -o FILE    write the text to FILE
    -dot FILE  write Graphviz to FILE
    """
    options, subject = arguments.options, object_operand(session, arguments)
    forest = next(filter(None, (each.forest(session.target(), subject) for each in RUNTIMES)), None)
    if not forest:
        raise PeekError(f"a {subject.type_name} has no trees")
    if "-dot" in options and "-o" in options:
        raise PeekError("give -o or -dot, and not both")
    numbers = _chosen(arguments, 1 if forest.linear else len(forest.addresses))
    style = Style(forest.features, with_stats="-stats" in options)
    texts = iter(["".join(forest.linear())]) if forest.linear else _texts(forest, numbers, style)
    pieces = (f"booster[{number}]:\n{text}" for number, text in zip(numbers, texts))
    if "-dot" in options:
        pieces = (text for text in _graphviz(forest, numbers, with_stats="-stats" in options))
    if word := options.get("-dot") or options.get("-o"):
        with replacing(path := file_name(word)) as file:
            file.writelines(piece.encode() for piece in pieces)
        line = f"Wrote {counted(len(numbers), 'tree')} to {quoted(path)}"
        return Report([line], {"file": path, "count": len(numbers)})
    if "-json" in options:
        return Report([], {"trees": list(texts)})
    return Report([piece[:-1] for piece in pieces] or ["It has no trees yet"], {})


TREES = Command(
    "trees", _trees, {"-stats": "", "-tree": "N", "-o": "FILE", "-dot": "FILE"}, "tensor"
)
