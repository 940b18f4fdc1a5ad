"""gdb's values as Subjects, and values made up to stand for things that have no type.

Never ask an array value for its address, and never return a string from a function: gdb would
call malloc in the program to give it one. Made-up values are vectors, to which that does not apply.
"""

from __future__ import annotations

import itertools
import struct

import gdb

from mlpeek.commands.operands import CONTAINER
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb.layouts import GdbType, struct_type
from mlpeek.frontends.gdb.types import PRINTERS, Part, known_part
from mlpeek.target.protocol import Subject
from mlpeek.views.buffers import CONTAINERS
from mlpeek.views.node import Node

_TYPE_NAMES = list(PRINTERS)

_MAGIC = int.from_bytes(b"mlpeek\x00\x7f", "little")
_TOKEN = struct.Struct("<4Q")
_NODE_TOKEN = len(_TYPE_NAMES)  # Lower kinds index the type names.
_MAX_NODES = 100_000
_nodes: dict[int, Node] = {}
_node_numbers = itertools.count()

_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def _unsigned(bits: int) -> gdb.Type:
    return gdb.selected_inferior().architecture().integer_type(bits, False)


def _make_token(kind: int, payload: int) -> gdb.Value:
    return gdb.Value(_TOKEN.pack(_MAGIC, kind, payload, 0), _unsigned(64).vector(3))


def read_token(value: gdb.Value) -> tuple[int, int] | None:
    """The kind and payload of a made-up value."""
    type_ = value.type
    if type_.code != gdb.TYPE_CODE_ARRAY or type_.sizeof != _TOKEN.size or value.is_lazy:
        return None
    is_words = type_.target().code == gdb.TYPE_CODE_INT and type_.target().sizeof == 8
    if not is_words or value.is_optimized_out or int(value[0]) != _MAGIC:
        return None
    return int(value[1]), int(value[2])


def node_value(node: Node) -> gdb.Value:
    number = next(_node_numbers)
    _nodes[number] = node
    _nodes.pop(number - _MAX_NODES, None)
    return _make_token(_NODE_TOKEN, number)


def value_for(subject: Subject) -> gdb.Value:
    """The real struct where gdb knows its type, so that its members can be used."""
    assert subject.type_name and subject.address
    if type_ := struct_type(subject.type_name):
        return gdb.Value(subject.address).cast(type_.pointer()).dereference()
    return _make_token(_TYPE_NAMES.index(subject.type_name), subject.address)


def _contents(value: gdb.Value) -> bytes:
    size = value.type.sizeof
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR):
        return int(value).to_bytes(size, "little")
    raw = value.cast(_unsigned(8).vector(size - 1))
    return bytes(int(raw[index]) for index in range(size))


def dereferenced(value: gdb.Value) -> gdb.Value:
    return value.referenced_value() if value.type.strip_typedefs().code in _REFERENCES else value


def printed_type(value: gdb.Value) -> tuple[Part, bool] | None:
    """The part of a value that mlpeek knows, and whether the value points to it."""
    type_ = value.type
    if part := known_part(type_):
        return part, False
    type_ = type_.strip_typedefs()
    if type_.code in _REFERENCES:
        return printed_type(value.referenced_value())
    if type_.code == gdb.TYPE_CODE_PTR and (part := known_part(type_.target())):
        return (part, True) if PRINTERS[part.name].follows_pointers else None
    return None


def _place(value: gdb.Value) -> int | None:
    """gdb would copy an array that has no address into the program, to give it one."""
    with gdb.with_parameter("may-call-functions", False):
        return None if value.address is None else int(value.address)


def subject_of(value: gdb.Value) -> Subject:
    token = read_token(value)
    if token and token[0] < _NODE_TOKEN:
        return Subject(_TYPE_NAMES[token[0]], token[1])
    if token:
        if token[1] not in _nodes:
            raise PeekError("out of date; open its parent again")
        return Subject("field", None, view=_nodes[token[1]])
    value = dereferenced(value)
    type_ = value.type.strip_typedefs()
    known = printed_type(value)
    layout = None if known else GdbType(type_)
    if layout and (layout.kind == "array" or layout.template in CONTAINERS):
        return Subject(CONTAINER, _place(value), layout)
    if type_.code != gdb.TYPE_CODE_STRUCT and value.is_optimized_out:
        raise PeekError("the value is optimized out")
    if not known:
        if type_.code not in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR):
            raise PeekError(f"a value of type `{value.type}` is not a tensor or an address")
        return Subject(None, int(value) % 2**64)
    (name, offset, inner), is_pointer = known
    if is_pointer:
        return Subject(name, int(value) and int(value) + offset, inner)
    if type_.code != gdb.TYPE_CODE_STRUCT:
        return Subject(name, None, contents=lambda: _contents(value))
    address = None if value.address is None else int(value.address) + offset
    return Subject(name, address, inner, lambda: _contents(value)[offset : offset + inner.size])
