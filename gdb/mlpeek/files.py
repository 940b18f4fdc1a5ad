"""Writing a file that the user named."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mlpeek.errors import PeekError
from mlpeek.text import quoted


def write_failure(path: str, error: OSError) -> PeekError:
    return PeekError(f"cannot write {quoted(path)}: {error.strerror}")


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is whole, so a failure loses nothing."""
    real = os.path.realpath(path)
    if os.path.exists(real) and not os.path.isfile(real):
        raise PeekError(f"cannot write {quoted(path)}: it is not a regular file")
    draft = os.path.join(os.path.dirname(real), f".mlpeek-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(real):
                os.fchmod(file.fileno(), os.stat(real).st_mode & 0o777)
            yield file
        os.replace(draft, real)
    except OSError as error:
        raise write_failure(path, error) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)
