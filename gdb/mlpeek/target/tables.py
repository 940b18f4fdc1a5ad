"""Layout tables: made from an object's DWARF, written as JSON, and read back as types."""

from __future__ import annotations

import functools
import graphlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mlpeek.errors import PeekError
from mlpeek.native.layouts import KINDS, Record, read_layouts
from mlpeek.target.types import Field, Type
from mlpeek.text import quoted

FORMAT, VERSION = "mlpeek-layouts", 1
_MAX_FILE = 256 << 20
_MAX_NESTING = 100
_DEFAULT_ARGUMENT = re.compile(
    r", std::(?:allocator|char_traits|default_delete|less|hash|equal_to)<"
)
_INCOMPLETE: Record = {"kind": "incomplete", "size": 0}

Records = dict[str, Record]


class Table:
    """A variant holds the types that differ in one way of building a library."""

    def __init__(self, types: Records, variants: Mapping[str, Records] | None = None) -> None:
        self.types, self.variants = types, dict(variants or {})
        self._made: dict[tuple[str, str], Type] = {}

    def record(self, name: str, variant: str) -> Record:
        return self.variants.get(variant, {}).get(name) or self.types.get(name, _INCOMPLETE)

    def type(self, name: str, variant: str = "") -> Type:
        if (name, variant) not in self._made:
            record = self.record(name, variant)
            self._made[name, variant] = (
                self.type(record["target"], variant)
                if record["kind"] == "typedef"
                else _TableType(name, record, functools.partial(self.type, variant=variant))
            )
        return self._made[name, variant]

    def text(self) -> str:
        """A line for each type, so that two tables compare well."""

        def block(entries: Mapping[str, Any], show: Callable[[Any], str]) -> str:
            lines = (f"\n{json.dumps(name)}: {show(entries[name])}" for name in sorted(entries))
            return "{" + ",".join(lines) + "\n}"

        types = block(self.types, json.dumps)
        variants = block(self.variants, lambda records: block(records, json.dumps))
        return (
            f'{{"format": "{FORMAT}", "version": {VERSION},\n'
            f'"types": {types},\n"variants": {variants}}}\n'
        )


class _TableType(Type):
    def __init__(self, name: str, record: Record, find: Callable[[str], Type]) -> None:
        self.name, self.kind, self.size = name, record["kind"], record["size"]
        self._record, self._find = record, find

    def own_fields(self) -> Iterator[Field]:
        for name, type_name, *place in self._record.get("members", ()):
            yield Field(name, self._find(type_name), *place)

    def target(self) -> Type:
        return self._find(self._record.get("target", "void"))

    def arguments(self) -> Sequence[Type]:
        return [self._find(name) for name in self._record.get("arguments", ())]

    def enumerators(self) -> Mapping[str, int]:
        return dict(self._record.get("enumerators", {}))


def short_name(name: str) -> str:
    """Without the standard library's default arguments, which make names ten times as long."""
    while match := _DEFAULT_ARGUMENT.search(name):
        depth, end = 1, len(name)
        for bracket in re.finditer("[<>]", name[match.end() :]):
            depth += 1 if bracket[0] == "<" else -1
            if not depth:
                end = match.end() + bracket.end()
                break
        name = name[: match.start()] + name[end:]
    return name.replace("::__cxx11", "").replace(" >", ">")


def table_of_object(path: str, is_wanted: Callable[[str], bool]) -> Table:
    records = read_layouts(path, is_wanted, functools.cache(short_name))
    if not records:
        raise PeekError("it has no such types; `mlpeek doctor` says if it lacks debug information")
    for name, record in records.items():
        if name.startswith("std::") and "arguments" in record:
            record["arguments"] = [each for each in record["arguments"] if each in name]
    return Table(reachable(records, is_wanted))


def _references(record: Record) -> list[str]:
    members = [member[1] for member in record.get("members", ())]
    return [*members, *record.get("arguments", ()), record.get("target", "")]


def reachable(records: Records, is_wanted: Callable[[str], bool]) -> Records:
    """Without the types that nothing wanted refers to, such as those of default arguments."""
    kept: Records = {}
    pending = [name for name in records if is_wanted(name) and not name.startswith("std::")]
    while pending:
        if (name := pending.pop()) in records and name not in kept:
            kept[name] = records[name]
            pending += _references(records[name])
    return kept


def _is_count(value: object) -> bool:
    return isinstance(value, int) and 0 <= value < 2**48


def _is_sound(record: Record) -> bool:
    return (
        record["kind"] in KINDS
        and _is_count(record["size"])
        and (record["kind"] != "typedef" or "target" in record)
        and all(isinstance(name, str) for name in _references(record))
        and all(isinstance(value, int) for value in record.get("enumerators", {}).values())
        and all(
            isinstance(name, str) and len(place) in (1, 3) and all(map(_is_count, place))
            for name, _, *place in record.get("members", ())
        )
    )


def _check(records: Records) -> None:
    inside: dict[str, list[str]] = {}
    for name, record in records.items():
        try:
            is_sound = _is_sound(record)
        except (AttributeError, LookupError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise PeekError(f"its entry for {quoted(name)} is malformed")
        inside[name] = [member[1] for member in record.get("members", ())]
        inside[name] += [record.get("target", "")] * (record["kind"] != "pointer")
    depths: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(inside).static_order():
            depths[name] = 1 + max((depths[each] for each in inside.get(name, ())), default=0)
    except graphlib.CycleError as error:
        raise PeekError(f"its type {quoted(error.args[1][0])} contains itself") from None
    if max(depths.values(), default=0) > _MAX_NESTING:
        raise PeekError(f"its types nest deeper than the limit of {_MAX_NESTING}")


def parse_table(raw: bytes) -> Table:
    try:
        data = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise PeekError(f"it is neither an ELF file nor a layout table: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise PeekError("it is JSON, but not a layout table")
    if data.get("version") != VERSION:
        version = json.dumps(data.get("version"))[:20]
        raise PeekError(f"it is a table of version {version}, and mlpeek knows version {VERSION}")
    types, variants = data.get("types"), data.get("variants", {})
    parts = [types, *variants.values()] if isinstance(variants, dict) else [None]
    if not isinstance(types, dict) or not all(isinstance(part, dict) for part in parts):
        raise PeekError('its "types" or "variants" are malformed')
    return Table(types, variants)


def read_table(path: str, is_wanted: Callable[[str], bool] = lambda _: True) -> Table:
    """From a file that the user named: an object with DWARF, or a table."""
    try:
        if not os.path.isfile(path):
            raise PeekError("it is not a file" if os.path.exists(path) else "there is no such file")
        with open(path, "rb") as file:
            raw = file.read(4)
            raw += b"" if raw == b"\x7fELF" else file.read(_MAX_FILE)
        if len(raw) > _MAX_FILE:
            raise PeekError(f"it is over the limit of {_MAX_FILE >> 20} MiB for a table")
        table = table_of_object(path, is_wanted) if raw == b"\x7fELF" else parse_table(raw)
        for records in ({}, *table.variants.values()):
            _check({**table.types, **records})
    except (PeekError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise PeekError(f"cannot take layouts from {quoted(path)}: {reason}") from None
    return table
