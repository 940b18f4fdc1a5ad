"""Where tvm-ffi raises an error: by a C++ throw, or through its C interface."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from mlpeek.errors import PeekError
from mlpeek.runtimes.protocol import Raised
from mlpeek.runtimes.tvm.ffi.heap import FfiHeap
from mlpeek.target.hooks import Handler, Hit
from mlpeek.target.memory import c_string, word, words

_MAX_MESSAGE = 2**16
_MAX_PARTS = 64


def _error_at(hit: Hit, address: int) -> Raised | None:
    found = FfiHeap(hit.target()).object_at(address)
    if found.kind != "error":
        return None
    fields = found.fields()
    return Raised(str(fields["kind"]), str(fields["message"]), address)


def _thrown(hit: Hit) -> Raised | None:
    """An ffi::Error is a std::exception, so its reference follows a vtable pointer."""
    return _error_at(hit, word(hit.target(), hit.argument(0) + 8))


def _from_strings(hit: Hit, parts: tuple[int, ...]) -> Raised:
    kind, *texts = (
        c_string(hit.target(), at, _MAX_MESSAGE) or "" for at in (hit.argument(0), *parts)
    )
    return Raised(kind, "".join(texts), None)


def _from_parts(hit: Hit) -> Raised:
    return _from_strings(
        hit, words(hit.target(), hit.argument(1), min(hit.argument(2) % 2**32, _MAX_PARTS))
    )


_SOURCES: dict[str, Callable[[Hit], Raised | None]] = {
    "TVMFFIErrorSetRaised": lambda hit: _error_at(hit, hit.argument(0)),
    "TVMFFIErrorSetRaisedFromCStr": lambda hit: _from_strings(hit, (hit.argument(1),)),
    "TVMFFIErrorSetRaisedFromCStrParts": _from_parts,
}


def error_hooks(
    on_error: Callable[[Raised], bool], thrown_otherwise: Callable[[Hit], Raised | None]
) -> dict[str, Handler]:
    """An error is raised anew at each boundary that it crosses; only the first time counts."""
    travelling: dict[int, Raised] = {}  # by thread

    def handler(read: Callable[[Hit], Raised | None]) -> Handler:
        def handle(hit: Hit) -> bool:
            with suppress(PeekError):
                if raised := read(hit):
                    before, travelling[hit.thread_id()] = travelling.get(hit.thread_id()), raised
                    return not _is_same(before, raised) and on_error(raised)
            return False

        return handle

    def begins(hit: Hit) -> bool:
        travelling.pop(hit.thread_id(), None)
        return False

    sources = {**_SOURCES, "__cxa_throw": lambda hit: thrown_otherwise(hit) or _thrown(hit)}
    # Each new error takes a backtrace first, so the same text at the same address is a new one.
    return {"TVMFFIBacktrace": begins, **{name: handler(read) for name, read in sources.items()}}


def _is_same(before: Raised | None, now: Raised) -> bool:
    return bool(
        before and now.address and before[:2] == now[:2] and before.address in (None, now.address)
    )
