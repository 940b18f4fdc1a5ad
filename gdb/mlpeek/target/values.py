"""A typed object in the target, read by its layout. It knows libstdc++'s containers."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.target.memory import decode_text, section_at, word, words
from mlpeek.target.protocol import Target
from mlpeek.target.types import Type
from mlpeek.text import escaped, quoted

NUMBERS = ("signed", "unsigned", "float", "bool", "enum")
POINTERS = ("std::unique_ptr", "std::shared_ptr")
_MAX_ITEMS = 2**40
_MAX_STRING = 16 << 20
_MAX_MAP = 100_000


class Context(NamedTuple):
    target: Target
    # The complete type of this name, or PeekError.
    find: Callable[[str], Type]


class Value:
    def __init__(self, context: Context, type_: Type, address: int, copy: bytes | None = None):
        """`copy` is the object's own bytes, where the debugger holds them."""
        self.context, self.address, self._copy = context, address, copy
        self.type = self.complete(type_)
        if self.type.name.startswith("std::__1::"):
            raise PeekError("it is built on libc++, and mlpeek reads only libstdc++'s containers")

    def complete(self, type_: Type) -> Type:
        """One unit may only declare a type that a table describes."""
        return self.context.find(type_.name) if type_.kind == "incomplete" else type_

    def raw(self) -> bytes:
        return self._copy or self.context.target.read(self.address, self.type.size)

    def part(self, type_: Type, offset: int) -> Value:
        copy = self._copy and self._copy[offset : offset + type_.size]
        return Value(self.context, type_, self.address + offset, copy)

    def get(self, *names: str) -> Value | None:
        """The first of these members that it has."""
        field = next((self.type.fields[name] for name in names if name in self.type.fields), None)
        if not field:
            return None
        if not field.bits:
            return self.part(field.type, field.offset)
        whole = int.from_bytes(self.raw()[field.offset :], "little") >> field.first_bit
        sign = (field.type.kind == "signed") << (field.bits - 1)
        number = ((whole % (1 << field.bits)) ^ sign) - sign
        raw = (number % 256**field.type.size).to_bytes(field.type.size, "little")
        return Value(self.context, field.type, self.address + field.offset, raw)

    def __getitem__(self, names: str | tuple[str, ...]) -> Value:
        names = (names,) if isinstance(names, str) else names
        if not (found := self.get(*names)):
            raise PeekError(f"{escaped(self.type.template)} has no member {quoted(names[0])}")
        return found

    def __int__(self) -> int:
        is_signed = self.type.kind == "signed" or (
            self.type.kind == "enum" and min(self.type.enumerators().values(), default=0) < 0
        )
        return int.from_bytes(self.raw(), "little", signed=is_signed)

    def __float__(self) -> float:
        if self.type.kind != "float" or self.type.size not in (4, 8):
            raise PeekError(f"a {escaped(self.type.name)} is not a float or a double")
        return float(struct.unpack("<f" if self.type.size == 4 else "<d", self.raw())[0])

    def _words(self, count: int) -> tuple[int, ...]:
        if self.type.size != 8 * count:
            raise PeekError(f"this {escaped(self.type.template)} has an unknown layout")
        return struct.unpack(f"<{count}Q", self.raw())

    def argument(self, index: int = 0) -> Type:
        if index >= len(self.type.arguments()):
            raise PeekError(f"the arguments of {escaped(self.type.name)} are unknown")
        return self.complete(self.type.arguments()[index])

    def pointer(self) -> int:
        """Of a plain, unique or shared pointer."""
        if self.type.template != "std::shared_ptr":
            return self._words(1)[0]
        address, control = self._words(2)
        if address and not is_owned(self.context.target, control):
            raise PeekError("a shared_ptr in it points to a freed object")
        return address

    def pointee(self) -> Value | None:
        if not (address := self.pointer()):
            return None
        type_ = self.type.target() if self.type.kind == "pointer" else self.argument()
        return Value(self.context, type_, address)

    def text(self) -> str:
        """Of a std::string, in either of libstdc++'s layouts."""
        is_old = self.type.size == 8
        return std_string(self.context.target.read, self.address, self._words(1 if is_old else 4))

    def array(self, item: Type | None = None) -> Array:
        """Of a std::vector or a C array. `item` overrides the type of a vector's items."""
        if self.type.kind == "array":
            item = self.type.target()
            return Array(self.context, item, self.address, self.type.size // max(item.size, 1))
        item = item or self.argument()
        start, end, limit = self._words(3)
        count, rest = divmod(end - start, max(item.size, 1))
        if rest or not start <= end <= limit or count > _MAX_ITEMS or bool(start) != bool(limit):
            raise PeekError(f"the vector at {self.address:#x} is corrupt or not yet constructed")
        return Array(self.context, item, start, count)

    def pair(self) -> tuple[Value, Value]:
        """Of a std::pair."""
        return self._pair_at(self.address)

    def _pair_at(self, address: int) -> tuple[Value, Value]:
        first, second = self.argument(0), self.argument(1)
        second_at = address + first.size + -first.size % _alignment(second)
        return Value(self.context, first, address), Value(self.context, second, second_at)

    def entry_count(self) -> int:
        """Of a std::map."""
        _, _, root, _, _, count = self._words(6)
        if count > _MAX_MAP or bool(count) != bool(root):
            raise PeekError(f"the map at {self.address:#x} is corrupt, or over {_MAX_MAP} entries")
        return count

    def entries(self) -> Iterator[tuple[Value, Value]]:
        """Of a std::map, in order."""
        left, node = self.entry_count(), self._words(6)[2]
        above: list[int] = []
        while node or above:
            if node:
                above.append(node)
                node, left = word(self.context.target, node + 16), left - 1
                if left < 0:
                    break
                continue
            at = above.pop()
            yield self._pair_at(at + 32)
            node = word(self.context.target, at + 24)
        if left:
            raise PeekError(f"the map at {self.address:#x} is corrupt")


def std_string(read: Callable[[int, int], bytes], address: int, own: Sequence[int]) -> str:
    """`own` is its words: four, or one in libstdc++'s earlier layout."""
    if len(own) == 1:
        length, capacity = struct.unpack("<QQ", read(own[0] - 24, 16))
    else:
        length, capacity = own[1], 15 if own[0] == address + 16 else own[2]
    if length <= min(capacity, _MAX_STRING):
        raw = read(own[0], length + 1)
        if not raw[-1]:
            return decode_text(raw[:-1])
    raise PeekError(f"the string at {address:#x} is corrupt or not yet constructed")


def _alignment(type_: Type) -> int:
    if type_.kind == "array":
        return _alignment(type_.target())
    members = [_alignment(field.type) for field in type_.fields.values()]
    return max(members, default=min(type_.size & -type_.size, 8) or 1)


class Array(NamedTuple):
    context: Context
    item: Type
    address: int
    length: int

    def at(self, index: int) -> Value:
        if not 0 <= index < self.length:
            raise PeekError(
                f"index {index} is outside the {self.length} items at {self.address:#x}"
            )
        return Value(self.context, self.item, self.address + index * self.item.size)

    def values(self) -> Iterator[Value]:
        return map(self.at, range(self.length))

    def raw(self, indexes: range) -> bytes:
        if indexes and not 0 <= indexes.start < indexes.stop <= self.length:
            raise PeekError(f"an index is outside the {self.length} items at {self.address:#x}")
        start = self.address + indexes.start * self.item.size
        return self.context.target.read(start, len(indexes) * self.item.size)

    def unpacked(self, code: str, indexes: range | None = None) -> tuple[int, ...]:
        """Many items in one read. `code` is the struct module's for one item."""
        if struct.calcsize(f"<{code}") != self.item.size:
            raise PeekError(f"a {escaped(self.item.name)} has an unknown layout")
        indexes = range(self.length) if indexes is None else indexes
        raw = self.raw(indexes)
        return struct.unpack(f"<{len(indexes)}{code}", raw)


def is_owned(target: Target, control: int) -> bool:
    """Whether a shared_ptr's control block is alive. Freeing it overwrites its vtable pointer."""
    vtable, counts = words(target, control, 2)
    return bool(section_at(target, vtable)) and 0 < counts % 2**32 < 2**31
