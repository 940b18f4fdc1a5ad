"""Where the older TVM throws an error."""

from __future__ import annotations

from mlpeek.runtimes.protocol import Raised
from mlpeek.runtimes.tvm.legacy.table import type_table
from mlpeek.target.hooks import Hit
from mlpeek.target.memory import c_string, rtti_name, word

_MAX_MESSAGE = 2**16
_INTERNAL = "N3tvm7runtime13InternalErrorE"
_PLAIN = {"N3tvm7runtime5ErrorE": "Error", "N3tvm12CompileErrorE": "CompileError"}


def thrown_error(hit: Hit) -> Raised | None:
    """Each is a std::runtime_error. An InternalError adds its file, its line and its message."""
    target, address = hit.target(), hit.argument(0)
    name = rtti_name(target, address) or ""
    if name in _PLAIN:
        text = c_string(target, word(target, address + 8), _MAX_MESSAGE)
        return Raised(_PLAIN[name], text or "", None)
    if name != _INTERNAL:
        return None
    table = type_table(target)
    line_at = address + 16 + 8 * table.string_words
    file, message = (table.string_at(target.read, at) for at in (address + 16, line_at + 8))
    return Raised("InternalError", f"{file}:{word(target, line_at) % 2**32}: {message}", None)
