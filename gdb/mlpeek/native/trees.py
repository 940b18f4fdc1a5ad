"""Decision trees, read from a target's arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_float, c_int32, c_size_t, c_uint32, c_uint64
from typing import Any, NamedTuple

from mlpeek.native.library import call, function, text_from
from mlpeek.native.memory import Reader

# In the order of mlpeek_tree_column_id.
_COLUMNS = (
    *"left right parent feature default_left threshold gain cover weight leaf".split(),
    *"is_categorical categories_at category_words words".split(),
)
_FAULTS = [
    "its arrays do not match its count of nodes",
    "its nodes do not link up",
    "one of its splits has no valid feature or categories",
    "its nodes are on the GPU, and the host's copy is stale",
]


class Column(NamedTuple):
    """See mlpeek_tree_column."""

    steps: tuple[int, ...]
    stale_at: int
    stride: int
    offset: int


class Feature(NamedTuple):
    name: str  # already escaped
    type: str


class _Column(ctypes.Structure):
    _fields_ = (
        ("step_count", c_uint32),
        ("steps", c_uint32 * 3),
        *((name, c_uint32) for name in Column._fields[1:]),
    )


class Plan(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("nodes_at", "deleted_at", "features_at", "width_at")),
        ("leaves_by_right", c_bool),
        ("columns", _Column * len(_COLUMNS)),
    )

    def set_columns(self, columns: Mapping[str, Column]) -> None:
        for name, column in columns.items():
            self.columns[_COLUMNS.index(name)] = _Column(len(column.steps), *column)


class _Node(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("left", "right", "parent", "depth")),
        ("feature", c_uint32),
        *((name, c_float) for name in ("threshold", "gain", "cover")),
        ("default_left", c_bool),
        ("is_categorical", c_bool),
        ("categories", POINTER(c_uint32)),
        ("category_words", c_size_t),
        ("weights", POINTER(c_float)),
        ("leaf", POINTER(c_float)),
    )


class _Feature(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("is_indicator", c_bool), ("is_integer", c_bool))


class Style(ctypes.Structure):
    """mlpeek_tree_options."""

    _fields_ = (
        ("is_graphviz", ctypes.c_int),
        ("with_stats", c_bool),
        ("only_node", c_int32),
        ("number", ctypes.c_int64),
        ("features", POINTER(_Feature)),
        ("feature_count", c_size_t),
    )

    def __init__(self, features: Sequence[Feature], *, with_stats: bool, is_graphviz: bool = False):
        named = (_Feature(name.encode(), kind == "i", kind == "int") for name, kind in features)
        array = (_Feature * len(features))(*named)
        super().__init__(is_graphviz, with_stats, -1, 0, array, len(features))


class Tree(ctypes.Structure):
    """A copy on the host. Its nodes last only as long as it does."""

    leaf_count: int
    width: int

    _fields_ = (
        ("nodes", POINTER(_Node)),
        *((name, c_int32) for name in "node_count leaf_count depth width weight_width".split()),
        ("has_stats", c_bool),
        ("columns", ctypes.c_void_p * len(_COLUMNS)),
    )

    def __init__(self, reader: Reader, plan: Plan, address: int) -> None:
        super().__init__()
        self._deinit = function("tree_deinit", None)
        call("tree_init", reader, byref(plan), c_uint64(address), byref(self), invalid=_FAULTS)

    def __del__(self, byref: Any = byref) -> None:  # The module may be gone first, at exit.
        self._deinit(byref(self))

    def text(self, style: Style, number: int = 0, only_node: int = -1) -> str:
        style.number, style.only_node = number, only_node
        return text_from(
            lambda out: call("tree_text", byref(self), byref(style), out, invalid=_FAULTS)
        )
