"""The `$ml` functions, for conditions and watch windows."""

from __future__ import annotations

import inspect
from collections.abc import Callable

import gdb

from mlpeek.commands.arguments import name_filter
from mlpeek.commands.operands import (
    CONTAINER,
    container_value,
    graph_node,
    grid_of,
    identified,
    identify,
    inspection_of,
    node_of,
    tensor_named,
    tensor_of,
)
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console
from mlpeek.frontends.gdb.layouts import GdbType
from mlpeek.frontends.gdb.printers import child_value
from mlpeek.frontends.gdb.target import current_target
from mlpeek.frontends.gdb.values import dereferenced, subject_of, value_for
from mlpeek.native.tensor import Elements, Encoding, Stats
from mlpeek.target.protocol import Subject
from mlpeek.target.values import NUMBERS
from mlpeek.text import quoted
from mlpeek.views.buffers import buffer_tensor, format_named, items_of
from mlpeek.views.paths import child_at
from mlpeek.views.tensor import Tensor, naming
from mlpeek.views.tensor_node import array_node


def _is_string(value: gdb.Value) -> bool:
    type_ = value.type.strip_typedefs()
    return type_.code == gdb.TYPE_CODE_ARRAY and type_.target().unqualified().name == "char"


def _string(value: gdb.Value) -> str:
    if not _is_string(value):
        raise PeekError("expected text in double quotes")
    return value.string("utf-8", "replace")


def _whole(value: gdb.Value) -> Subject:
    """gdb gives a function only a pointer to an array's first item."""
    type_ = value.type.strip_typedefs()
    item = GdbType(type_.target()) if type_.code == gdb.TYPE_CODE_PTR else None
    if item and (item.kind == "array" or (item.kind in NUMBERS and item.name != "char")):
        raise PeekError("a pointer to numbers has no length; give it one with $ml_view")
    return subject_of(value)


def _tensor(value: gdb.Value) -> Tensor:
    if _is_string(value):
        return tensor_named(current_target(), _string(value))
    return tensor_of(current_target(), _whole(value))


def _stats(value: gdb.Value) -> Stats:
    tensor = _tensor(value)
    with naming(tensor):
        return tensor.read(Elements.stats)


def ml(address: gdb.Value) -> gdb.Value:
    """The tensor, graph or other object at an address. It needs no debug information.
    Usage: $ml(ADDRESS)
    """
    return value_for(identify(current_target(), subject_of(address).address or 0))


def ml_tensor(name: gdb.Value) -> gdb.Value:
    """The tensor with this name.
    Usage: $ml_tensor("NAME")
    """
    address = tensor_named(current_target(), _string(name)).address
    return value_for(identify(current_target(), address or 0))


def ml_node(index: gdb.Value) -> gdb.Value:
    """Node N of the current graph, as `ml graph` numbers them.
    Usage: $ml_node(N)
    """
    address = graph_node(current_target(), int(index)).address
    return value_for(identify(current_target(), address or 0))


def _address(value: gdb.Value) -> int:
    subject = subject_of(value)
    if subject.type_name == CONTAINER:
        return items_of(container_value(current_target(), subject)).address
    if value.type.strip_typedefs().code not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
        raise PeekError(f"a value of type `{value.type}` is not a pointer")
    return int(value) % 2**64


def _count(value: gdb.Value) -> int:
    if dereferenced(value).type.strip_typedefs().code not in (
        gdb.TYPE_CODE_INT,
        gdb.TYPE_CODE_ENUM,
    ):
        raise PeekError(f"a dimension must be a whole number, and not a `{value.type}`")
    return int(dereferenced(value))


def ml_view(pointer: gdb.Value, dtype: gdb.Value, *rest: gdb.Value) -> gdb.Value | float:
    """Any buffer as a row-major tensor. DTYPE is a name such as "f32", "bf16" or "q4_K".
    A last string gives a stride in bytes for each dimension, as in "8192, 2".
    Usage: $ml_view(POINTER, "DTYPE", DIMENSION...[, "STRIDES"])
    """
    target, format_, strides = current_target(), format_named(_string(dtype)), None
    if rest and _is_string(rest[-1]):
        text, rest = _string(rest[-1]), rest[:-1]
        try:
            strides = [int(word, 0) for word in text.strip("[]()").replace(",", " ").split()]
        except ValueError:
            raise PeekError(f"the strides {quoted(text)} are not whole numbers") from None
    encoding, shape = Encoding(format_, grid_of(target, format_)), [*map(_count, rest)]
    tensor = buffer_tensor(target, _address(dereferenced(pointer)), encoding, shape, strides)
    return child_value(array_node(tensor))


def ml_nan(tensor: gdb.Value) -> int:
    """How many elements of a tensor are NaN.
    Usage: $ml_nan(TENSOR)
    """
    return _stats(tensor).nan


def ml_absmax(tensor: gdb.Value) -> float:
    """The largest magnitude among a tensor's finite elements.
    Usage: $ml_absmax(TENSOR)
    """
    return float(_stats(tensor).absmax)


def ml_is(value: gdb.Value, regex: gdb.Value) -> int:
    """1 if a regex matches at the start of a tensor's name, or of the key of an object's type
    or one of its ancestors; else 0, also for null.
    Usage: $ml_is(OBJECT, "REGEX")
    """
    passes, target = name_filter([_string(regex)]), current_target()
    if _is_string(value):
        return int(passes(_tensor(value).name))
    if (subject := subject_of(value)).address == 0:
        return 0
    subject = identified(target, subject)
    if inspection := inspection_of(target, subject):
        return int(any(map(passes, inspection.types)))
    is_named = subject.type_name == "ggml_tensor"
    return int(passes(_tensor(value).name if is_named else subject.type_name or ""))


def ml_field(value: gdb.Value, path: gdb.Value) -> gdb.Value | float:
    """A field of an object, at the end of a path such as "args[0].op".
    Usage: $ml_field(OBJECT, "PATH")
    """
    target = current_target()
    subject = identified(target, subject_of(value))
    inspection, text = inspection_of(target, subject), _string(path)
    found = inspection.field(text) if inspection else child_at(node_of(target, subject), text)
    return value_for(found) if isinstance(found, Subject) else child_value(found)


class _Function(gdb.Function):
    def __init__(self, function: Callable[..., gdb.Value | float]) -> None:
        self.__doc__ = inspect.getdoc(function) or ""
        self._function, self._signature = function, inspect.signature(function)
        self._usage = self.__doc__.splitlines()[-1]
        super().__init__(function.__name__)

    def invoke(self, *arguments: gdb.Value) -> gdb.Value | float:
        try:
            self._signature.bind(*arguments)
        except TypeError:
            raise gdb.GdbError(self._usage) from None
        with console.one_line_errors():
            return self._function(*arguments)


def register() -> None:
    for function in (ml, ml_tensor, ml_node, ml_view, ml_nan, ml_absmax, ml_is, ml_field):
        _Function(function)
