"""What debug information adds to an object's reflected fields."""

from __future__ import annotations

import re

from mlpeek.runtimes.tvm.ffi.heap import FfiObject
from mlpeek.runtimes.tvm.objects import Unknown
from mlpeek.target.protocol import Target

HEADER_TYPE = "TVMFFIObject"


def described_members(target: Target, found: FfiObject) -> dict[str, str]:
    """The names of enumerators, and the members that reflection omits or leaves in doubt."""
    # The deleter is a template over the class, and so gives its C++ name.
    match = re.search(r"::Handler<(.*)>::Deleter_", target.function_at(found.deleter))
    if not match or found.kind != "record":
        return {}
    members = target.members(match[1].strip(), HEADER_TYPE, found.address)
    reflected = {field.offset: field.name for field in found.reading.class_.fields}
    # A linker may fold the deleters of two classes into one.
    if not reflected.keys() <= {member.offset for member in members}:
        return {}
    doubtful = {name for name, value in found.fields().items() if isinstance(value, Unknown)}
    return {
        reflected.get(member.offset, member.name): member.text()
        for member in members
        if member.is_enum or member.offset not in reflected or reflected[member.offset] in doubtful
    }
