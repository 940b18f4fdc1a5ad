"""From what a user typed to the tensor or object that it means."""

from __future__ import annotations

import json
import re
from functools import partial

from mlpeek.commands.arguments import Arguments, unquote
from mlpeek.commands.command import Session
from mlpeek.errors import NotLoadedError, PeekError
from mlpeek.native.codec import Format
from mlpeek.runtimes import GRAPHS, RUNTIMES
from mlpeek.runtimes.protocol import Census, Inspection, Runtime
from mlpeek.target.protocol import Subject, Target
from mlpeek.target.types import Type
from mlpeek.target.values import Context, Value
from mlpeek.text import escaped, quoted
from mlpeek.views.buffers import container_tensor
from mlpeek.views.node import Node
from mlpeek.views.slices import parse_slice
from mlpeek.views.tensor import Pick, Tensor
from mlpeek.views.tensor_node import array_node

CONTAINER = "container"  # the type name of a C array, or of one of the standard containers
_MAX_CANDIDATES = 8


def census(target: Target) -> Census:
    found = [runtime.census(target) for runtime in RUNTIMES]
    return Census(
        [tensor for part in found for tensor in part.tensors],
        [gap for part in found for gap in part.gaps],
    )


def identify(target: Target, address: int) -> Subject:
    """What the memory at an address is."""
    failures = []
    for runtime in RUNTIMES:
        try:
            return runtime.identify(target, address)
        except PeekError as error:
            failures.append(error)
    loaded = [error for error in failures if not isinstance(error, NotLoadedError)]
    raise loaded[0] if loaded else PeekError("; ".join(map(str, failures)))


def identified(target: Target, subject: Subject) -> Subject:
    if subject.address == 0:
        raise PeekError("it is a null pointer")
    return subject if subject.type_name else identify(target, subject.address or 0)


def _runtime_of(subject: Subject) -> Runtime:
    return next(runtime for runtime in RUNTIMES if subject.type_name in runtime.printers)


def node_of(target: Target, subject: Subject) -> Node:
    if isinstance(subject.view, Node):
        return subject.view
    if subject.type_name == CONTAINER:
        return array_node(tensor_of(target, subject))
    return _runtime_of(subject).printers[subject.type_name or ""].node(target, subject)


def inspection_of(target: Target, subject: Subject) -> Inspection | None:
    return (
        None
        if subject.view or subject.type_name == CONTAINER
        else _runtime_of(subject).inspect(target, subject)
    )


def object_operand(session: Session, arguments: Arguments) -> Subject:
    if not arguments.rest:
        raise PeekError("name an object: an expression or an address")
    if arguments.rest.startswith(('"', "#")):
        return identify(session.target(), _whole_tensor(session, arguments.rest).address or 0)
    return identified(session.target(), session.evaluate(arguments.rest))


def grid_of(target: Target, format_: Format) -> bytes | None:
    return next(filter(None, (runtime.grid(target, format_) for runtime in RUNTIMES)), None)


def container_value(target: Target, subject: Subject) -> Value:
    def unknown(name: str) -> Type:
        raise PeekError(f"the program only declares {escaped(name)}")

    if subject.address is None or not subject.type:
        raise PeekError("that array is only in the debugger or in registers, and not in memory")
    return Value(Context(target, unknown), subject.type, subject.address)


def tensor_of(target: Target, subject: Subject) -> Tensor:
    if subject.type_name == CONTAINER:
        return container_tensor(container_value(target, subject), partial(grid_of, target))
    if isinstance(subject.view, Node) and subject.view.tensor:
        return subject.view.tensor()
    if subject.type_name is None:
        subject = identify(target, subject.address or 0)
    for runtime in RUNTIMES:
        if subject.type_name in runtime.tensor_types:
            return runtime.tensor(target, subject)
    raise PeekError(f"a {subject.type_name} is not a tensor")


def tensor_named(target: Target, name: str) -> Tensor:
    tensors, gaps = census(target)
    matches = [tensor for tensor in tensors if tensor.name == name]
    # llama.cpp keeps a second graph, with the same names and no data, to measure its needs.
    matches = [tensor for tensor in matches if tensor.is_allocated] or matches
    if not matches:
        hint = gaps[0] if gaps else "`ml list` shows the names"
        raise PeekError(f"no tensor is named {quoted(name)}; {hint}")
    if len(matches) > 1:
        listed = [f"{t.address:#x} {t.type_text} {t.origin}".rstrip() for t in matches]
        listed[_MAX_CANDIDATES:] = ["..."] * (len(listed) > _MAX_CANDIDATES)
        raise PeekError(f"{len(matches)} tensors are named {quoted(name)}: {'; '.join(listed)}")
    return matches[0]


def graph_node(target: Target, index: int) -> Tensor:
    nodes = GRAPHS.current(target).nodes
    if not 0 <= index < len(nodes):
        raise PeekError(f"there is no node #{index}; the graph has #0 to #{len(nodes) - 1}")
    return nodes[index].tensor


def _whole_tensor(session: Session, text: str) -> Tensor:
    if not text:
        raise PeekError('name a tensor: an expression, an address, a "name" or #N')
    if text.startswith("#"):
        if not re.fullmatch(r"#[0-9]{1,9}", text):
            raise PeekError(f"{quoted(text)} is not a node; write its number, as in #12")
        return graph_node(session.target(), int(text[1:]))
    if not text.startswith('"'):
        return tensor_of(session.target(), session.evaluate(text))
    try:
        name = json.loads(text)  # Names are shown with JSON's escapes.
    except ValueError:
        raise PeekError(f"{quoted(text)} is not one name in double quotes") from None
    return tensor_named(session.target(), name)


def slice_option(arguments: Arguments) -> list[Pick]:
    text = arguments.options.get("-slice")
    return parse_slice(unquote(text)) if text else []


def tensor_operand(session: Session, arguments: Arguments) -> Tensor:
    """The operand, with -slice applied."""
    picks = slice_option(arguments)
    return _whole_tensor(session, arguments.rest).sliced(picks)
