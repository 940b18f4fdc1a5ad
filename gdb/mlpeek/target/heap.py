"""What glibc's allocator leaves in the memory that it takes back."""

from __future__ import annotations

from mlpeek.errors import UnreadableError
from mlpeek.target.memory import is_readable, word, words
from mlpeek.target.protocol import Target

_MAX_CACHED = 1040


def looks_freed(target: Target, address: int) -> bool:
    """False proves nothing: the memory may have been merged, or be another allocator's."""
    try:
        size, forward, _ = words(target, address - 8, 3)
        if address % 16 or size < 32 or size & 8:
            return False
        # The lists of small chunks mask each link with its own address.
        link = forward ^ (address >> 12)
        if size <= _MAX_CACHED + 7 and not link % 16 and (not link or is_readable(target, link)):
            return True
        return word(target, forward + 24) == address - 16
    except UnreadableError:
        return False
