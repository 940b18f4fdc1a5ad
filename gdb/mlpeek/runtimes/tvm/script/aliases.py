"""One name for each class and field of the IR, whatever a release of TVM calls it."""

from __future__ import annotations

from functools import lru_cache

_NAMESPACES = ("ir.", "tir.", "tirx.", "s_tir.", "prim.", "target.")

_KINDS = {
    "SBlock": "Block",
    "SBlockRealize": "BlockRealize",
    "LetStmt": "Bind",
    "SizeVar": "Var",
    "TensorLoad": "BufferLoad",
    "TensorRegion": "BufferRegion",
    "GenericConst": "relax.Constant",
    "Type": "MissingType",
    "te.CommReducer": "CommReducer",
    "te.Reduce": "Reduce",
    "relax.Var": "Var",
    "relax.DataflowVar": "Var",
    "relax.Call": "Call",
    "relax.Tuple": "Tuple",
    "relax.TupleGetItem": "TupleGetItem",
    "relax.StringImm": "StringImm",
    "relax.DataTypeImm": "relax.Constant",
    "relax.VDevice": "VDevice",
    "relax.ObjectStructInfo": "relax.ObjectType",
    "relax.ShapeStructInfo": "relax.ShapeType",
    "relax.TensorStructInfo": "relax.TensorType",
    "relax.FuncStructInfo": "relax.FuncType",
    "relax.TupleStructInfo": "TupleType",
}

# The names to try, in order, when a class has no field of the name that a rule uses.
FIELDS = {
    "name": ("name_hint",),
    "ty": ("struct_info", "struct_info_", "type_annotation"),
    "ty_args": ("sinfo_args",),
    "ret_ty": ("ret_struct_info", "ret_type"),
    "buffer": ("source",),
    "value": ("data",),
}

_BASES = frozenset(
    "BaseExpr Expr Stmt MissingType StructInfo relax.Binding relax.BindingBlock".split()
)


@lru_cache(maxsize=4096)
def kind_of(key: str) -> str:
    """The name under which the rule for this type key is listed."""
    if key.startswith(_NAMESPACES):
        key = key.partition(".")[2]
    key = key.replace("relax.expr.", "relax.")
    return _KINDS.get(key, key)


def is_older(key: str) -> bool:
    """Of a class that all dialects share. Those got a namespace after Relay was gone."""
    return "." not in key


def derives_from_ir(lineage: tuple[str, ...]) -> bool:
    return any(kind_of(key) in _BASES for key in lineage)


def block_words(key: str) -> tuple[str, str]:
    """What the parser of that release calls a block, and the allocation of a buffer in one."""
    return (
        ("sblock", "sblock_alloc_buffer") if key.endswith("SBlock") else ("block", "alloc_buffer")
    )
