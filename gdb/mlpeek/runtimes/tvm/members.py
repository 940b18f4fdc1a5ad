"""What debug information adds to an object's reflected fields."""

from __future__ import annotations

import re

from mlpeek.runtimes.tvm.objects import Object, Unknown

# Relay's Call and Let put a deleter of their own in place of the template's.
_DELETER = re.compile(r"::Handler<(.*)>::Deleter_|^([\w:]+)::Deleter_")


def class_name(found: Object) -> str | None:
    """Its C++ class, which the deleter's name gives away."""
    match = _DELETER.search(found.heap.target.function_at(found.deleter))
    return match[match.lastindex or 0].strip() if match else None


def described_members(found: Object, reflected: dict[int, str]) -> dict[str, str]:
    """The names of enumerators, and the members that reflection omits or leaves in doubt."""
    if found.kind != "record" or not (name := class_name(found)):
        return {}
    members = found.heap.target.members(name, found.heap.header_type, found.address)
    # A linker may fold the deleters of two classes into one.
    if not reflected.keys() <= {member.offset for member in members}:
        return {}
    doubtful = {name for name, value in found.fields().items() if isinstance(value, Unknown)}
    return {
        reflected.get(member.offset, member.name): member.text()
        for member in members
        if member.is_enum or member.offset not in reflected or reflected[member.offset] in doubtful
    }
