"""How a reflected field is stored: by its schema, then its size, then its getter's code."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import Protocol

from mlpeek.runtimes.tvm.dlpack import device_text, dtype_text
from mlpeek.runtimes.tvm.ffi.table import FIRST_OBJECT, Field
from mlpeek.runtimes.tvm.objects import Unknown, Value, Word
from mlpeek.target.protocol import Target, per_target

INT, BOOL, FLOAT, POINTER, DTYPE, DEVICE = range(1, 7)  # type indexes
_BY_INDEX = {
    INT: "int",
    BOOL: "bool",
    FLOAT: "float",
    POINTER: "void*",
    DTYPE: "DataType",
    DEVICE: "Device",
}
_FIXED_SIZES = {"bool": 1, "DataType": 4, "Device": 8, "std::string": 32}
# Unoptimised code does. It leaves the widening to a function that it calls.
_SPILLS_ARGUMENT = r"^mov +%rdi,-0x\w+\(%rbp\)$"


class Memory(Protocol):
    target: Target

    def reference(self, address: int) -> Value: ...

    def any(self, raw: bytes) -> Value: ...

    def text(self, address: int, size: int) -> str: ...


Decoder = Callable[[Memory, bytes], Value]

SCALARS: dict[tuple[str, int], Decoder] = {
    ("bool", 1): lambda _, raw: bool(raw[0]),
    ("int", 8): lambda _, raw: int.from_bytes(raw[:8], "little", signed=True),
    ("float", 4): lambda _, raw: float(struct.unpack_from("<f", raw)[0]),
    ("float", 8): lambda _, raw: float(struct.unpack_from("<d", raw)[0]),
    ("DataType", 4): lambda _, raw: Word("dtype", dtype_text(*struct.unpack_from("<BBh", raw))),
    ("Device", 8): lambda _, raw: Word("device", device_text(*struct.unpack_from("<ii", raw))),
    ("void*", 8): lambda _, raw: Word("pointer", hex(int.from_bytes(raw[:8], "little"))),
    ("std::string", 32): lambda memory, raw: memory.text(*struct.unpack_from("<QQ", raw)),
}


@per_target
def _getter_code(target: Target, getter: int) -> str:
    """Its instructions up to the first call or return."""
    code = "\n".join(text for _, text in target.disassemble(getter, 32))
    return re.split(r"^(?:call|ret|jmp)", code, maxsplit=1, flags=re.MULTILINE)[0]


@per_target
def _is_signed(target: Target, getter: int, size: int) -> bool | None:
    """The table does not say. The getter is a template over the type, and has to widen it."""
    if name := re.search(
        r"FieldGetter<((?:long|int|short|char|(?:un)?signed| )+)>", target.function_at(getter)
    ):
        return "unsigned" not in name[1]
    code = _getter_code(target, getter)
    if re.search(_SPILLS_ARGUMENT, code, re.MULTILINE):
        return None
    if size == 8:
        # TVM refuses an unsigned value with its top bit set.
        return not re.search(r"^jn?s ", code, re.MULTILINE)
    if re.search(r"^movs(?![sd] )", code, re.MULTILINE):
        return True
    is_zero_extended = r"^(movz.*|mov +\(%rdi\),%e..)$"
    return False if re.search(is_zero_extended, code, re.MULTILINE) else None


def _integer(field: Field, size: int) -> Decoder:
    def decode(memory: Memory, raw: bytes) -> Value:
        signed = int.from_bytes(raw[:size], "little", signed=True)
        is_signed = signed >= 0 or _is_signed(memory.target, field.getter, size)
        unsigned = signed % (1 << 8 * size)
        if is_signed is None:
            return Unknown(f"{signed} if signed, else {unsigned}")
        return signed if is_signed else unsigned

    return decode


def _scalar(field: Field, kind: str, size: int) -> Decoder | None:
    if kind == "int" and size in (1, 2, 4, 8):
        return _integer(field, size)
    return SCALARS.get(("void*" if kind.endswith("*") else kind, size))


def _std_optional(inner: Decoder, size: int) -> Decoder:
    return lambda memory, raw: inner(memory, raw) if raw[size] else None


def _either_optional(field: Field, kind: str) -> Decoder:
    """16 bytes: a std::optional until tvm-ffi 0.1.12, an Any since. Most values fit only one."""
    tag = (INT if kind == "int" else FLOAT).to_bytes(8, "little")
    as_optional = _std_optional(SCALARS[kind, 8], 8)

    def decode(memory: Memory, raw: bytes) -> Value:
        if raw[:8] != tag or raw[8] > 1:
            return memory.any(raw) if raw[:8] == tag else as_optional(memory, raw)
        code = _getter_code(memory.target, field.getter)
        if re.search(r"^(cmpb|testb|movzb).*\b0x8\(|BYTE PTR \[\w+\+0x8\]", code, re.MULTILINE):
            return as_optional(memory, raw)
        if re.search(r"(?<!x8)\(%rdi\)|\[rdi\]", code):
            return memory.any(raw)
        new, old = memory.any(raw), as_optional(memory, raw)
        return Unknown(f"{new!r} if built with tvm-ffi 0.1.13 or later, else {old!r}")

    return decode


def _optional_scalar(field: Field, kind: str) -> Decoder | None:
    if field.size == 16:
        return _either_optional(field, kind) if kind in ("int", "float") else None
    size = _FIXED_SIZES.get(kind, field.size // 2)
    inner = _scalar(field, kind, size)
    return _std_optional(inner, size) if inner and size < field.size else None


def decoder_for(field: Field) -> Decoder:
    kind = str(field.schema.get("type") or _BY_INDEX.get(field.static_type, ""))
    if decoder := _scalar(field, kind, field.size):
        return decoder
    if kind == "Optional":
        kind = str((field.schema.get("args") or [{}])[0].get("type"))
        if decoder := _optional_scalar(field, kind):
            return decoder
    is_foreign = kind.startswith("std::") or (
        not kind and field.static_type < FIRST_OBJECT and field.size != 16
    )
    if field.size == 16 and not is_foreign:
        return lambda memory, raw: memory.any(raw)
    if field.size == 8 and not is_foreign:
        return lambda memory, raw: memory.reference(int.from_bytes(raw, "little"))
    return lambda _memory, _raw: Unknown(
        f"a {kind or 'field'} whose layout the table does not record"
    )
