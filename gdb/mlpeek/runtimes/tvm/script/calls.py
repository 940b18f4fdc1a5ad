"""Calls, which TIR and Relax now share one class for."""

from __future__ import annotations

from mlpeek.runtimes.tvm.script.expressions import atom
from mlpeek.runtimes.tvm.script.generic import keywords
from mlpeek.runtimes.tvm.script.names import identifier
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Piece, Pieces, Printer, Rule
from mlpeek.runtimes.tvm.script.relax_values import operand
from mlpeek.runtimes.tvm.script.syntax import as_list, call_with, optional
from mlpeek.runtimes.tvm.script.types import relax_type, tir_type
from mlpeek.text import quoted

# Intrinsics whose result has the type of their first argument, when that is floating-point.
_MATHEMATICAL = frozenset(
    """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp10 exp2 fabs floor
    fmod hypot log log10 log1p log2 nearbyint nextafter pow round rsqrt sigmoid sin sinh sqrt tan
    tanh trunc""".split()
)
# Intrinsics whose result type the parser works out.
_INFERRED = frozenset(
    """if_then_else isnullptr tvm_struct_set tvm_throw_last_error bitwise_and bitwise_or bitwise_xor
    bitwise_not shift_left shift_right ret""".split()
)
_TYPE_FIRST = frozenset(
    "call_extern call_pure_extern call_llvm_intrin call_llvm_pure_intrin".split()
)
# Relax operators that take the types of their results as `out_ty` or `out_sinfo`.
_DESTINATION_PASSING = frozenset(
    "call_tir call_tir_inplace call_tir_with_grad call_dps_packed".split()
)

_TAKING_TYPES = _DESTINATION_PASSING | frozenset(
    """call_pure_packed call_inplace_packed call_builtin_with_ctx invoke_closure
    invoke_pure_closure""".split()
)


def _result_type(node: Node) -> Piece:
    if node["ty"].kind != "PointerType":
        return quoted(node.dtype) if node.dtype else node["ty"]
    type_ = tir_type(node)
    return (f"{type_}()" if isinstance(type_, str) else type_), ".ty"


def _intrinsic(printer: Printer, node: Node, full_name: str) -> Piece:
    name, arguments = full_name.partition(".")[2], node["args"]
    attrs = optional("attrs", node["attrs"])
    if name == "buffer_data" and arguments.size == 1:
        return atom(arguments.head(1)[0]), ".data"
    if name == "call_ffi_kernel" and node.dtype == "int32":
        return call_with("T.call_ffi_kernel", arguments.items(), keywords(printer, node["attrs"]))
    if not attrs:
        if name == "tvm_struct_get":
            return call_with("T.tvm_struct_get", arguments.items(), [_result_type(node)])
        if name in _TYPE_FIRST:
            return call_with(f"T.{name}", [_result_type(node)], arguments.items())
        is_inferred = name in _INFERRED or (name in _MATHEMATICAL and "float" in node.dtype)
        is_inferred = is_inferred and node["ty"].kind != "PointerType"
        is_inferred = is_inferred and _has_usual_type(node, name)
        # Given only constants, most of these functions would compute the result.
        if is_inferred and not _starts_with_constants(arguments):
            return call_with(f"T.{name}", arguments.items())
    if printer.is_brief:
        return call_with(f"T.{_dotted(name)}", arguments.items(), attrs)
    leading = [_result_type(node), printer.quoted(full_name)]
    return call_with("T.call_intrin", leading, arguments.items(), attrs)


def _has_usual_type(call: Node, name: str) -> bool:
    """The short spelling would hide a result whose type is not that of the operand."""
    is_choice = name == "if_then_else"
    if not (is_choice or name in _MATHEMATICAL or name.startswith(("bitwise_", "shift_"))):
        return True
    return all(operand.dtype == call.dtype for operand in call["args"].head(1 + is_choice)[-1:])


def _starts_with_constants(arguments: Node) -> bool:
    first = arguments.head(2)
    return bool(first) and all(item.kind in ("IntImm", "FloatImm") for item in first)


def _dotted(name: str) -> str:
    return ".".join(map(identifier, name.split(".", 8)))


def _type_arguments(node: Node, name: str) -> Pieces:
    types, keyword = node["ty_args"], node.spelling("ty_args") or "ty_args"
    listed = as_list(map(relax_type, types.items()))
    if name in _DESTINATION_PASSING:
        only = types.head(1)[0] if types.size == 1 else types
        if only.kind == "TupleType":
            listed = as_list(only["fields"].items())
        elif only is not types:
            listed = only
        yield f"out_{keyword.partition('_')[0]}=", listed
    elif types.size or name == "call_builtin_with_ctx":
        yield f"{keyword}=", listed


def _relax_arguments(printer: Printer, node: Node, name: str) -> Pieces:
    for position, argument in enumerate(node["args"].items()):
        if position == 2 and name in _DESTINATION_PASSING:
            yield "tir_vars=", argument
        elif position == 0 and name == "print" and argument.kind == "StringImm":
            continue
        else:
            yield operand(printer, argument)
    if name == "print":
        yield from (
            ("format=", first) for first in node["args"].head(1) if first.kind == "StringImm"
        )
    yield from keywords(printer, node["attrs"])
    yield from _type_arguments(node, name)


def _constructed(printer: Printer, node: Node) -> Piece:
    """For a call that the operator's own Python function cannot make."""
    operands = as_list(operand(printer, argument) for argument in node["args"].items())
    options = optional("attrs", node["attrs"])
    return call_with("tvm.relax.Call", [node["op"], operands], options, _type_arguments(node, ""))


def _call(printer: Printer, node: Node) -> Piece:
    callee = node["op"]
    if callee.kind == "Op":
        full_name = callee["name"].text
        dialect, _, name = full_name.partition(".")
        if dialect != "relax":
            return _intrinsic(printer, node, full_name)
        if node["ty_args"].size and name not in _TAKING_TYPES and not printer.is_brief:
            return _constructed(printer, node)
        return call_with(f"R.{_dotted(name)}", _relax_arguments(printer, node, name))
    arguments = _relax_arguments(printer, node, "")
    if callee.kind == "relax.ExternFunc":
        return call_with("R.call_packed", [callee["global_symbol"]], arguments)
    return call_with(atom(callee), arguments)


RULES = {"Call": Rule(_call, "op args")}
