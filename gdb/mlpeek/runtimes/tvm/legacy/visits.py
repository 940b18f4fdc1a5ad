"""A class's fields, from the machine code of its VisitAttrs. Nothing runs in the target.

The code is followed with a made-up object and visitor. Each virtual call on the visitor gives a
field's name, its offset, and by the slot its kind. Attrs classes also build their default values,
so calls that are not given the visitor are passed over, and a branch that depends on them is tried
both ways until one path returns.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.runtimes.tvm.legacy.x86 import (
    SCRATCH,
    STACK,
    Instruction,
    Known,
    Machine,
    is_on_stack,
    parse,
)
from mlpeek.target.memory import c_string, is_code, section_at, word
from mlpeek.target.protocol import Target, per_target
from mlpeek.text import escaped

# The slots of AttrVisitor, after its two destructors.
KINDS = tuple("double int64 uint64 int bool string pointer dtype object object".split())

_OBJECT, _VISITOR, _VTABLE, _SLOT = (STACK + (number << 40) for number in range(1, 5))
_MAX_OBJECT = 1 << 20
_MAX_STEPS = 50_000
_MAX_CALLS = 8
_BATCH = 48
_CONSTANT_SECTIONS = (".got", ".got.plt", ".data.rel.ro", ".rodata")
_NEVER_RETURNS = re.compile(
    r"__throw_|__cxa_(re)?throw|_Unwind_Resume|__stack_chk_fail|^abort|terminate|LogFatal.*Finalize"
    r"|__assert_fail|__cxa_pure_virtual|__glibcxx_assert"
)


class Visit(NamedTuple):
    name: str
    kind: str
    offset: int | None  # from the header; None for a value that VisitAttrs works out


class Visits(NamedTuple):
    fields: tuple[Visit, ...]
    vtable: int | None  # the object's, if they depend on it


class _Path(NamedTuple):
    address: int
    machine: Machine
    returns: tuple[int, ...]
    visits: tuple[Visit, ...]


@per_target
def _decoded(_target: Target) -> dict[int, Instruction]:
    return {}


class _Search:
    def __init__(self, target: Target, address: int) -> None:
        self._target, self._address = target, address
        self._code = _decoded(target)
        self._seen: set[tuple[int, tuple[int, ...]]] = set()
        self.waiting: list[_Path] = []
        self.vtable: int | None = None

    def load(self, address: int) -> Known:
        if address == _VISITOR:
            return _VTABLE
        if 0 <= address - _VTABLE < 8 * (2 + len(KINDS)):
            return _SLOT + (address - _VTABLE) // 8
        if address == _OBJECT - 8:  # A class with virtual functions has this before its header.
            self.vtable = word(self._target, self._address - 8)
            return self.vtable
        section = section_at(self._target, address)
        return (
            word(self._target, address) if section and section.name in _CONSTANT_SECTIONS else None
        )

    def _instruction(self, address: int) -> Instruction:
        if address not in self._code and is_code(self._target, address):
            listing = self._target.disassemble(address, _BATCH)
            for (at, text), (following, _) in zip(listing, listing[1:]):
                self._code[at] = parse(text, following)
        if address not in self._code:
            raise PeekError(f"there is no code at {address:#x}")
        return self._code[address]

    def _destination(self, machine: Machine, instruction: Instruction) -> Known:
        operand = instruction.operands[0]
        return (
            machine.value(operand[1:], instruction.next) if operand[0] == "*" else int(operand, 16)
        )

    def _callee(self, address: int, symbol: str) -> int:
        """A PLT entry that has not been used yet does not lead to its function."""
        if symbol.endswith("@plt"):
            return self._target.data_symbol(symbol.removesuffix("@plt")) or address
        return address

    def _visit(self, machine: Machine, slot: int) -> Visit:
        key, place = machine.registers.get("rsi"), machine.registers.get("rdx")
        name = c_string(self._target, key) if key and key < STACK else None
        if name is None or slot < 2:
            raise PeekError("it works out the name of a field as it runs")
        offset = place - _OBJECT if place and abs(place - _OBJECT) < _MAX_OBJECT else None
        return Visit(escaped(name), KINDS[slot - 2], offset)

    def _is_given_visitor(self, machine: Machine) -> bool:
        """Attrs classes wrap it in a visitor of their own, on the stack."""
        given = (machine.registers.get(name) for name in ("rdi", "rsi"))
        return any(_VISITOR in (each, is_on_stack(each) and machine.load(each)) for each in given)

    def _is_decisive(self, value: int) -> bool:
        """The object is not null, and a compiler's guess at a virtual call is right or wrong."""
        return abs(value - _OBJECT) < 64 or value >= _SLOT or is_code(self._target, value)

    def _call(self, path: _Path, instruction: Instruction) -> _Path | None:
        """For a tail call, the path goes on to the caller's return."""
        _, machine, returns, visits = path
        is_tail = instruction.mnemonic.startswith("jmp")
        callee = self._destination(machine, instruction)
        if _NEVER_RETURNS.search(instruction.symbol):
            return None
        if callee is not None and 0 <= callee - _SLOT < 2 + len(KINDS):
            visits += (self._visit(machine, callee - _SLOT),)
        elif self._is_given_visitor(machine):
            if callee is None or len(returns) >= _MAX_CALLS:
                raise PeekError("it passes the visitor to a function that cannot be followed")
            if not is_tail:
                machine.push(None)
                returns += (instruction.next,)
            return _Path(self._callee(callee, instruction.symbol), machine, returns, visits)
        machine.forget(machine.registers.get("rdi"), 8)
        machine.registers = {
            name: value
            for name, value in machine.registers.items()
            if name not in SCRATCH and not name.startswith("xmm")
        }
        machine.compared = (None, None)
        path = path._replace(visits=visits)
        return _returned(path) if is_tail else path._replace(address=instruction.next)

    def _branch(self, path: _Path, instruction: Instruction) -> _Path:
        taken, passed = int(instruction.operands[0], 16), instruction.next
        is_equal = path.machine.is_equal(self._is_decisive)
        if is_equal is not None and instruction.mnemonic in ("je", "jne"):
            return path._replace(
                address=taken if is_equal == (instruction.mnemonic == "je") else passed
            )
        self.waiting.append(path._replace(address=taken, machine=path.machine.copy()))
        return path._replace(address=passed)

    def follow(self, start: _Path) -> tuple[Visit, ...] | None:
        """None at a dead end."""
        path: _Path | None = start
        while path and path.address:
            if (path.address, path.returns) in self._seen:
                return None
            if len(self._seen) > _MAX_STEPS:
                raise PeekError(f"it is over the limit of {_MAX_STEPS} instructions")
            self._seen.add((path.address, path.returns))
            instruction = self._instruction(path.address)
            mnemonic = instruction.mnemonic
            if mnemonic.startswith("ret"):
                path = _returned(path)
            elif mnemonic in ("ud2", "hlt", "int3"):
                return None
            elif mnemonic.startswith("call") or (
                mnemonic.startswith("jmp") and _leaves_function(instruction)
            ):
                path = self._call(path, instruction)
            elif mnemonic.startswith("jmp"):
                path = path._replace(address=int(instruction.operands[0], 16))
            elif mnemonic.startswith("j"):
                path = self._branch(path, instruction)
            else:
                path.machine.execute(instruction)
                path = _Path(instruction.next, path.machine, path.returns, path.visits)
        return path.visits if path else None


def _leaves_function(jump: Instruction) -> bool:
    return jump.operands[0].startswith("*") or jump.symbol.endswith("@plt")


def _returned(path: _Path) -> _Path | None:
    """At the address 0, once VisitAttrs itself has returned with its stack as it found it."""
    if not path.returns:
        return path._replace(address=0) if path.machine.registers["rsp"] == STACK else None
    path.machine.pop()
    return path._replace(address=path.returns[-1], returns=path.returns[:-1])


def read_visits(target: Target, function: int, address: int) -> Visits:
    """`address` is that of an object of the class, of which only the vtable is read."""
    search, reason = _Search(target, address), None
    machine = Machine(search.load, {"rdi": _OBJECT, "rsi": _VISITOR})
    search.waiting.append(_Path(function, machine, (), ()))
    while search.waiting:
        try:
            if (fields := search.follow(search.waiting.pop())) is not None:
                return Visits(fields, search.vtable)
        except PeekError as error:
            reason = reason or error
    raise PeekError(f"its VisitAttrs cannot be read: {reason or 'it never returns'}")
