"""The `$ml` functions, for conditions and watch windows."""

from __future__ import annotations

import inspect
from collections.abc import Callable

import gdb

from mlpeek.commands.arguments import name_filter
from mlpeek.commands.operands import (
    graph_node,
    identified,
    identify,
    inspection_of,
    node_of,
    tensor_named,
    tensor_of,
)
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console
from mlpeek.frontends.gdb.printers import child_value
from mlpeek.frontends.gdb.target import current_target
from mlpeek.frontends.gdb.values import subject_of, value_for
from mlpeek.native.tensor import Elements, Stats
from mlpeek.target.protocol import Subject
from mlpeek.views.paths import child_at
from mlpeek.views.tensor import Tensor, naming


def _is_string(value: gdb.Value) -> bool:
    type_ = value.type.strip_typedefs()
    return type_.code == gdb.TYPE_CODE_ARRAY and type_.target().sizeof == 1


def _string(value: gdb.Value) -> str:
    if not _is_string(value):
        raise PeekError("expected text in double quotes")
    return value.string("utf-8", "replace")


def _tensor(value: gdb.Value) -> Tensor:
    if _is_string(value):
        return tensor_named(current_target(), _string(value))
    return tensor_of(current_target(), subject_of(value))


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
        self._function = function
        self._usage = self.__doc__.splitlines()[-1]
        super().__init__(function.__name__)

    def invoke(self, *arguments: gdb.Value) -> gdb.Value | float:
        if len(arguments) != self._function.__code__.co_argcount:
            raise gdb.GdbError(self._usage)
        with console.one_line_errors():
            return self._function(*arguments)


def register() -> None:
    for function in (ml, ml_tensor, ml_node, ml_nan, ml_absmax, ml_is, ml_field):
        _Function(function)
