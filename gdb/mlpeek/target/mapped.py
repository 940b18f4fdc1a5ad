"""Which build of each file a process really has in memory."""

from __future__ import annotations

import os
import re

from mlpeek.errors import PeekError
from mlpeek.target.core import core_of
from mlpeek.target.protocol import Target

_DELETED = " (deleted)"
# The size of the name, that of the id, NT_GNU_BUILD_ID and the name; little-endian.
_BUILD_ID_NOTE = re.compile(rb"\x04\0\0\0(.)\0\0\0\x03\0\0\0GNU\0", re.DOTALL)


class MappedFiles:
    def __init__(self, target: Target) -> None:
        self._target = target
        try:
            if target.kind == "core":
                mappings = [(each.address, each.path) for each in core_of(target).mappings]
            else:
                mappings = [(each.start, each.path) for each in target.regions()]
        except PeekError:
            mappings = []
        self._starts = {path.removesuffix(_DELETED): start for start, path in reversed(mappings)}
        self._paths = {path for _, path in mappings}

    def is_deleted(self, path: str) -> bool:
        return os.path.realpath(path) + _DELETED in self._paths

    def build_id(self, path: str) -> str:
        """Empty if unknown. Linkers put it in the first page, which is why a core holds that."""
        real = os.path.realpath(path)
        # Under a sysroot, the debugger's path is not the one that the process used.
        same = [each for each in self._starts if os.path.basename(each) == os.path.basename(real)]
        if real not in same and len(same) != 1:
            return ""
        try:
            page = self._target.read(self._starts[real if real in same else same[0]], 4096)
        except PeekError:
            return ""
        note = _BUILD_ID_NOTE.search(page)
        return page[note.end() :][: note[1][0]].hex() if note else ""
