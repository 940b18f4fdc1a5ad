"""What XGBoost offers to the printers and commands."""

from __future__ import annotations

from mlpeek.errors import PeekError
from mlpeek.runtimes.protocol import Census, Printer, Runtime, Training
from mlpeek.runtimes.xgboost import arrays, handles
from mlpeek.runtimes.xgboost.booster import Booster
from mlpeek.runtimes.xgboost.dmatrix import DMatrix
from mlpeek.runtimes.xgboost.errors import error_hooks
from mlpeek.runtimes.xgboost.handle_nodes import booster_node, matrix_node
from mlpeek.runtimes.xgboost.handles import LEARNER, MATRIX, checked_address
from mlpeek.runtimes.xgboost.internals import INTERNALS
from mlpeek.runtimes.xgboost.json_values import JSON, json_child
from mlpeek.runtimes.xgboost.library import any_library, class_at, library_of, require_loaded
from mlpeek.runtimes.xgboost.nodes import FORMS, unguarded_child
from mlpeek.runtimes.xgboost.training import gradient_hooks, split_hooks
from mlpeek.runtimes.xgboost.trees import TREE, tree_reader
from mlpeek.target.protocol import Subject, Target
from mlpeek.target.values import Value
from mlpeek.views.forest import Forest
from mlpeek.views.node import Node, child_text
from mlpeek.views.tensor import Tensor

FORMS.update({**INTERNALS, JSON: json_child})

_HANDLES = {"BoosterHandle": LEARNER, "DMatrixHandle": MATRIX}
_TENSORS = (*arrays.OWN_FLAT, arrays.TENSOR, arrays.TENSOR_VIEW)
# A pointer to one of these is usually to many.
_IN_ARRAYS = (arrays.GRADIENT_PAIR, arrays.GRAD_STATS, "xgboost::RegTree::Node", *_HANDLES)
_MAX_COPY = 128


def _object(target: Target, subject: Subject) -> Booster | DMatrix:
    wanted = _HANDLES.get(subject.type_name or "", subject.type_name or "")
    address = subject.address or 0
    if subject.type_name in _HANDLES and subject.contents:
        address = int.from_bytes(subject.contents(), "little")
    address = checked_address(target, address, wanted)
    return Booster(target, address) if wanted == LEARNER else DMatrix(target, address)


def _object_node(target: Target, subject: Subject) -> Node:
    found = _object(target, subject)
    return booster_node(found) if isinstance(found, Booster) else matrix_node(found)


def _value(target: Target, subject: Subject) -> Value:
    """A small object is read from the debugger's copy, since it may be in registers."""
    context = any_library(target).context
    type_ = subject.type or context.find(subject.type_name or "")
    has_copy = 0 < type_.size <= _MAX_COPY or subject.address is None
    copy = subject.contents() if subject.contents and has_copy else None
    return Value(context, type_, subject.address or 0, copy)


def _value_node(target: Target, subject: Subject) -> Node:
    child = unguarded_child(_value(target, subject))
    return child if isinstance(child, Node) else Node(lambda display: child_text(child, display))


def _tensor(target: Target, subject: Subject) -> Tensor:
    return arrays.tensor_of(_value(target, subject))


def _identify(target: Target, address: int) -> Subject:
    require_loaded(target)
    if class_at(target, address) == TREE:
        return Subject(TREE, address)
    if found := handles.live_object(target, address):
        return found
    raise handles.no_handle(target, address, "booster or DMatrix")


def _forest(target: Target, subject: Subject) -> Forest | None:
    if subject.type_name == TREE:
        address = subject.address or 0
        return Forest([address], tree_reader(library_of(target, address)), [])
    if subject.type_name not in (LEARNER, MATRIX, *_HANDLES):
        return None
    if not isinstance(found := _object(target, subject), Booster):
        raise PeekError("a DMatrix has no trees")
    return found.forest()


def _printer(name: str) -> Printer:
    label = name.rpartition("::")[2].removesuffix("Internal").removesuffix("Container")
    label = "xgboost::" + {"Node": "RegTree::Node"}.get(label, label)
    is_object = name in (LEARNER, MATRIX, *_HANDLES)
    node = _object_node if is_object else _value_node
    return Printer(name if name in _HANDLES else label, node, name not in _IN_ARRAYS, is_object)


XGBOOST = Runtime(
    printers={
        name: _printer(name) for name in (*_HANDLES, LEARNER, MATRIX, *INTERNALS, JSON, *_TENSORS)
    },
    tensor_types=frozenset(_TENSORS),
    tensor=_tensor,
    identify=_identify,
    census=lambda _: Census([], []),
    listed=handles.listed,
    forest=_forest,
    error_hooks=error_hooks,
    training=Training(split_hooks, gradient_hooks),
)
