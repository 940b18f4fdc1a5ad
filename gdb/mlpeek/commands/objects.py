"""`ml object` and `ml ir`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import inspection_of, node_of, object_operand
from mlpeek.errors import PeekError
from mlpeek.views.budget import Budget
from mlpeek.views.node import Child, Display, Node, child_text

_MAX_DEPTH = 200
_MAX_LINES = 100_000


def _children(child: Child, depth: int) -> Iterator[tuple[str, Child]]:
    try:
        if depth and isinstance(child, Node) and child.children:
            yield from child.children()
    except PeekError as error:
        yield "error", f"<{error}>"


def _lines(parent: Child, display: Display, depth: int, indent: str) -> Iterator[str]:
    for name, child in _children(parent, depth):
        yield f"{indent}{name} = {child_text(child, display)}"
        yield from _lines(child, display, depth - 1, indent + "  ")


def _fields(parent: Child, display: Display, depth: int) -> dict[str, Any]:
    return {
        name: _fields(child, display, depth - 1) or child_text(child, display)
        if isinstance(child, (Node, str))
        else child
        for name, child in _children(parent, depth)
    }


def _object(session: Session, arguments: Arguments) -> Report:
    """Show any object, field by field.
    Usage: ml object [-depth N] [-json] OBJECT

    OBJECT is an expression, an address, an XGBoost handle, or the `PyObject *` of a
    TVM object.
    -depth N  open N levels (default 1)
    """
    depth = arguments.number("-depth", 1)
    if depth > _MAX_DEPTH:
        raise PeekError(f"-depth is over the limit of {_MAX_DEPTH}")
    target, subject = session.target(), object_operand(session, arguments)
    inspection, node, display = (
        inspection_of(target, subject),
        node_of(target, subject),
        Display(Budget()),
    )
    if inspection and "-json" in arguments.options:
        return Report([], inspection.data(depth))
    lines = [node.text(display), *islice(_lines(node, display, depth, "  "), _MAX_LINES + 1)]
    if len(lines) > _MAX_LINES:
        raise PeekError(f"that is over the limit of {_MAX_LINES} lines; give a smaller -depth")
    if "-json" in arguments.options:
        return Report([], {"type": subject.type_name, "fields": _fields(node, display, depth)})
    if inspection and "." in inspection.types[0] and not lines[0].startswith(inspection.types[0]):
        lines[0] = f"({inspection.types[0]}) {lines[0]}"
    return Report(lines, {})


def _ir(session: Session, arguments: Arguments) -> Report:
    """Show TVM IR in full, as TVMScript.
    Usage: ml ir [-json] OBJECT

    OBJECT is a module, a function, a statement, an expression or a type: an
    expression, an address, or the `PyObject *` of a TVM object.
    """
    subject = object_operand(session, arguments)
    if not (inspection := inspection_of(session.target(), subject)):
        raise PeekError(f"a {subject.type_name} is not IR")
    text = inspection.source()
    return Report([text.rstrip("\n")], {"text": text})


OBJECT = Command("object", _object, {"-depth": "N"}, "tensor")
IR = Command("ir", _ir, {}, "tensor")
