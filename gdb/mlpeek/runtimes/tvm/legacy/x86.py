"""Follows values through x86-64 instructions, on the host. A value that it cannot know is None."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, Optional

from mlpeek.errors import PeekError
from mlpeek.text import escaped

Known = Optional[int]

STACK = 0x5A00 << 48  # No process has such addresses.
_STACK_SIZE = 1 << 20
SCRATCH = ("rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11")

# Each name, to its whole register and its width in bytes.
_REGISTERS = {
    **{
        name: (f"r{stem}", width)
        for stem in "ax bx cx dx si di bp sp".split()
        for name, width in (
            (f"r{stem}", 8),
            (f"e{stem}", 4),
            (stem, 2),
            (f"{stem.removesuffix('x')}l", 1),
            (f"{stem[0]}h", 1),
        )
        if not name.endswith("h") or stem.endswith("x")
    },
    **{
        f"r{number}{suffix}": (f"r{number}", width)
        for number in range(8, 16)
        for suffix, width in (("", 8), ("d", 4), ("w", 2), ("b", 1))
    },
    **{f"xmm{number}": (f"xmm{number}", 16) for number in range(16)},
}
_PREFIXES = re.compile(r"((lock|notrack|bnd|repz|data16|cs|addr32|rex\.W) +)*")
_OPERANDS = re.compile(r"(?:[^,(]|\([^)]*\))+")
_MEMORY = re.compile(r"(%\ws:)?(-?0x\w+)?(?:\((?:%(\w+))?(?:,%(\w+),(\d))?\))?")
_NO_EFFECT = re.compile(r"nop\w?|endbr64|prefetch\w+|[lms]fence|pause")
_COMPARES = re.compile(r"(cmp|test|bt)[bwlq]?|u?comis[sd]")
_COPIES = re.compile(r"mov(abs|[bwlq]|[au]p[sd]|dq[au])?")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "and": lambda a, b: a & b,
}
# These write only their last operand, with a value that leads to no field.
_OPAQUE = re.compile(
    r"(add|sub|and|or|xor|not|neg|inc|dec|adc|sbb|sh[lr]|sar|ro[lr])[bwlq]?|set\w+|cvt\w+"
    r"|mov([zs][bwl][wlq]|s[sd]|d|ddup|[hl]p[sd]|lhps|hlps)"
    r"|p(xor|add\w|sub\w|unpck\w+|shuf\w+|insr\w|extr\w|cmpeq\w)|(xor|and|shuf|unpck[lh])p[sd]"
    r"|(add|sub|mul|div)s[sd]"
)


class Instruction(NamedTuple):
    mnemonic: str
    operands: tuple[str, ...]
    next: int  # the address of the one that follows
    symbol: str  # that the disassembler put beside an address


def parse(text: str, next_address: int) -> Instruction:
    code, _, symbol = text.partition("<")
    code = code.partition("#")[0]
    prefixes = _PREFIXES.match(code)
    mnemonic, _, rest = code[prefixes.end() if prefixes else 0 :].partition(" ")
    operands = tuple(_OPERANDS.findall(rest.strip()))
    return Instruction(mnemonic, operands, next_address, symbol.rstrip().removesuffix(">"))


def is_on_stack(value: Known) -> bool:
    return value is not None and abs(value - STACK) < _STACK_SIZE


class Machine:
    """It keeps only whole 64-bit values, in registers and on a private stack."""

    def __init__(self, load: Callable[[int], Known], registers: dict[str, Known]) -> None:
        self._load = load
        self.registers = {"rsp": STACK, **registers}
        self.stack: dict[int, int] = {}
        self.compared: tuple[Known, Known] = (None, None)  # by the last instruction, if it did

    def copy(self) -> Machine:
        twin = Machine(self._load, self.registers)
        twin.stack = dict(self.stack)
        return twin

    def _address(self, operand: str, next_address: int) -> Known:
        if not (match := _MEMORY.fullmatch(operand)):
            raise PeekError(f"it has the operand {escaped(operand)}, which mlpeek does not model")
        segment, offset, base, index, scale = match.groups()
        start = next_address if base == "rip" else self.registers.get(base) if base else 0
        step = self.registers.get(index) if index else 0
        if segment or start is None or step is None:
            return None
        return (start + step * int(scale or 1) + int(offset or "0", 16)) % 2**64

    def load(self, address: Known) -> Known:
        if address is None:
            return None
        return self.stack.get(address) if is_on_stack(address) else self._load(address)

    def forget(self, address: Known, size: int) -> None:
        if address is not None and is_on_stack(address):
            for slot in range(address - address % 8, address + size, 8):
                self.stack.pop(slot, None)

    def _store(self, address: Known, value: Known, size: int) -> None:
        """The target is never written to. Only the private stack is."""
        self.forget(address, size)
        if address and is_on_stack(address) and value is not None and not address % 8:
            self.stack[address] = value

    def value(self, operand: str, next_address: int = 0) -> Known:
        if operand[0] == "$":
            return int(operand[1:], 16)
        if operand[1:] in _REGISTERS:
            return self.registers.get(operand[1:])  # Narrower names are never keys.
        return self.load(self._address(operand, next_address))

    def _assign(self, operand: str, value: Known, size: int, next_address: int) -> None:
        if operand[1:] not in _REGISTERS:
            self._store(self._address(operand, next_address), value if size == 8 else None, size)
            return
        register, width = _REGISTERS[operand[1:]]
        self.registers[register] = value if width >= 8 else None

    def push(self, value: Known) -> None:
        self._move_stack(-8)
        self._store(self.registers["rsp"], value, 8)

    def pop(self) -> Known:
        value = self.load(self.registers["rsp"])
        self._move_stack(8)
        return value

    def _move_stack(self, by: int) -> None:
        if (top := self.registers["rsp"]) is None:
            raise PeekError("it moves its stack by an unknown amount")
        self.registers["rsp"] = top + by

    def _size(self, mnemonic: str, operands: tuple[str, ...]) -> int:
        widths = [_REGISTERS[each[1:]][1] for each in operands if each[1:] in _REGISTERS]
        if mnemonic in ("movq", "movsd", "movhps", "movlps", "movhpd", "movlpd"):
            return 8
        return min(widths, default={"b": 1, "w": 2, "l": 4}.get(mnemonic[-1], 8))

    def execute(self, instruction: Instruction) -> None:
        """Any instruction but a jump, a call or a return."""
        mnemonic, operands, after, _ = instruction
        if _NO_EFFECT.fullmatch(mnemonic) or (mnemonic == "xchg" and operands[0] == operands[1]):
            return
        if _COMPARES.fullmatch(mnemonic):
            self._compare(instruction)
        elif mnemonic in ("push", "pushq"):
            self.push(self.value(operands[0], after))
        elif mnemonic in ("pop", "popq"):
            self._assign(operands[0], self.pop(), 8, after)
        elif mnemonic in ("leave", "leaveq"):
            self.registers["rsp"] = self.registers.get("rbp")
            self.registers["rbp"] = self.pop()
        elif mnemonic in ("cltq", "cwtl"):
            self.registers["rax"] = None
        elif re.fullmatch(r"(xadd|xchg|cmpxchg)[lq]?", mnemonic):
            for operand in (*operands[::-1], *["%rax"] * mnemonic.startswith("cmp")):
                self._assign(operand, None, self._size(mnemonic, operands), after)
            self.compared = (None, None)
        else:
            result, size = self._result(instruction), self._size(mnemonic, operands)
            self._assign(operands[-1], result, size, after)

    def _compare(self, instruction: Instruction) -> None:
        mnemonic, (first, second), after, _ = instruction
        values = self.value(first, after), self.value(second, after)
        if self._size(mnemonic, (first, second)) != 8:
            self.compared = (None, None)
        elif mnemonic.startswith("cmp"):
            self.compared = values
        else:
            self.compared = (
                (values[0], 0) if (mnemonic, first) == ("test", second) else (None, None)
            )

    def is_equal(self, is_decisive: Callable[[int], bool]) -> bool | None:
        """What the last comparison found, if one side is of a kind that no loop counts with."""
        first, second = self.compared
        if first is None or second is None or not (is_decisive(first) or is_decisive(second)):
            return None
        return first == second

    def _result(self, instruction: Instruction) -> Known:
        mnemonic, operands, after, _ = instruction
        if mnemonic == "lea":
            return self._address(operands[0], after)
        if _COPIES.fullmatch(mnemonic):
            return self.value(operands[0], after)
        if mnemonic.startswith("cmov"):
            return self._chosen(instruction)
        if not (_OPAQUE.fullmatch(mnemonic) or (mnemonic == "imul" and len(operands) > 1)):
            raise PeekError(
                f"it has the instruction {escaped(mnemonic)}, which mlpeek does not model"
            )
        self.compared = (None, None)
        if work := _ARITHMETIC.get(mnemonic.removesuffix("q")):
            source, own = (self.value(operand, after) for operand in operands)
            return None if source is None or own is None else work(own, source) % 2**64
        return None

    def _chosen(self, instruction: Instruction) -> Known:
        """A cast from a base class tests its pointer against null."""
        source, own = (self.value(operand, instruction.next) for operand in instruction.operands)
        is_equal = self.is_equal(lambda value: value >= STACK)
        if is_equal is None or instruction.mnemonic not in ("cmove", "cmovne"):
            return own if own == source else None
        return source if is_equal == (instruction.mnemonic == "cmove") else own
